#pragma once

// What outlives a run: by which job an output was made, and of which file a plane. Both are
// extended attributes, so that no listing shows them, and both cease to count once the file
// changes.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "writers/paths.hpp"

namespace planeflow::datasets {

/// Notes on the finished output that it and these extras are the result of `record`. Where the file
/// system has no extended attributes, the note is a hidden file.
void mark_finished(const Writer& writer, const Record& record,
                   const std::vector<std::filesystem::path>& extras);

/// If the output is the unchanged result of `record`: those of `extras` that belong to it.
std::optional<std::vector<std::filesystem::path>> finished_extras(
    const Writer& writer, const Record& record, const std::vector<std::filesystem::path>& extras);

/// Whether a run has finished one array under this name. It may have changed since.
bool was_one_array(const std::filesystem::path& path);

/// Notes on a plane's unfinished file which input it is made of, where the file system can.
void mark_source(const Planes& planes, std::size_t plane, const OutputFile& file,
                 const std::filesystem::path& folder);

/// Looks for files of the planes' format in an output folder that this run neither reads nor
/// writes. If `removes`, it removes those that an earlier run made of signals which are gone.
/// Returns what to tell of.
std::vector<std::string> clear_stale_planes(const Planes& planes, const ReadFiles& read,
                                            const std::filesystem::path& folder, bool removes);

}  // namespace planeflow::datasets
