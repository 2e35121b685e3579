#pragma once

// The taps with which tensor cores convolve short signals directly. Nothing here calls a device.

#include <cstddef>
#include <span>
#include <vector>

#include "transforms/filter_bank/filter_bank.hpp"

namespace planeflow::detail {

/// Rows that are the columns of one matrix: the real and the imaginary taps of each.
struct DirectGroup {
  static constexpr unsigned size = 4;
  /// The taps that one product of matrices takes.
  static constexpr unsigned step = 16;

  struct alignas(16) Row {
    /// Beyond any bank, if the last group lacks it.
    unsigned row = ~0U;
    /// Its response to a signal of ones.
    Complex sum{};
  };

  Row rows[size];
  /// Its first tap multiplies the sample that lies so far before each column.
  unsigned reach = 0;
  unsigned steps = 0;
};

struct DirectTaps {
  /// A longer filter is about as quick by FFT, and its samples would crowd the shared memory.
  static constexpr std::size_t longest_reach = 140;

  /// Of these rows of a bank of spectra, whose reaches ascend.
  DirectTaps(const Filters& filters, std::span<const std::size_t> rows);

  /// From the longest filters to the shortest.
  std::vector<DirectGroup> groups;
  /// For each step of each group, four for each thread of a warp, as tensor cores deal them out.
  /// One more step follows, to be loaded ahead.
  std::vector<float> taps;
  /// The furthest reach of a group.
  std::size_t margin = 0;
};

}  // namespace planeflow::detail
