#pragma once

// How a GPU transforms frames of one size, with the tables for that. Nothing here calls a device.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "fft/cuda_plans.hpp"
#include "transforms/spectrogram/frames.hpp"

namespace planeflow::detail {

/// The radices of a frame's passes, whose product is its size.
struct FrameRadices {
  using First = Radices<8, 9, 10, 12, 15, 16, 18, 20, 24, 25, 27, 30, 32>;
  using Middle = Radices<2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 16>;
  using Last = Radices<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 20, 25, 27, 32>;
  /// The first and the last pass take any other odd radix up to these, as a direct DFT.
  static constexpr unsigned largest_direct = 255;
  static constexpr unsigned largest_direct_last = 61;

  /// The ways to make up this size that are worth a look.
  static std::vector<FrameRadices> all(std::size_t size);

  [[nodiscard]] unsigned size() const { return first * middle[0] * middle[1] * last; }
  [[nodiscard]] bool is_direct() const;
  [[nodiscard]] bool ends_direct() const;
  /// The shared memory that a frame's FFT takes.
  [[nodiscard]] std::size_t bytes() const;

  unsigned first = 0;
  std::array<unsigned, 2> middle{};
  unsigned last = 0;
};

/// Of mixed_radix_frames.cuh.
struct MixedRadixPlan {
  static constexpr unsigned last_band = 4;

  MixedRadixPlan(const FrameRadices& radices, std::span<const float> window, FftTable& table);

  /// Between rows. It is odd, which avoids bank conflicts.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned pitch() const { return columns.value() | 1U; }

  unsigned size;
  unsigned first_radix;
  unsigned last_radix;
  /// What the first pass leaves of a frame.
  Divisor rows;
  Divisor columns;
  MiddlePasses middle;
  /// It has no rows unless the first pass is direct. `constants` is then the window.
  DirectPlan direct;
  /// Else a column has its part of the window, two heights to a value, and then its twiddles from
  /// the power 1 on. Each of the two is filled up to `(first_radix + 1) / 2` values. The first pair
  /// of every column comes first, then the second, and so on.
  unsigned constants = 0;
  /// Not 0 if the last pass is direct. A band has `last_band` bins from 1 on, and their mirrors.
  unsigned last_bands = 0;
  /// For each band and each term from 1 on, a root for each of the band's bins.
  unsigned last_roots = 0;
};

/// How the bins of a real frame come from the values `y` that complex FFTs have left.
struct Unpacking {
  /// If not 0, pairs of samples were the parts of so many points. Bin `k` is then `y[k]` and the
  /// conjugate of `y[points - k]`, each times its factor, with indices that wrap around.
  unsigned points = 0;
  unsigned factors = 0;
  /// Else a first pass of this radix has left rows of `columns` values. Value `c` of row `r` has
  /// the magnitude of bin `c * radix + r`, and of its mirror.
  Divisor radix;
  unsigned columns = 0;
};

/// Of Bluestein's method, in which an FFT of any size is a convolution with a chirp.
struct ChirpPlan {
  /// The first pass of a convolution that no block holds. It leaves so many lines.
  static constexpr unsigned long_radix = 32;

  /// The size of each of the convolution's lines, if there is one so large.
  static std::optional<std::size_t> line_size(const Framing& framing, std::size_t lines);

  /// `lines` is 1 or `long_radix`.
  ChirpPlan(const FrameTables& tables, std::size_t lines, FftTable& table);

  TeamPlan line;
  /// The points that may differ from 0, and the results that are needed.
  unsigned inputs = 0;
  unsigned outputs = 0;
  /// A height for each part of each input, and a factor for each input.
  unsigned window = 0;
  unsigned chirp = 0;
  /// Line after line. Value `k` of line `l` is bin `k * lines + l`.
  unsigned filter = 0;
  /// With several lines: the power 1 of each column's twiddle, and then 2, 4, 8 and 16.
  unsigned twiddles = 0;
  Unpacking unpacking;
};

/// Where a frame's samples and its column lie.
struct FrameEntry {
  /// Null if they are staged.
  const float* run;
  /// Null if its tile has no such frame. `width` is then the frames up to the next tile's first.
  float* to;
  unsigned width;
  /// The bits of its greatest value.
  unsigned peak;
  /// The part of the run that exists. Zeros stand for the rest.
  unsigned first;
  unsigned count;
};

/// What a filtered frame has in addition. It is staged in any case.
struct FilteredEntry {
  /// Null unless the samples under its window lie in the signal.
  const float* run;
  Complex mean;
};

/// How a block of the one kernel divides its shared memory: each frame's strengths, room for the
/// FFTs, and the entries of the frames of all its groups.
struct FrameLayout {
  /// For `together` FFTs of `fft_bytes` each.
  FrameLayout(const Framing& framing, std::size_t of_block, std::size_t of_group,
              std::size_t together, std::size_t fft_bytes);

  [[nodiscard]] std::size_t bytes() const {
    return entries_at + std::size_t{groups} * frames * entry_bytes;
  }
  /// For a launch of so many frames, which have to be spread over the whole GPU.
  [[nodiscard]] FrameLayout for_launch(std::size_t all_frames, bool has_mels) const;
  /// The same for mixed radices, where the time to the launch's end counts. Too few frames to fill
  /// the GPU then go in smaller groups, whose mel bands round differently.
  [[nodiscard]] FrameLayout for_latency(const Framing& framing, std::size_t all_frames,
                                        bool has_mels) const;

  unsigned threads;
  /// Powers of two: the frames that are stored together, and those that are transformed together.
  unsigned frames;
  unsigned at_once;
  /// A block takes so many groups of `frames`, one after another.
  unsigned groups;
  /// Between the strengths of two frames. Fours of them are loaded without bank conflicts.
  unsigned pitch;
  unsigned ffts_at;
  unsigned entries_at;
  unsigned entry_bytes;
};

/// How the threads of a block share the samples of a round's frames.
struct SampleTeams {
  /// The samples of a frame that a thread stages.
  static constexpr unsigned each = 8;

  /// Each frame has so many threads.
  SampleTeams(std::size_t threads, const FrameLayout& layout)
      : team(threads), sets(std::clamp(layout.threads / team.value(), 1U, layout.at_once)) {}

  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned items() const { return team.value() * sets; }
  /// From the frame's end on, a thread repeats its first sample.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned sample(unsigned member, unsigned i,
                                                      unsigned end) const {
    return member + i * team.value() < end ? member + i * team.value() : member;
  }

  Divisor team;
  /// A team takes every so-manyth frame.
  unsigned sets;
};

/// A mel band whose weights are padded with zeros to whole fours of bins.
struct alignas(16) PaddedBand {
  std::uint32_t first_four;
  std::uint32_t end_four;
  std::uint32_t first_weight;
};

struct PaddedBands {
  /// So many threads share a band. The weights have as many fours behind them, to be loaded ahead.
  static constexpr unsigned lanes = 8;

  explicit PaddedBands(const MelBands& mels);

  std::vector<PaddedBand> bands;
  std::vector<float> weights;
};

}  // namespace planeflow::detail
