#pragma once

// What outlives a run: by which job an output was made. That is an extended attribute, so that no
// listing shows it, and it ceases to count once the output changes. Where the file system has no
// such attributes, a hidden file stands in.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "writers/paths.hpp"

namespace planeflow::datasets {

constexpr const char* source_attribute = "user.planeflow.of";

/// Returns whether the file system has taken it.
bool set_attribute(const std::filesystem::path& path, const char* name, const std::string& value);
/// Empty if there is none.
std::string attribute(const std::filesystem::path& path, const char* name);
/// Of the file as it is now, and of `text`.
std::string digest_of(const std::filesystem::path& path, const std::string& text);

/// Notes on the finished output that it and these extras are the result of `record`.
void mark_finished(const Writer& writer, const Record& record,
                   const std::vector<std::filesystem::path>& extras);

/// If the output is the unchanged result of `record`, which is that of `planes`: those of `extras`
/// that belong to it.
std::optional<std::vector<std::filesystem::path>> finished_extras(
    const Writer& writer, const Planes& planes, const Record& record,
    const std::vector<std::filesystem::path>& extras);

/// Whether the output holds the result of some job that began before version 3 of the record.
bool has_earlier_mark(const std::filesystem::path& output, bool is_folder);

/// Keeps the text of a `SkipList` with a finished output, and gives it back.
void mark_skipped(const std::filesystem::path& output, bool is_folder, const std::string& list);
std::string skip_list_of(const std::filesystem::path& output, bool is_folder);

/// Whether a file is a .npy file of planes or an index that planeflow has made, or a copy of one.
bool is_own_output(const std::filesystem::path& path);

}  // namespace planeflow::datasets
