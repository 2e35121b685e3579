#include "transforms/spectrogram/mel_bands.hpp"

#include <algorithm>
#include <cmath>

namespace planeflow::detail {
namespace {

using MelScale = Spectrogram::MelScale;

// Slaney's scale: 15 mels evenly up to 1 kHz, and from there 27 for each factor of 6.4.
constexpr double knee_hz = 1000;
constexpr double knee_mel = 15;
constexpr double mels_per_step = 27;
constexpr double step_factor = 6.4;
// HTK's and Kaldi's is log(1 + hz / 700), times a constant that changes no band.
constexpr double htk_knee_hz = 700;
/// A bin that is no higher in a triangle lies on its corner, but for rounding.
constexpr double corner_height = 1e-9;

double to_mel(double hz, MelScale scale) {
  if (scale != MelScale::slaney) return std::log1p(hz / htk_knee_hz);
  if (hz < knee_hz) return hz * knee_mel / knee_hz;
  return knee_mel + mels_per_step * std::log(hz / knee_hz) / std::log(step_factor);
}

double to_hz(double mel, MelScale scale) {
  if (scale != MelScale::slaney) return htk_knee_hz * std::expm1(mel);
  if (mel < knee_mel) return mel * knee_hz / knee_mel;
  return knee_hz * std::pow(step_factor, (mel - knee_mel) / mels_per_step);
}

/// A band, in Hz. It reaches to its neighbours' peaks.
struct Triangle {
  double left = 0;
  double peak = 0;
  double right = 0;

  [[nodiscard]] double height(double hz, MelScale scale) const {
    const auto along = [scale](double x) {
      return scale == MelScale::kaldi ? to_mel(x, scale) : x;
    };
    return std::min((along(hz) - along(left)) / (along(peak) - along(left)),
                    (along(right) - along(hz)) / (along(right) - along(peak)));
  }
};

}  // namespace

MelBands::MelBands(const Spectrogram& parameters) {
  if (!parameters.mels) return;
  const MelScale scale = parameters.mel_scale;
  const double rate = *parameters.sample_rate;
  const double bin_hz = rate / parameters.n_fft.amount;
  const std::size_t bins = whole_samples(parameters.n_fft) / 2 + 1;
  const double lowest = to_mel(parameters.fmin, scale);
  const double spacing = (to_mel(parameters.fmax.value_or(rate / 2), scale) - lowest) /
                         static_cast<double>(*parameters.mels + 1);
  const auto corner = [&](std::size_t index) {
    return to_hz(lowest + spacing * static_cast<double>(index), scale);
  };
  for (std::size_t mel = 0; mel < *parameters.mels; ++mel) {
    const Triangle triangle{corner(mel), corner(mel + 1), corner(mel + 2)};
    const double norm = parameters.mel_norm == Spectrogram::MelNorm::slaney
                            ? 2 / (triangle.right - triangle.left)
                            : 1;
    Band band{static_cast<std::uint32_t>(triangle.left / bin_hz) + 1, 0,
              static_cast<std::uint32_t>(weights.size())};
    double gain = 0;
    for (; band.first_bin + band.count < bins; ++band.count) {
      const double hz = (band.first_bin + band.count) * bin_hz;
      if (hz >= triangle.right) break;
      const double height = triangle.height(hz, scale);
      gain += weights.emplace_back(static_cast<float>(height > corner_height ? height * norm : 0));
    }
    bands.push_back(band);
    centres.push_back(triangle.peak);
    largest_gain = std::max(largest_gain, gain);
    if (gain == 0) ++empty;
  }
}

}  // namespace planeflow::detail
