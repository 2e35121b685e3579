#pragma once

// Turns a subframe's residuals into samples, in place.

#include <type_traits>

#include "flac/tables.hpp"

namespace planeflow::detail::flac {

/// Returns whether every sample fits the subframe's bits. `Order` is at least the subframe's, so
/// that the taps and the latest samples stay in registers. `Sum` is unsigned, since the sums of a
/// damaged subframe may wrap once a sample has overflowed.
template <std::uint32_t Order, class Sum>
PLANEFLOW_HOST_DEVICE bool predict(const Subframe& subframe, std::uint32_t count,
                                   std::int32_t* values) {
  using Signed = std::make_signed_t<Sum>;
  constexpr std::uint32_t group_quads = value_group / 4;
  constexpr std::uint32_t prefetch_values = 8 * value_group;
  const std::uint32_t order = subframe.order;
  const std::uint32_t shift = subframe.shift;
  const Sum half = Sum{1} << (subframe.bits - 1U);
  std::int32_t taps[Order];
  PLANEFLOW_FLAC_UNROLL
  for (std::uint32_t k = 0; k < Order; ++k) taps[k] = k < order ? subframe.taps[k] : 0;

  auto* quads = reinterpret_cast<Quad<std::int32_t>*>(values);
  Quad<std::int32_t> ahead[group_quads];
  PLANEFLOW_FLAC_UNROLL
  for (std::uint32_t i = 0; i < group_quads; ++i) ahead[i] = quads[i];
  // The samples before a group, and then the group.
  std::int32_t line[Order + value_group] = {};
  std::int32_t* const group = line + Order;
  Sum seen = 0;
  for (std::uint32_t at = 0; at < count; at += value_group, quads += group_quads) {
    PLANEFLOW_FLAC_UNROLL
    for (std::uint32_t i = 0; i < value_group; ++i) group[i] = ahead[i / 4].words[i % 4];
    if (at + value_group < count) {
      PLANEFLOW_FLAC_UNROLL
      for (std::uint32_t i = 0; i < group_quads; ++i) ahead[i] = quads[group_quads + i];
    }
    if (at + prefetch_values < count) prefetch(values + at + prefetch_values);
    PLANEFLOW_FLAC_UNROLL
    for (std::uint32_t i = 0; i < value_group; ++i) {
      // The latest sample comes last, so that only one product waits for it.
      Sum sum = 0;
      PLANEFLOW_FLAC_UNROLL
      for (std::uint32_t k = 0; k < Order; ++k) add_product(sum, taps[Order - 1 - k], line[i + k]);
      const Sum sample =
          static_cast<Sum>(static_cast<Signed>(sum) >> shift) + static_cast<Sum>(group[i]);
      // Neither a warm-up sample nor padding.
      if (at + i - order < count - order) {
        group[i] = static_cast<std::int32_t>(sample);
        seen |= sample + half;
      }
    }
    PLANEFLOW_FLAC_UNROLL
    for (std::uint32_t i = 0; i < value_group; i += 4)
      quads[i / 4] = {{group[i], group[i + 1], group[i + 2], group[i + 3]}};
    PLANEFLOW_FLAC_UNROLL
    for (std::uint32_t k = 0; k < Order; ++k) line[k] = line[k + value_group];
  }
  return seen < 2 * half;
}

/// Whether a prediction may pass 30 bits. A smaller one cannot wrap back into the samples' range
/// when its residual is added.
PLANEFLOW_HOST_DEVICE inline bool needs_wide_sums(const Subframe& subframe) {
  std::uint64_t gain = 0;
  for (std::uint32_t k = 0; k < subframe.order; ++k)
    gain += static_cast<std::uint32_t>(subframe.taps[k] < 0 ? -subframe.taps[k] : subframe.taps[k]);
  return gain << (subframe.bits - 1U) > 1U << 30U;
}

PLANEFLOW_HOST_DEVICE inline void restore_samples(const Tables& tables, const Frame& frame,
                                                  std::uint32_t channel) {
  Task& task = tables.tasks[frame.task];
  if (!frame.is_read || channel >= task.work.stream.channels) return;
  const Subframe& subframe = tables.subframes[frame.subframe + channel];
  const auto count = static_cast<std::uint32_t>(frame.header.samples.count);
  std::int32_t* const values = tables.values_of(frame, channel);
  // Encoders stop at order 8 by default, and at 12 in the streamable subset up to 48 kHz. A warp
  // takes one form that serves all its threads, rather than several in turn.
  const bool is_small = subframe.order <= 8 && !needs_wide_sums(subframe);
  bool fits = false;
  if (any_in_warp(subframe.order > 12)) {
    fits = predict<most_order, std::uint64_t>(subframe, count, values);
  } else if (any_in_warp(!is_small)) {
    fits = predict<12, std::uint64_t>(subframe, count, values);
  } else {
    fits = predict<8, std::uint32_t>(subframe, count, values);
  }
  if (!fits) task.is_refused = 1;
}

}  // namespace planeflow::detail::flac
