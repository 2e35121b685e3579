#pragma once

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
  /// From before it was first read.
  FileStatus status{};
  std::unique_ptr<Reader> reader{};
};

/// The files that the paths stand for, each folder's sorted by path, and none of them opened.
/// `passed_over` gets what is hidden or of another kind.
///
/// `written` are paths that the run writes. One that lies among the inputs is left out if it can be
/// an earlier run's output, and is refused if it holds signals.
std::vector<InputFile> find_inputs(const Inputs& inputs,
                                   const std::vector<std::filesystem::path>& written,
                                   std::vector<std::filesystem::path>& passed_over);

}  // namespace planeflow::datasets
