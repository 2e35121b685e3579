#pragma once

#include <cstddef>
#include <string>

#include <planeflow/error.hpp>

namespace planeflow::detail {

[[noreturn]] inline void refuse_parameter(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

inline void require_samples(std::size_t length) {
  if (length == 0) refuse_parameter("a signal cannot be empty");
}

}  // namespace planeflow::detail
