#pragma once

#include <cstddef>

#include <planeflow/detail/cxx20.hpp>

namespace planeflow::detail {

/// `a * b`. Throws `Error` above 2^60, which leaves room to add a few such sizes unchecked.
std::size_t checked_product(std::size_t a, std::size_t b);

/// `a + b`, under the same limit.
std::size_t checked_sum(std::size_t a, std::size_t b);

}  // namespace planeflow::detail
