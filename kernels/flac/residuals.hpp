#pragma once

// Reads a frame's subframes: RFC 9639, section 9.2. Each becomes a predictor, and values that are
// its warm-up samples and then its residuals. All kinds of subframe share one loop, so that the
// threads of a warp stay in step.

#include "flac/bit_reader.hpp"
#include "flac/tables.hpp"

namespace planeflow::detail::flac {

/// A run of residuals that are coded alike.
struct Partition {
  std::uint32_t end = 0;
  /// The Rice parameter, or the bits of each plain number.
  std::uint32_t parameter = 0;
  bool is_plain = true;
};

struct Coding {
  Partition first;
  /// The samples of each later partition, and the bits of its parameter.
  std::uint32_t partition_samples = 0;
  std::uint32_t parameter_bits = 0;
};

PLANEFLOW_HOST_DEVICE inline void set_fixed_taps(Subframe& subframe, int order) {
  // Binomial coefficients of alternating sign.
  for (int i = 0, tap = order; i < order; ++i, tap = -tap * (order - i) / (i + 1))
    subframe.taps[i] = static_cast<std::int16_t>(tap);
}

/// Reads all that precedes a subframe's partitions. Returns whether that is valid.
PLANEFLOW_HOST_DEVICE inline bool read_predictor(BitReader& in, std::uint32_t bits,
                                                 std::uint32_t count, Subframe& subframe,
                                                 std::int32_t* values, Coding& coding) {
  in.refill();
  const std::uint32_t type = in.take(7);
  const std::uint32_t wasted = in.take(1) != 0 ? in.take_unary() + 1 : 0;
  const bool is_constant = type == 0;
  const bool is_verbatim = type == 1;
  const bool is_fixed = type >= 8 && type <= 12;
  const bool is_linear = type >= 32 && type < 64;
  if (!(is_constant || is_verbatim || is_fixed || is_linear) || wasted >= bits) return false;
  bits -= wasted;
  // A constant is a first sample whose differences have no bits.
  const std::uint32_t order = is_linear ? type - 31 : is_fixed ? type - 8 : is_constant ? 1 : 0;
  if ((is_fixed || is_linear) && order >= count) return false;
  subframe.order = static_cast<std::uint8_t>(order);
  subframe.shift = 0;
  subframe.bits = static_cast<std::uint8_t>(bits);
  subframe.wasted_bits = static_cast<std::uint8_t>(wasted);
  for (std::uint32_t i = 0; i < order; ++i) {
    values[i] = in.take_signed(bits);
    if (i % 16 == 15) in.refill();
  }
  if (is_linear) {
    const std::uint32_t precision = in.take(4) + 1;
    const std::uint32_t shift = in.take(5);
    if (precision > 15 || shift > 15) return false;
    subframe.shift = static_cast<std::uint8_t>(shift);
    in.refill();
    for (std::uint32_t i = 0; i < order; ++i)
      subframe.taps[i] = static_cast<std::int16_t>(in.take_signed(precision));
  } else {
    set_fixed_taps(subframe, static_cast<int>(order));
  }
  if (is_constant || is_verbatim) {
    coding.first = {count, is_verbatim ? bits : 0, true};
    return true;
  }
  const std::uint32_t method = in.take(2);
  const std::uint32_t partition_order = in.take(4);
  coding.partition_samples = count >> partition_order;
  coding.parameter_bits = 4 + method;
  return method < 2 && coding.partition_samples << partition_order == count &&
         coding.partition_samples >= order;
}

/// Sets the values from `at` to `count`. Returns whether all are valid.
PLANEFLOW_HOST_DEVICE inline bool read_residuals(BitReader& in, const Coding& coding,
                                                 std::uint32_t at, std::uint32_t count,
                                                 std::int32_t* values) {
  constexpr std::uint32_t run = BitReader::run;
  Partition partition = coding.first;
  bool is_valid = true;
  while (at < count) {
    in.refill();
    // The warm-up samples may fill the first partition.
    while (at >= partition.end) {
      partition.end += coding.partition_samples;
      partition.parameter = in.take(coding.parameter_bits);
      partition.is_plain = partition.parameter + 1 == 1U << coding.parameter_bits;
      if (partition.is_plain) partition.parameter = in.take(5);
    }
    std::int32_t got[run] = {};
    bool has_run = at % run == 0 && at + run <= partition.end;
    if (has_run && partition.is_plain) {
      PLANEFLOW_FLAC_UNROLL
      for (std::int32_t& value : got) value = in.take_signed(partition.parameter);
    } else if (has_run) {
      has_run = in.take_rice_run(partition.parameter, got);
    }
    if (has_run) {
      auto* const quads = reinterpret_cast<Quad<std::int32_t>*>(values + at);
      PLANEFLOW_FLAC_UNROLL
      for (std::uint32_t i = 0; i < run; i += 4)
        quads[i / 4] = {{got[i], got[i + 1], got[i + 2], got[i + 3]}};
      at += run;
    } else if (partition.is_plain) {
      values[at++] = in.take_signed(partition.parameter);
    } else {
      is_valid &= in.take_rice(partition.parameter, values[at++]);
    }
  }
  return is_valid;
}

/// The difference of two channels has one more bit.
PLANEFLOW_HOST_DEVICE inline bool is_side(Stereo stereo, std::uint32_t channel) {
  return stereo != Stereo::independent && channel == (stereo == Stereo::side_right ? 0 : 1);
}

/// `ring` is for a `BitReader`.
PLANEFLOW_HOST_DEVICE inline void read_frame(const Tables& tables, Frame& frame,
                                             std::uint32_t* ring) {
  Task& task = tables.tasks[frame.task];
  const FlacStream stream = task.work.stream;
  const auto count = static_cast<std::uint32_t>(frame.header.samples.count);
  const std::size_t base = frame.begin / quad_bytes * quad_bytes;
  const auto size = static_cast<std::uint32_t>(
      frame.end - base < BitReader::most_bytes ? frame.end - base : BitReader::most_bytes);
  BitReader in(task.work.bytes + base,
               static_cast<std::uint32_t>(frame.begin - base) + frame.header.bytes, size, ring);
  bool is_valid = true;
  for (std::uint32_t channel = 0; channel < stream.channels && is_valid; ++channel) {
    Subframe& subframe = tables.subframes[frame.subframe + channel];
    std::int32_t* const values = tables.values_of(frame, channel);
    const std::uint32_t bits = stream.bits + (is_side(frame.header.stereo, channel) ? 1 : 0);
    Coding coding;
    is_valid = read_predictor(in, bits, count, subframe, values, coding);
    is_valid &= read_residuals(in, coding, is_valid ? subframe.order : count, count, values);
  }
  // Zeros fill the last byte, and the CRC-16 follows.
  is_valid = is_valid && in.take((0 - in.position()) % 8) == 0;
  const std::uint32_t used = in.position() / 8 + 2;
  frame.is_read = is_valid && used <= size && (frame.is_last || base + used == frame.end);
  frame.end = base + used;
  if (!frame.is_read) task.is_refused = 1;
}

}  // namespace planeflow::detail::flac
