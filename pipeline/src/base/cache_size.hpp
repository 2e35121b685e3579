#pragma once

#include <cstddef>
#include <fstream>

namespace planeflow::detail {

/// The bytes of the last-level cache that a core can use; 0 if unknown. `sysconf` may add up the
/// separate ones of a whole package.
inline std::size_t shared_cache_bytes() {
  std::size_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace planeflow::detail
