#pragma once

// A signal beyond its ends.

#include <algorithm>
#include <cstddef>

#include <planeflow/bindings.hpp>
#include <planeflow/parameter.hpp>
#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// For a parameter of the type `Edge`. It cannot be `wrap`, for which a tile at one end of a signal
/// would need all of it.
inline ParameterRules edge_rules() { return {.choices = {"zeros", "nearest", "reflect"}}; }

/// `read` of the sample that stands at an index of the extended signal. An index before the start
/// has wrapped around.
template <class Read>
PLANEFLOW_HOST_DEVICE inline auto extended(std::size_t length, std::size_t index, Edge edge,
                                           const Read& read) {
  if (index < length || edge == Edge::zeros) return read(index);
  const bool before = static_cast<std::ptrdiff_t>(index) < 0;
  const std::size_t last = length - 1;
  if (edge == Edge::nearest || last == 0) return read(before ? 0 : last);
  const std::size_t phase = (before ? 0 - index : index) % (2 * last);
  return read(phase <= last ? phase : 2 * last - phase);
}

PLANEFLOW_HOST_DEVICE inline float extended(const Samples& samples, std::size_t index, Edge edge) {
  return extended(samples.length, index, edge, [&](std::size_t at) { return samples[at]; });
}

/// The samples that `extended` reads for `count` indices from `first` on.
inline Interval samples_behind(std::size_t first, std::size_t count, std::size_t length,
                               Edge edge) {
  const auto last = static_cast<std::ptrdiff_t>(length - 1);
  const auto from = static_cast<std::ptrdiff_t>(first);
  const std::ptrdiff_t to = from + static_cast<std::ptrdiff_t>(count - 1);
  const bool mirrors = edge == Edge::reflect;
  const auto within = [last](std::ptrdiff_t index) {
    return static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(index, 0, last));
  };
  const std::size_t least = within(mirrors ? std::min(from, 2 * last - to) : from);
  const std::size_t most = within(mirrors ? std::max(to, -from) : to);
  return {least, most - least + 1};
}

/// Where `count` samples from `first` on lie, if all of them are held.
PLANEFLOW_HOST_DEVICE inline const float* held_run(const Samples& samples, std::size_t first,
                                                   std::size_t count) {
  const std::size_t offset = first - samples.held.first;
  const bool held = offset < samples.held.count && samples.held.count - offset >= count;
  return held ? samples.data + offset : nullptr;
}

}  // namespace planeflow::detail
