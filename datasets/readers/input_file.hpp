#pragma once

#include <cstddef>
#include <exception>
#include <filesystem>
#include <memory>
#include <vector>

#include "file_status.hpp"
#include "readers/reader.hpp"

namespace planeflow::datasets {

struct InputFile {
  std::filesystem::path path;
  /// Its path below the folder that was named, without the extension.
  std::filesystem::path stem;
  /// Whether it was found in a folder, rather than named.
  bool found = false;
  /// The archive or the objects among which `path` is a name. Null for a local file.
  std::shared_ptr<const FileSystem> system{};
  /// Set for an archive that could not be listed. `open` throws it.
  std::exception_ptr fault{};
  /// From before it was first read. The version stands for the reader's companions too.
  FileStatus status{};
  std::shared_ptr<Reader> reader{};
  /// The reader's signals that are wanted, ascending.
  std::vector<std::size_t> picked{};

  [[nodiscard]] Location location() const { return Location(path, system); }
  /// The same from any working directory.
  [[nodiscard]] std::filesystem::path absolute_name() const;

  /// Sets the three members above, with all that `inputs` says about reading. Throws if the file is
  /// bad, and then leaves `reader` empty.
  void open(const Inputs& inputs);
  /// To compare with `status.version`. Throws if one of the files is gone.
  [[nodiscard]] FileVersion present_version() const;
  /// Reads all wanted samples, and throws if some cannot be read or no transform takes them.
  void check_samples() const;
  /// For a message: "speech.npy, row 3".
  [[nodiscard]] std::string describe(std::size_t signal) const;
};

}  // namespace planeflow::datasets
