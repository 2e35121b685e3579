#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "writers/paths.hpp"

namespace planeflow::datasets {

/// Of which input and channel each plane in an output folder is made. That is an extended attribute
/// of the plane's file, and it ceases to count once the file changes.
class SourceMarks {
 public:
  /// The planes must outlive this.
  SourceMarks(const Planes& planes, const std::filesystem::path& folder);

  /// Marks a plane's unfinished file, where the file system can.
  void mark(std::size_t plane, const OutputFile& file) const;

  /// Looks for files of the planes' format that this run neither reads nor writes. If `removes`, it
  /// removes those that an earlier run made of this run's own inputs and channels. The others stay,
  /// since several commands may fill one folder. Returns what to tell of.
  [[nodiscard]] std::vector<std::string> clear_stale_planes(const ReadFiles& read,
                                                            bool removes) const;

 private:
  /// The keys of the signals that the run takes from each file.
  using SignalKeys = std::map<FileIdentity, std::set<std::string>>;

  [[nodiscard]] std::filesystem::path from_folder(const std::filesystem::path& path) const;
  [[nodiscard]] std::string selection_key(const std::filesystem::path& root) const;
  [[nodiscard]] bool is_stale(const std::filesystem::path& name, const SignalKeys& signals,
                              const std::set<std::string>& of_folders) const;

  const Planes* planes_;
  std::filesystem::path folder_;
  std::filesystem::path absolute_folder_;
  /// The parameters that pick files and signals, as text.
  std::string selection_;
};

/// Whether the file has the mark of a plane that an earlier version may have written.
bool is_unsigned_plane(const std::filesystem::path& path);

}  // namespace planeflow::datasets
