#pragma once

// The headers of a tar archive, in the forms of V7, ustar, GNU and pax.

#include <cstddef>
#include <filesystem>
#include <map>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

struct TarMember {
  /// Of its contents in the archive.
  std::size_t offset = 0;
  std::size_t size = 0;
  /// False for a symbolic link, a device or a pipe, which has no contents.
  bool is_regular = true;
};

/// By a relative path that cannot lead upwards: a leading slash and "." are dropped, and ".." is
/// spelt "%2E%2E". Folders are left out, and a later member replaces one of the same name.
using TarMembers = std::map<std::filesystem::path, TarMember>;

/// Reads only the headers. Throws if the archive is damaged or cut short.
TarMembers list_tar(const OpenFile& archive);

}  // namespace planeflow::datasets
