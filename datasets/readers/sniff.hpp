#pragma once

// What a file's name and first bytes say of its format.

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <planeflow/detail/text.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// As `path::extension`, without the cost of making a path.
inline std::string_view extension_in(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 || name == ".." ? "" : name.substr(dot);
}

/// In lower case, with the dot.
inline std::string extension_of(const std::filesystem::path& path) {
  return detail::lower_case(std::string(extension_in(path.native())));
}

inline bool is_tar(const std::filesystem::path& path) { return extension_of(path) == ".tar"; }

/// Fewer than `count` where the file ends.
inline std::string bytes_at(const Bytes& file, std::size_t offset, std::size_t count) {
  const std::size_t size = file.size();
  std::string bytes(std::min(count, size - std::min(size, offset)), '\0');
  file.read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

inline std::string first_bytes(const OpenFile& file) { return bytes_at(file, 0, 512); }

/// An unsigned integer of up to `count` bytes, of which those past the end of `bytes` are left out.
inline std::size_t number_at(std::string_view bytes, std::size_t offset, std::size_t count,
                             bool big_endian = false) {
  bytes = bytes.substr(std::min(offset, bytes.size()), count);
  std::size_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value = value << 8U | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return value;
}

/// Whether there are no control characters but blanks and line ends.
inline bool is_text(std::string_view bytes) {
  return std::ranges::all_of(
      bytes, [](unsigned char byte) { return byte >= ' ' || std::isspace(byte) != 0; });
}

}  // namespace planeflow::datasets
