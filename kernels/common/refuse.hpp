#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>

#include <planeflow/error.hpp>

namespace planeflow::detail {

[[noreturn]] inline void refuse_parameter(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

/// Throws, naming the parameter, unless `least <= value <= most`.
inline void require_within(const char* name, std::size_t value, std::size_t least,
                           std::size_t most) {
  if (value >= least && value <= most) return;
  refuse_parameter(fmt::format("{} is {}; allowed: {} to {}", name, value, least, most));
}

inline void require_samples(std::size_t length) {
  if (length == 0) refuse_parameter("a signal cannot be empty");
}

}  // namespace planeflow::detail
