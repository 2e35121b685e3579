#pragma once

// Arrays in the scratch that a transform has asked for.

#include <cstddef>
#include <stdexcept>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/items.hpp>

namespace planeflow {

/// What `carve` takes for an array.
template <class T>
constexpr std::size_t carved_bytes(std::size_t elements) {
  return detail::round_up(elements * sizeof(T), detail::buffer_alignment);
}

/// Cuts an aligned array from the front of some scratch.
template <class T>
T* carve(Span<std::byte>& scratch, std::size_t elements) {
  const std::size_t bytes = carved_bytes<T>(elements);
  if (bytes > scratch.size()) {
    throw std::logic_error("a transform needs more scratch than it declared");
  }
  auto* array = reinterpret_cast<T*>(scratch.data());
  scratch = {scratch.data() + bytes, scratch.size() - bytes};
  return array;
}

}  // namespace planeflow
