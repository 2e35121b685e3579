#include <planeflow/dtype.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>

#include "base/engine_error.hpp"

namespace planeflow {
namespace {

template <class... T>
constexpr std::array dtypes_of{dtype_of<T>...};

constexpr auto numeric_dtypes =
    dtypes_of<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
              std::uint16_t, std::uint32_t, std::uint64_t, Float16, float, double, long double,
              std::complex<float>, std::complex<double>>;

}  // namespace

std::string DType::name() const {
  constexpr std::array kinds{"bool", "int", "uint", "float", "complex", "void"};
  const char* word = kinds.at(static_cast<std::size_t>(kind));
  return kind == Kind::boolean ? word : fmt::format("{}{}", word, 8 * bytes);
}

DType DType::parse(std::string_view name) {
  static const auto names = [] {
    std::array<std::string, numeric_dtypes.size()> all;
    std::ranges::transform(numeric_dtypes, all.begin(), &DType::name);
    return all;
  }();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names.at(i) == name) return numeric_dtypes.at(i);
  }
  detail::refuse_argument(
      fmt::format("\"{}\" is no element type; allowed: {}", name, fmt::join(names, ", ")));
}

void detail::require_dtype(DType actual, DType wanted) {
  if (actual == wanted) return;
  refuse_argument(fmt::format("the elements are {}, not {}", actual.name(), wanted.name()));
}

}  // namespace planeflow
