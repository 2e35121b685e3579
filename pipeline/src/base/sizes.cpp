#include <planeflow/detail/sizes.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include <planeflow/detail/checked.hpp>
#include <planeflow/detail/text.hpp>
#include <planeflow/error.hpp>

namespace planeflow::detail {
namespace {

constexpr std::size_t largest_size = std::size_t{1} << 60U;

struct Unit {
  std::string_view name;
  std::size_t bytes;
};

constexpr std::array<Unit, 9> units{{{"TiB", GiB << 10U},
                                     {"TB", 1'000'000'000'000},
                                     {"GiB", GiB},
                                     {"GB", 1'000'000'000},
                                     {"MiB", MiB},
                                     {"MB", 1'000'000},
                                     {"KiB", KiB},
                                     {"kB", 1'000},
                                     {"B", 1}}};

[[noreturn]] void refuse(std::size_t a, char operation, std::size_t b) {
  throw Error(Error::Kind::invalid_argument,
              fmt::format("a size of {} {} {} is beyond the limit of 2^60", a, operation, b));
}

}  // namespace

std::size_t checked_product(std::size_t a, std::size_t b) {
  std::size_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || result > largest_size) refuse(a, 'x', b);
  return result;
}

std::size_t checked_sum(std::size_t a, std::size_t b) {
  std::size_t result = 0;
  if (__builtin_add_overflow(a, b, &result) || result > largest_size) refuse(a, '+', b);
  return result;
}

std::string rounded_size(std::size_t bytes) {
  constexpr std::array names{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.3g} {}", value, names.at(unit));
}

std::string exact_size(std::size_t bytes) {
  const auto* unit = std::ranges::find_if(units, [bytes](const Unit& candidate) {
    return bytes == 0 ? candidate.bytes == 1 : bytes % candidate.bytes == 0;
  });
  return fmt::format("{} {}", bytes / unit->bytes, unit->name);
}

std::size_t parse_size(std::string_view text) {
  text = trimmed(text);
  long double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view name = trimmed({end, text.end()});
  const auto* unit = std::ranges::find_if(units, [name](const Unit& candidate) {
    return std::ranges::equal(
        name.empty() ? "B" : name, candidate.name,
        [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
  });
  if (error == std::errc{} && unit != units.end()) {
    const long double bytes = number * unit->bytes;
    const bool whole = unit->bytes > 1 || bytes == std::floor(bytes);
    if (whole && bytes >= 0 && bytes <= largest_size) {
      return static_cast<std::size_t>(std::round(bytes));
    }
  }
  throw std::invalid_argument("not a size");
}

}  // namespace planeflow::detail
