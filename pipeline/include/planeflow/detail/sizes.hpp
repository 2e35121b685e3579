#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace planeflow::detail {

constexpr std::size_t KiB = std::size_t{1} << 10U;
constexpr std::size_t MiB = std::size_t{1} << 20U;
constexpr std::size_t GiB = std::size_t{1} << 30U;

constexpr std::size_t page_bytes = 4 * KiB;
constexpr std::size_t huge_page_bytes = 2 * MiB;
/// Of every buffer that a stage sees.
constexpr std::size_t buffer_alignment = 256;

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) {
  return value / unit + (value % unit != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return divide_up(value, unit) * unit;
}

constexpr std::size_t round_down(std::size_t value, std::size_t unit) {
  return value / unit * unit;
}

/// Three digits in decimal units, for people: "10.8 GB".
std::string rounded_size(std::size_t bytes);

/// A text that `parse_size` reads back exactly: "16 MiB", "1500 MB" or "12345 B".
std::string exact_size(std::size_t bytes);

/// Reads "16 MiB", "16mb", "1.5 GB" or "16777216". Throws `std::invalid_argument` otherwise.
std::size_t parse_size(std::string_view text);

}  // namespace planeflow::detail
