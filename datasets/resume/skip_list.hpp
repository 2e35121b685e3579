#pragma once

#include <map>
#include <string>

#include "planes.hpp"

namespace planeflow::datasets {

/// The files that `skip_bad` has left out only once their planes were being made. It is stored with
/// the output, so that a resumed run leaves out the same files without trying them again. An entry
/// counts only while the file and the parameters are unchanged.
class SkipList {
 public:
  /// Takes in what `text` gave, and ignores any other line.
  void read(const std::string& lines);
  [[nodiscard]] std::string text() const;

  /// `bad` has a cause for some numbers of the catalog's files.
  void add(const Planes& planes, const std::map<std::size_t, std::string>& bad);
  /// The same for the files that are listed.
  [[nodiscard]] std::map<std::size_t, std::string> find(const Planes& planes) const;

 private:
  /// The causes, by a digest of the parameters and the file's path and version.
  std::map<std::string, std::string> causes_;
};

}  // namespace planeflow::datasets
