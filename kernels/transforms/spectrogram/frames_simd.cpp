#include "transforms/spectrogram/frames_simd.hpp"

#include <algorithm>
#include <array>

#define HWY_TARGET_INCLUDE "transforms/spectrogram/frames_simd.cpp"
#define PLANEFLOW_WITH_AVX512
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

using Packing = FramePacking::Kind;

constexpr std::size_t strength_vectors = frames_at_once / vector_size;

void filter_window(const Framing framing, const float* __restrict samples, float* __restrict out) {
  const std::size_t count = framing.window;
  std::array<double, octet_size> sums{};
  std::size_t next = 0;
  for (; next + sums.size() <= count; next += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += samples[next + i];
  }
  double sum = 0;
  for (; next < count; ++next) sum += samples[next];
  for (const double part : sums) sum += part;
  out[0] = framing.filtered({count, {0, count}, samples}, 0, 0, sum);
  // As `filtered`, without its branches for a signal's ends.
  const double mean = framing.remove_dc ? sum / static_cast<double>(count) : 0;
  if (framing.preemphasis == 0) {
    for (std::size_t i = 1; i < count; ++i) out[i] = static_cast<float>(samples[i] - mean);
    return;
  }
  for (std::size_t i = 1; i < count; ++i) {
    out[i] = static_cast<float>(samples[i] - mean - framing.preemphasis * (samples[i - 1] - mean));
  }
}

/// Where the floats under a frame's window lie. If they are not held as they are needed, they are
/// put into `room`, which takes twice the window.
const float* window_samples(const FrameSource& source, Packing kind, std::size_t frame,
                            float* room) {
  const Framing& framing = source.framing;
  const Samples samples = source.samples;
  const std::size_t start = framing.start(frame);
  const float* run = held_run(samples, start, framing.window);
  if (kind == Packing::complex) {
    if (run != nullptr) return samples.data + 2 * (run - samples.data);
    const auto sample = [&](std::size_t at) { return complex_sample(samples, at); };
    for (std::size_t i = 0; i < framing.window; ++i) {
      const Complex z = extended(samples.length, start + i, framing.edge, sample);
      room[2 * i] = z.re;
      room[2 * i + 1] = z.im;
    }
    return room;
  }
  if (run == nullptr) {
    for (std::size_t i = 0; i < framing.window; ++i) {
      room[i] = extended(samples, start + i, framing.edge);
    }
    run = room;
  }
  if (!framing.filters()) return run;
  filter_window(framing, run, room + framing.window);
  return room + framing.window;
}

/// Halving the samples of pairs saves halving each bin.
float gain_of(Packing kind) { return kind == Packing::pairs ? 0.5F : 1; }

/// Puts a bundle's worth of frames side by side, under the window.
void load_frames(const float* const* frames, Span<const float> heights, Packing kind,
                 Span<Bundle> values) {
  const float* window = heights.data();
  const std::size_t count = heights.size();
  const float gain = gain_of(kind);
  std::fill(values.begin() + (kind == Packing::real ? 0 : count / 2), values.end(), Bundle{});
  auto* const out = reinterpret_cast<float*>(values.data());
  const std::size_t pitch = kind == Packing::real ? 2 * bundle_size : bundle_size;
  if (count < vector_size) {
    for (std::size_t i = 0; i < count * bundle_size; ++i) {
      const std::size_t sample = i / bundle_size;
      out[sample * pitch + i % bundle_size] =
          frames[i % bundle_size][sample] * (window[sample] * gain);
    }
    return;
  }
  for (std::size_t part = 0; part < bundle_size; part += vector_size) {
    const float* from[vector_size];
    std::copy_n(frames + part, vector_size, from);
    for (std::size_t next = 0; next < count; next += vector_size) {
      // The last vector overlaps the one before it.
      const std::size_t sample = std::min(next, count - vector_size);
      const Floats factors = hn::Mul(hn::LoadU(floats, window + sample), hn::Set(floats, gain));
      Floats rows[vector_size];
      for (std::size_t i = 0; i < vector_size; ++i) {
        rows[i] = hn::Mul(hn::LoadU(floats, from[i] + sample), factors);
      }
      transpose(rows);
      float* to = out + sample * pitch + part;
      for (std::size_t i = 0; i < vector_size; ++i, to += pitch) hn::Store(rows[i], floats, to);
    }
  }
}

/// A magnitude's square may leave float32's range where the magnitude does not.
template <bool magnitude>
HWY_INLINE Floats strengths_of(Complexes z) {
  if constexpr (!magnitude) return squared_magnitudes(z);
  const Floats larger = hn::Max(hn::Abs(z.re), hn::Abs(z.im));
  const Floats smaller = hn::Min(hn::Abs(z.re), hn::Abs(z.im));
  const Floats ratio =
      hn::IfThenZeroElse(hn::Eq(larger, hn::Zero(floats)), hn::Div(smaller, larger));
  return hn::Mul(larger, hn::Sqrt(hn::MulAdd(ratio, ratio, hn::Set(floats, 1))));
}

/// The two terms of a bin of pairs: the spectra of the even and of the odd samples.
struct BinTerms {
  Complexes even;
  Complexes odd;
};

HWY_INLINE BinTerms terms_of(Complexes own, Complexes mirror, Complexes twiddles) {
  return {{hn::Add(own.re, mirror.re), hn::Sub(own.im, mirror.im)},
          Complexes{hn::Add(own.im, mirror.im), hn::Sub(mirror.re, own.re)} * twiddles};
}

/// The bin of complex samples in this row.
HWY_INLINE std::size_t bin_in_row(std::size_t row, std::size_t points) {
  return row < points / 2 ? row + (points - points / 2) : row - points / 2;
}

/// Of the frames from `first` on.
template <bool magnitude>
void store_bundled_bins(const BundledFrames& frames, const Bundle* spectrum, FrameValues* bins,
                        std::size_t first) {
  const auto [kind, points, rows] = frames.packing;
  const std::size_t* places = frames.fft.places().data();
  const Complex* twiddles = frames.twiddles.data();
  if (kind != Packing::pairs) {
    for (std::size_t row = 0; row < rows; ++row) {
      const Bundle& own =
          spectrum[places[kind == Packing::complex ? bin_in_row(row, points) : row]];
      for (std::size_t part = 0; part < bundle_size; part += vector_size) {
        hn::Store(strengths_of<magnitude>(load(own, part)), floats,
                  bins[row].of_frame + first + part);
      }
    }
    return;
  }
  for (std::size_t bin = 0; bin <= points / 2; ++bin) {
    const Bundle& own = spectrum[places[bin]];
    const Bundle& mirror = spectrum[places[bin == 0 ? 0 : points - bin]];
    for (std::size_t part = 0; part < bundle_size; part += vector_size) {
      const BinTerms terms =
          terms_of(load(own, part), load(mirror, part), broadcast(twiddles[bin]));
      hn::Store(strengths_of<magnitude>(terms.even + terms.odd), floats,
                bins[bin].of_frame + first + part);
      hn::Store(strengths_of<magnitude>(terms.even - terms.odd), floats,
                bins[points - bin].of_frame + first + part);
    }
  }
}

void transform_bundled(BundledFrames& frames, const FrameSource& source, Interval columns,
                       FrameValues* bins) {
  const Packing kind = frames.packing.kind;
  auto* values = reinterpret_cast<Bundle*>(frames.values.data());
  for (std::size_t first = 0; first < columns.count; first += bundle_size) {
    std::array<const float*, bundle_size> samples{};
    for (std::size_t i = 0; i < bundle_size; ++i) {
      samples[i] = first + i >= columns.count
                       ? samples[0]
                       : window_samples(source, kind, columns.first + first + i,
                                        &frames.samples[i * 2 * source.framing.window]);
    }
    load_frames(samples.data(), source.heights, kind, {values, frames.packing.points});
    frames.fft.forward(values);
    (source.framing.kept.is_magnitude ? store_bundled_bins<true>
                                      : store_bundled_bins<false>)(frames, values, bins, first);
  }
}

/// Puts one frame into a line, under the window.
void load_frame(const float* __restrict samples, Span<const float> heights, Packing kind,
                Span<Complex> line) {
  const float* __restrict window = heights.data();
  auto* __restrict out = reinterpret_cast<float*>(line.data());
  std::size_t count = heights.size();
  if (kind == Packing::real) {
    for (std::size_t i = 0; i < count; ++i) {
      out[2 * i] = samples[i] * window[i];
      out[2 * i + 1] = 0;
    }
    count *= 2;
  } else {
    const float gain = gain_of(kind);
    for (std::size_t i = 0; i < count; ++i) out[i] = samples[i] * (window[i] * gain);
  }
  std::fill(out + count, out + 2 * line.size(), 0.0F);
}

/// Stores each vector of a frame's bins as a row of a square, which `transpose_squares` then turns.
template <bool magnitude>
void store_single_bins(const SingleFrames& frames, Complex* spectrum, FrameValues* bins,
                       std::size_t frame) {
  const auto [kind, points, rows] = frames.packing;
  const WideBundle* twiddles = frames.twiddles.data();
  // A vector may run past the last point, and then goes on with the first.
  std::copy_n(spectrum, line_padding, spectrum + points);
  for (std::size_t row = 0; row < rows; row += vector_size) {
    Complexes z =
        load_interleaved(spectrum + (kind == Packing::complex ? bin_in_row(row, points) : row));
    if (kind == Packing::pairs) {
      const Complexes mirror = load_interleaved(spectrum + (points - row) - (vector_size - 1));
      const BinTerms terms =
          terms_of(z, {hn::Reverse(floats, mirror.re), hn::Reverse(floats, mirror.im)},
                   load(twiddles[row / wide_bundle_size], row % wide_bundle_size));
      z = terms.even + terms.odd;
    }
    hn::Store(strengths_of<magnitude>(z), floats,
              bins[row + frame % vector_size].of_frame + frame / vector_size * vector_size);
  }
}

void transpose_squares(Span<FrameValues> bins, std::size_t frames) {
  for (std::size_t bin = 0; bin < bins.size(); bin += vector_size) {
    FrameValues* square = bins.data() + bin;
    for (std::size_t first = 0; first < frames; first += vector_size) {
      Floats rows[vector_size];
      for (std::size_t i = 0; i < vector_size; ++i)
        rows[i] = hn::Load(floats, square[i].of_frame + first);
      transpose(rows);
      for (std::size_t i = 0; i < vector_size; ++i)
        hn::Store(rows[i], floats, square[i].of_frame + first);
    }
  }
}

void transform_singly(SingleFrames& frames, const FrameSource& source, Interval columns,
                      FrameValues* bins) {
  const auto [kind, points, rows] = frames.packing;
  Complex* line = frames.line.data() + line_padding;
  for (std::size_t i = 0; i < columns.count; ++i) {
    const float* samples = window_samples(source, kind, columns.first + i, frames.samples.data());
    load_frame(samples, source.heights, kind, {line, points});
    frames.fft->forward(line, frames.room.data());
    (source.framing.kept.is_magnitude ? store_single_bins<true>
                                      : store_single_bins<false>)(frames, line, bins, i);
  }
  transpose_squares({bins, rows}, columns.count);
}

void raise_magnitudes(float least, Span<FrameValues> bins) {
  // Beside a larger one, `least` is lost in rounding, and the square could overflow.
  const Floats large = hn::Set(floats, 1e18F);
  const Floats added = hn::Set(floats, least * least);
  for (FrameValues& bin : bins) {
    for (std::size_t i = 0; i < frames_at_once; i += vector_size) {
      const Floats own = hn::Load(floats, bin.of_frame + i);
      hn::Store(hn::IfThenElse(hn::Lt(own, large), hn::Sqrt(hn::MulAdd(own, own, added)), own),
                floats, bin.of_frame + i);
    }
  }
}

/// In halves, so that a band of very many bins keeps float32's precision.
void sum_band(const float* weights, const FrameValues* bins, std::size_t count,
              FrameValues& total) {
  if (count > 128) {
    const std::size_t half = count / 2;
    FrameValues upper{};
    sum_band(weights, bins, half, total);
    sum_band(weights + half, bins + half, count - half, upper);
    for (std::size_t i = 0; i < frames_at_once; ++i) total.of_frame[i] += upper.of_frame[i];
    return;
  }
  Floats sums[strength_vectors];
  for (Floats& sum : sums) sum = hn::Zero(floats);
  for (std::size_t bin = 0; bin < count; ++bin) {
    for (std::size_t i = 0; i < strength_vectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(floats, weights[bin]),
                           hn::Load(floats, bins[bin].of_frame + i * vector_size), sums[i]);
    }
  }
  for (std::size_t i = 0; i < strength_vectors; ++i) {
    hn::Store(sums[i], floats, total.of_frame + i * vector_size);
  }
}

void store_frames(const MelBands& mels, const FrameValues* bins, const TileView<float> out,
                  Interval columns) {
  FrameValues total{};
  for (std::size_t row = out.rows.first; row < out.rows.end(); ++row) {
    if (!mels.bands.empty()) {
      const Band& band = mels.bands[row];
      sum_band(mels.weights.data() + band.first_weight, bins + band.first_bin, band.count, total);
    }
    const float* from = (mels.bands.empty() ? bins[row] : total).of_frame;
    float* to = &out(row, columns.first);
    if (columns.count < frames_at_once) {
      // This becomes a masked store, where a loop up to the count would become a call.
      for (std::size_t i = 0; i < frames_at_once; ++i) {
        if (i < columns.count) to[i] = from[i];
      }
      continue;
    }
    for (std::size_t i = 0; i < frames_at_once; i += vector_size) {
      hn::StoreU(hn::Load(floats, from + i), floats, to + i);
    }
  }
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void BundledFrames::transform(const FrameSource& source, Interval columns, FrameValues* bins) {
  PLANEFLOW_SIMD_512(transform_bundled)(*this, source, columns, bins);
}

void SingleFrames::transform(const FrameSource& source, Interval columns, FrameValues* bins) {
  PLANEFLOW_SIMD_512(transform_singly)(*this, source, columns, bins);
}

void raise_magnitudes(float least, Span<FrameValues> bins) {
  PLANEFLOW_SIMD_512(raise_magnitudes)(least, bins);
}

void store_frames(const MelBands& mels, const FrameValues* bins, const TileView<float>& out,
                  Interval columns) {
  PLANEFLOW_SIMD_512(store_frames)(mels, bins, out, columns);
}

}  // namespace planeflow::detail
#endif
