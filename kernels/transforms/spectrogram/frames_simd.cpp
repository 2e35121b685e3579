#include "transforms/spectrogram/frames_simd.hpp"

#include <algorithm>

#define HWY_TARGET_INCLUDE "transforms/spectrogram/frames_simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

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
  for (std::size_t i = 1; i < count; ++i) {
    out[i] = static_cast<float>(samples[i] - mean - framing.preemphasis * (samples[i - 1] - mean));
  }
}

/// Halves the samples too, which saves halving each bin.
void load_frames(const std::array<const float*, octet_size>& frames, Span<const float> window,
                 Span<Octet> out) {
  const auto row = [&](std::size_t sample) {
    return sample % 2 == 0 ? out[sample / 2].re : out[sample / 2].im;
  };
  const std::size_t whole = window.size() / octet_size * octet_size;
  for (std::size_t part = 0; part < octet_size; part += vector_size) {
    const float* from[vector_size];
    std::copy_n(&frames[part], vector_size, from);
    for (std::size_t pair = 0; pair < whole / 2; pair += octet_size / 2) {
      for (std::size_t offset = 0; offset < octet_size; offset += vector_size) {
        const std::size_t sample = 2 * pair + offset;
        const Floats heights = hn::Mul(hn::LoadU(floats, &window[sample]), hn::Set(floats, 0.5F));
        Floats rows[vector_size];
        for (std::size_t i = 0; i < vector_size; ++i) {
          rows[i] = hn::Mul(hn::LoadU(floats, from[i] + sample), heights);
        }
        transpose(rows);
        for (std::size_t i = 0; i < vector_size; ++i) {
          Octet& octet = out[pair + (offset + i) / 2];
          hn::Store(rows[i], floats, ((offset + i) % 2 == 0 ? octet.re : octet.im) + part);
        }
      }
    }
  }
  std::fill(out.begin() + whole / 2, out.end(), Octet{});
  for (std::size_t sample = whole; sample < window.size(); ++sample) {
    for (std::size_t i = 0; i < octet_size; ++i) {
      row(sample)[i] = frames[i][sample] * (window[sample] * 0.5F);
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

/// A bin and its mirror image give the spectra of the even and of the odd samples.
template <bool magnitude>
void store_bins(const FrameFft& fft, const Octet* spectrum, FrameValues* bins, std::size_t first) {
  const std::size_t half = fft.half.size();
  const std::size_t* places = fft.half.places().data();
  const Complex* twiddles = fft.twiddles.data();
  for (std::size_t bin = 0; bin <= half / 2; ++bin) {
    const Octet& own = spectrum[places[bin]];
    const Octet& mirror = spectrum[places[bin == 0 ? 0 : half - bin]];
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      const Complexes a = load(own, part);
      const Complexes b = load(mirror, part);
      const Complexes even{hn::Add(a.re, b.re), hn::Sub(a.im, b.im)};
      const Complexes odd =
          Complexes{hn::Add(a.im, b.im), hn::Sub(b.re, a.re)} * broadcast(twiddles[bin]);
      hn::Store(strengths_of<magnitude>(even + odd), floats, bins[bin].of_frame + first + part);
      hn::Store(strengths_of<magnitude>(even - odd), floats,
                bins[half - bin].of_frame + first + part);
    }
  }
}

void transform_frames(const FrameTables& tables, const FrameFft& fft,
                      const std::array<const float*, octet_size>& frames, Octet* room,
                      FrameValues* bins, std::size_t first) {
  load_frames(frames, {tables.window.data(), tables.window.size()}, {room, fft.half.size()});
  fft.half.forward(room);
  (tables.framing.magnitude ? store_bins<true> : store_bins<false>)(fft, room, bins, first);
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
      std::copy_n(from, columns.count, to);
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

const float* window_samples(const Framing& framing, const Samples& samples, std::size_t frame,
                            float* room) {
  const std::size_t start = framing.start(frame);
  const float* run = held_run(samples, start, framing.window);
  if (run == nullptr) {
    for (std::size_t i = 0; i < framing.window; ++i) {
      room[i] = extended(samples, start + i, framing.edge);
    }
    run = room;
  }
  if (!framing.filters()) return run;
  PLANEFLOW_SIMD(filter_window)(framing, run, room + framing.window);
  return room + framing.window;
}

void transform_frames(const FrameTables& tables, const FrameFft& fft,
                      const std::array<const float*, octet_size>& frames, Octet* room,
                      FrameValues* bins, std::size_t first) {
  PLANEFLOW_SIMD(transform_frames)(tables, fft, frames, room, bins, first);
}

void store_frames(const MelBands& mels, const FrameValues* bins, const TileView<float>& out,
                  Interval columns) {
  PLANEFLOW_SIMD(store_frames)(mels, bins, out, columns);
}

}  // namespace planeflow::detail
#endif
