#pragma once

#include <cstddef>
#include <fstream>
#include <limits>
#include <string>

namespace planeflow::detail {

/// The bytes that the system can give without swapping, the page cache included. 0 if unknown.
inline std::size_t available_memory(const std::string& meminfo = "/proc/meminfo") {
  std::ifstream file(meminfo);
  std::string key;
  for (std::size_t kibibytes = 0; file >> key >> kibibytes;) {
    if (key == "MemAvailable:") return kibibytes * 1024;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return 0;
}

}  // namespace planeflow::detail
