#pragma once

// The FFTs of some real frames in shared memory, in two to four passes.
//
// The first pass takes the samples `column + j * columns` through the window and a real FFT. Half
// of its rows mirror the others and are left out, so the later passes have half the work, for an
// odd size too. The last pass gives whole bins, and stores only their strengths.

#include <algorithm>
#include <bit>

#include <planeflow/detail/sizes.hpp>

#include "fft/direct_dft.cuh"
#include "fft/real_register_fft.cuh"
#include "transforms/spectrogram/strengths.cuh"

namespace planeflow::detail {

/// How a launch lays out the rows of its frames. The same rows of eight frames are neighbouring
/// lines, so that the last pass stores its strengths without bank conflicts.
struct MixedRadixLines {
  MixedRadixLines(const MixedRadixPlan& of_frame, const FrameLayout& layout)
      : plan(of_frame),
        count(std::size_t{layout.at_once} * plan.rows.value()),
        group_bits(static_cast<unsigned>(std::countr_zero(std::min(layout.at_once, 8U)))),
        teams(is_direct() ? divide_up(plan.size, SampleTeams::each) : plan.columns.value(), layout),
        frames(layout.at_once),
        runs(plan.columns.value() / plan.last_radix),
        bin_step(plan.size / plan.last_radix),
        all_columns(layout.at_once * plan.columns.value()),
        quads((all_columns + 3) / 4) {
    if (!is_direct()) return;
    const std::size_t turns = divide_up(quads, layout.threads / plan.direct.bands());
    quads_at_once = Divisor(divide_up(quads, turns));
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool is_direct() const { return plan.direct.rows > 0; }

  MixedRadixPlan plan;
  Divisor count;
  unsigned group_bits;
  /// Those that load the samples. For a compiled radix, each member has a column.
  SampleTeams teams;
  unsigned frames;
  /// The butterflies of the last pass in each line, and how far apart the bins of one lie.
  Divisor runs;
  unsigned bin_step;
  /// Of all frames. A thread of a direct first pass has four of them, `quads` apart.
  unsigned all_columns;
  unsigned quads;
  Divisor quads_at_once;
};

class MixedRadixFrames {
 public:
  /// `lines` has to outlive this.
  __device__ MixedRadixFrames(const MixedRadixLines& lines, const Complex* table, Complex* shared,
                              Worker worker)
      : lines_(&lines), table_(table), shared_(shared), worker_(worker) {}

  /// Where the first pass looks for the samples of a frame that has no run. A column's lie in
  /// pairs: each with the next, or for a direct pass each with its mirror.
  [[nodiscard]] __device__ float* first_of(unsigned frame) const {
    return &shared_[index_of(frame)].re;
  }
  [[nodiscard]] __device__ unsigned place_of(unsigned sample) const {
    const auto place = plan().columns.divide(sample);
    const unsigned term = place.quotient;
    const unsigned mirror = plan().first_radix - term;
    const unsigned row = lines_->is_direct() ? min_of(term, mirror) : term / 2;
    const unsigned part = lines_->is_direct() ? unsigned{mirror < term} : term % 2;
    return 2 * (row * row_step() + place.remainder) + part;
  }

  /// What precedes a direct first pass: all samples are staged, and multiplied by the window.
  __device__ __forceinline__ void stage_windowed(const FrameEntry* entries) const {
    constexpr unsigned count = SampleTeams::each;
#pragma unroll 1
    for (unsigned item = worker_.index; item < lines_->teams.items(); item += worker_.count) {
      const auto own = lines_->teams.team.divide(item);
      unsigned samples[count];
      unsigned places[count];
      float heights[count];
#pragma unroll
      for (unsigned i = 0; i < count; ++i) {
        samples[i] = lines_->teams.sample(own.remainder, i, plan().size);
        places[i] = place_of(samples[i]);
        heights[i] = load_constant(&table_[plan().constants].re + samples[i]);
      }
#pragma unroll 1
      for (unsigned frame = own.quotient; frame < lines_->frames; frame += lines_->teams.sets) {
        float* to = first_of(frame);
        float x[count];
        if (const FrameEntry entry = entries[frame]; entry.run != nullptr) {
#pragma unroll
          for (unsigned i = 0; i < count; ++i) x[i] = sample_of(entry, samples[i]);
        } else {
#pragma unroll
          for (unsigned i = 0; i < count; ++i) x[i] = to[places[i]];
        }
#pragma unroll
        for (unsigned i = 0; i < count; ++i) to[places[i]] = x[i] * heights[i];
      }
    }
  }

  /// A thread's part of a direct first pass, in the turn that begins with this quad. The pass is in
  /// place, so the threads meet before they store their parts.
  __device__ __forceinline__ void find_direct(unsigned first_quad, DirectRows& rows) const {
    const auto own = lines_->quads_at_once.divide(worker_.index);
    if (own.quotient >= plan().direct.bands()) return;
    Complex* columns[4];
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const auto column = direct_column(min_of(first_quad + own.remainder, lines_->quads - 1), i);
      columns[i] = shared_ + (index_of(column.quotient) + column.remainder);
    }
    direct_dft(plan().direct, table_, own.quotient, columns, row_step(), rows);
  }

  __device__ __forceinline__ void store_direct(unsigned first_quad, const DirectRows& rows) const {
    const auto own = lines_->quads_at_once.divide(worker_.index);
    const unsigned quad = first_quad + own.remainder;
    if (own.quotient >= plan().direct.bands() || quad >= lines_->quads) return;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const auto column = direct_column(quad, i);
      store_direct_rows(plan().direct, table_, own.quotient, column.remainder, rows[i],
                        shared_ + (index_of(column.quotient) + column.remainder), row_step());
    }
  }

  /// Of a compiled radix.
  __device__ __forceinline__ void first_pass(const FrameEntry* entries) const {
    with_radix(FrameRadices::First(), plan().first_radix,
               [&](auto radix) { this->first_pass_of<decltype(radix)::value>(entries); });
  }

  __device__ __forceinline__ void middle_pass(unsigned pass) const {
    detail::middle_pass<FrameRadices::Middle>(
        plan().middle.each[pass], {shared_, lines_->count, plan().pitch()}, table_, worker_);
  }

  /// The strengths of the frames lie `pitch` apart.
  __device__ __forceinline__ void last_pass(Strength kept, float* strengths, unsigned pitch) const {
    if (plan().last_bands > 0) return direct_last_pass(kept, strengths, pitch);
    with_radix(FrameRadices::Last(), plan().last_radix, [&](auto radix) {
      this->last_pass_of<decltype(radix)::value>(kept, strengths, pitch);
    });
  }

 private:
  [[nodiscard]] __device__ const MixedRadixPlan& plan() const { return lines_->plan; }
  [[nodiscard]] __device__ unsigned in_group(unsigned index) const {
    return index & ((1U << lines_->group_bits) - 1);
  }
  [[nodiscard]] __device__ unsigned row_step() const {
    return plan().pitch() << lines_->group_bits;
  }
  [[nodiscard]] __device__ unsigned index_of(unsigned frame) const {
    return ((frame - in_group(frame)) * plan().rows.value() + in_group(frame)) * plan().pitch();
  }

  [[nodiscard]] __device__ __forceinline__ static float sample_of(const FrameEntry& entry,
                                                                  unsigned index) {
    return index - entry.first < entry.count ? load_constant(entry.run + index) : 0;
  }

  /// A frame and a column of it. Beyond the last of all, a quad repeats its first.
  [[nodiscard]] __device__ Divisor::Division direct_column(unsigned quad, unsigned i) const {
    const unsigned column = quad + i * lines_->quads;
    return plan().columns.divide(column < lines_->all_columns ? column : quad);
  }

  /// `constants` are the column's window and twiddles, and `first` is the index of its row 0.
  template <unsigned radix, unsigned count>
  __device__ __forceinline__ void transform_column(float (&x)[radix],
                                                   const Complex (&constants)[count],
                                                   unsigned first) const {
#pragma unroll
    for (unsigned i = 0; i < radix; ++i)
      x[i] *= i % 2 == 0 ? constants[i / 2].re : constants[i / 2].im;
    Complex rows[radix / 2 + 1];
    real_fft(x, rows);
    shared_[first] = rows[0];
#pragma unroll
    for (unsigned row = 1; row <= radix / 2; ++row)
      shared_[first + row * row_step()] = times(rows[row], constants[count / 2 + row - 1]);
  }

  /// A small radix has too few loads in flight. So it takes four whole frames at a time, for as
  /// long as there are such. Returns the next frame.
  template <unsigned radix, unsigned count>
  __device__ __forceinline__ unsigned first_pass_in_fours(const FrameEntry* entries, unsigned frame,
                                                          unsigned column,
                                                          const Complex (&constants)[count]) const {
    const unsigned sets = lines_->teams.sets;
#pragma unroll 1
    for (; frame + 3 * sets < lines_->frames; frame += 4 * sets) {
      unsigned least = plan().size;
#pragma unroll
      for (unsigned j = 0; j < 4; ++j) least = min_of(least, entries[frame + j * sets].count);
      if (least < plan().size) break;
      float x[4][radix];
#pragma unroll
      for (unsigned j = 0; j < 4; ++j) {
        const float* run = entries[frame + j * sets].run + column;
#pragma unroll
        for (std::size_t i = 0; i < radix; ++i)
          x[j][i] = load_constant(run + i * plan().columns.value());
      }
#pragma unroll
      for (unsigned j = 0; j < 4; ++j)
        transform_column(x[j], constants, index_of(frame + j * sets) + column);
    }
    return frame;
  }

  /// A thread keeps its column's window and twiddles in registers for all of its frames.
  template <unsigned radix>
  __device__ __forceinline__ void first_pass_of(const FrameEntry* entries) const {
    constexpr unsigned pairs = (radix + 1) / 2;
    const unsigned columns = plan().columns.value();
#pragma unroll 1
    for (unsigned item = worker_.index; item < lines_->teams.items(); item += worker_.count) {
      const auto place = plan().columns.divide(item);
      const unsigned column = place.remainder;
      Complex constants[2 * pairs];
      const Complex* from = table_ + (plan().constants + 2 * column);
#pragma unroll
      for (std::size_t i = 0; i < pairs; ++i) {
        const ComplexPair pair = load_constant_pair(from + 2 * i * columns);
        constants[2 * i] = pair.first;
        constants[2 * i + 1] = pair.second;
      }
      unsigned frame = place.quotient;
      if constexpr (radix <= 12)
        frame = first_pass_in_fours<radix>(entries, frame, column, constants);
#pragma unroll 1
      for (; frame < lines_->frames; frame += lines_->teams.sets) {
        const unsigned first = index_of(frame) + column;
        float x[radix];
        if (const FrameEntry& entry = entries[frame]; entry.count == plan().size) {
          const float* run = entry.run + column;
#pragma unroll
          for (std::size_t i = 0; i < radix; ++i) x[i] = load_constant(run + i * columns);
        } else if (entry.run != nullptr) {
          const FrameEntry part = entry;
#pragma unroll
          for (unsigned i = 0; i < radix; ++i) x[i] = sample_of(part, column + i * columns);
        } else {
#pragma unroll
          for (unsigned i = 0; i < radix; i += 2) {
            const Complex pair = shared_[first + i / 2 * row_step()];
            x[i] = pair.re;
            if (i + 1 < radix) x[i + 1] = pair.im;
          }
        }
        transform_column(x, constants, first);
      }
    }
  }

  template <unsigned radix>
  __device__ __forceinline__ void last_pass_of(Strength kept, float* strengths,
                                               unsigned pitch) const {
    const unsigned items = lines_->count.value() * lines_->runs.value();
#pragma unroll 1
    for (unsigned item = worker_.index; item < items; item += worker_.count) {
      const auto run = lines_->count.divide(item);
      const Complex* from = shared_ + (run.remainder * plan().pitch() + run.quotient * radix);
      Complex v[radix];
#pragma unroll
      for (unsigned i = 0; i < radix; ++i) v[i] = from[i];
      if constexpr (radix > 1) register_fft(v);
      float values[radix];
      find_strengths_of(v, kept, values);
      const RunBins bins = bins_of(run.remainder, run.quotient, strengths, pitch);
      const unsigned step = lines_->bin_step;
#pragma unroll
      for (unsigned i = 0; i != radix / 2; ++i) bins.strengths[bins.first + i * step] = values[i];
      store(bins, radix / 2, values[radix / 2]);
      if (bins.has_mirrors) continue;
#pragma unroll
      for (unsigned i = radix / 2 + 1; i < radix; ++i)
        bins.strengths[plan().size - bins.first - i * step] = values[i];
    }
  }

  /// A thread has one band of a run. A term and its mirror share their cosine and their sine.
  __device__ __forceinline__ void direct_last_pass(Strength kept, float* strengths,
                                                   unsigned pitch) const {
    constexpr unsigned band = MixedRadixPlan::last_band;
    const unsigned radix = plan().last_radix;
    const unsigned items = lines_->count.value() * lines_->runs.value() * plan().last_bands;
#pragma unroll 1
    for (unsigned item = worker_.index; item < items; item += worker_.count) {
      const auto line = lines_->count.divide(item);
      const auto run = lines_->runs.divide(line.quotient);
      const Complex* from = shared_ + (line.remainder * plan().pitch() + run.remainder * radix);
      const Complex* roots = table_ + (plan().last_roots + run.quotient * (radix / 2) * band);
      // Bin 0, the band's bins, and their mirrors. Until the end, the last have the sines' sums.
      Complex v[1 + 2 * band]{};
#pragma unroll
      for (unsigned k = 0; k <= band; ++k) v[k] = from[0];
#pragma unroll 2
      for (unsigned term = 1; 2 * term < radix; ++term, roots += band) {
        const Complex sum = from[term] + from[radix - term];
        const Complex difference = times_i(from[term] - from[radix - term]);
        v[0] = v[0] + sum;
#pragma unroll
        for (unsigned k = 1; k <= band; ++k) {
          const ComplexPair pair = load_constant_pair(roots + (k - 1) / 2 * std::size_t{2});
          const Complex root = k % 2 == 1 ? pair.first : pair.second;
          v[k] = add_product(root.re, sum, v[k]);
          v[band + k] = add_product(root.im, difference, v[band + k]);
        }
      }
#pragma unroll
      for (unsigned k = 1; k <= band; ++k) {
        const Complex cosines = v[k];
        v[k] = cosines + v[band + k];
        v[band + k] = cosines - v[band + k];
      }
      float values[1 + 2 * band];
      find_strengths_of(v, kept, values);
      const RunBins bins = bins_of(line.remainder, run.remainder, strengths, pitch);
      if (run.quotient == 0) bins.strengths[bins.first] = values[0];
#pragma unroll
      for (unsigned k = 1; k <= band; ++k) {
        const unsigned index = run.quotient * band + k;
        if (2 * index > radix) break;
        store(bins, index, values[k]);
        store(bins, radix - index, values[band + k]);
      }
    }
  }

  /// Where the bins of one butterfly of the last pass go.
  struct RunBins {
    /// Of its frame.
    float* strengths;
    unsigned first;
    /// Whether its row also has the mirrors of its bins.
    bool has_mirrors;
  };

  [[nodiscard]] __device__ __forceinline__ RunBins bins_of(unsigned line, unsigned run,
                                                           float* strengths, unsigned pitch) const {
    const auto group = plan().rows.divide(line >> lines_->group_bits);
    const unsigned frame = (group.quotient << lines_->group_bits) + in_group(line);
    const unsigned row = group.remainder;
    const unsigned first = frame * pitch;
    return {strengths + first, row + plan().middle.bin_of(run) * plan().first_radix,
            row == 0 || 2 * row == plan().first_radix};
  }

  /// A bin beyond the middle stands for its mirror, unless its row has that too.
  __device__ __forceinline__ void store(const RunBins& bins, unsigned index, float value) const {
    const unsigned bin = bins.first + index * lines_->bin_step;
    if (2 * bin <= plan().size || !bins.has_mirrors)
      bins.strengths[min_of(bin, plan().size - bin)] = value;
  }

  const MixedRadixLines* lines_;
  const Complex* table_;
  Complex* shared_;
  Worker worker_;
};

}  // namespace planeflow::detail
