#pragma once

// Writes a frame's wanted samples, with several threads that take them in turn.

#include "flac/tables.hpp"

namespace planeflow::detail::flac {

/// A frame's samples, from its subframes: RFC 9639, section 4.2.
class Channel {
 public:
  PLANEFLOW_HOST_DEVICE Channel(const Tables& tables, const Frame& frame, std::uint32_t channel)
      : stereo_(frame.header.stereo), is_right_(channel == 1) {
    const bool is_pair = stereo_ != Stereo::independent;
    for (std::uint32_t i = 0; i < 2; ++i) {
      values_[i] = tables.values_of(frame, is_pair ? i : channel);
      wasted_bits_[i] = tables.subframes[frame.subframe + (is_pair ? i : channel)].wasted_bits;
    }
  }

  /// The arithmetic wraps, since the values of a refused work may be any.
  PLANEFLOW_HOST_DEVICE std::int32_t operator[](std::uint32_t at) const {
    const std::uint32_t first = static_cast<std::uint32_t>(values_[0][at]) << wasted_bits_[0];
    if (stereo_ == Stereo::independent) return static_cast<std::int32_t>(first);
    const std::uint32_t second = static_cast<std::uint32_t>(values_[1][at]) << wasted_bits_[1];
    if (stereo_ == Stereo::left_side)
      return static_cast<std::int32_t>(is_right_ ? first - second : first);
    if (stereo_ == Stereo::side_right)
      return static_cast<std::int32_t>(is_right_ ? second : first + second);
    const std::uint32_t sum = first << 1U | (second & 1U);
    return static_cast<std::int32_t>(is_right_ ? sum - second : sum + second) >> 1;
  }

 private:
  Stereo stereo_;
  bool is_right_;
  const std::int32_t* values_[2] = {};
  std::uint32_t wasted_bits_[2] = {};
};

PLANEFLOW_HOST_DEVICE inline void store_sample(Output output, std::byte* out, std::size_t index,
                                               std::int32_t sample, std::uint32_t bits) {
  // At the top of 32 bits, every depth has the same scale. A float holds 24 bits exactly.
  const std::int32_t full = sample << (32 - bits);
  if (output == Output::int16) {
    reinterpret_cast<std::int16_t*>(out)[index] = static_cast<std::int16_t>(full >> 16);
  } else if (output == Output::float32) {
    reinterpret_cast<float*>(out)[index] = static_cast<float>(full) * 0x1p-31F;
  } else {
    reinterpret_cast<double*>(out)[index] = static_cast<double>(full) * 0x1p-31;
  }
}

/// For a frame that has been read. Also checks that the channels of a pair fit the stream's bits,
/// whether they are wanted or not.
PLANEFLOW_HOST_DEVICE inline void write_samples(const Tables& tables, const Frame& frame,
                                                std::uint32_t thread, std::uint32_t threads) {
  // A thread keeps so many loads in flight.
  constexpr std::uint32_t at_once = 8;
  Task& task = tables.tasks[frame.task];
  const FlacWork& work = task.work;
  const std::uint32_t bits = work.stream.bits;
  const std::size_t wanted = work.samples.count;
  std::byte* const out = work.out;
  const auto count = static_cast<std::uint32_t>(frame.header.samples.count);
  // It wraps if the frame starts before the wanted samples.
  const std::size_t first_column = frame.header.samples.first - work.samples.first;
  std::uint32_t seen = 0;
  for (std::uint32_t channel = 0, row = 0; channel < work.stream.channels; ++channel) {
    const bool has_row = row < work.rows && work.channel_of_row[row] == channel;
    if (!has_row && frame.header.stereo == Stereo::independent) continue;
    const Channel samples(tables, frame, channel);
    for (std::uint32_t first = thread; first < count; first += at_once * threads) {
      std::int32_t got[at_once];
      PLANEFLOW_FLAC_UNROLL
      for (std::uint32_t i = 0; i < at_once; ++i)
        got[i] = samples[first + i * threads < count ? first + i * threads : first];
      PLANEFLOW_FLAC_UNROLL
      for (std::uint32_t i = 0; i < at_once; ++i) {
        seen |= static_cast<std::uint32_t>(got[i]) + (1U << (bits - 1));
        const std::uint32_t at = first + i * threads;
        if (has_row && at < count && first_column + at < wanted)
          store_sample(tables.output, out, row * wanted + first_column + at, got[i], bits);
      }
    }
    if (has_row) ++row;
  }
  if (seen >> bits != 0) task.is_refused = 1;
}

}  // namespace planeflow::detail::flac
