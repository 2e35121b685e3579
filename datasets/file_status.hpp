#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <utility>

namespace planeflow::datasets {

/// Tells one version of a file from another.
struct FileVersion {
  std::size_t bytes = 0;
  long modified_ns = 0;

  friend auto operator<=>(const FileVersion&, const FileVersion&) = default;
};

/// The device and the inode, which all names and links of a file share.
using FileIdentity = std::pair<dev_t, ino_t>;

struct FileStatus {
  FileIdentity identity;
  FileVersion version;
  bool is_regular = false;
};

/// Follows links. If it is empty, `errno` has the cause.
inline std::optional<FileStatus> status_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStatus{{status.st_dev, status.st_ino},
                    {static_cast<std::size_t>(status.st_size),
                     status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec},
                    S_ISREG(status.st_mode)};
}

}  // namespace planeflow::datasets
