#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace planeflow::datasets {

/// If the name is that of a well-known format without a reader, a clause that names the format and
/// the way round: "it is a Parquet table, which planeflow does not read; ...".
std::optional<std::string> unread_format(const std::filesystem::path& path);

}  // namespace planeflow::datasets
