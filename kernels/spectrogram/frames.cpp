#include "spectrogram/frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

namespace planeflow::detail {
namespace {

// Slaney's scale: 15 mels evenly up to 1 kHz, and from there 27 for each factor of 6.4.
constexpr double knee_hz = 1000;
constexpr double knee_mel = 15;
constexpr double mels_per_step = 27;
constexpr double step_factor = 6.4;

double to_mel(double hz) {
  if (hz < knee_hz) return hz * knee_mel / knee_hz;
  return knee_mel + mels_per_step * std::log(hz / knee_hz) / std::log(step_factor);
}

double to_hz(double mel) {
  if (mel < knee_mel) return mel * knee_hz / knee_mel;
  return knee_hz * std::pow(step_factor, (mel - knee_mel) / mels_per_step);
}

}  // namespace

FrameTables::FrameTables(const Spectrogram& parameters)
    : framing{parameters.n_fft, parameters.hop, parameters.power == 1} {
  const auto size = static_cast<double>(framing.size);
  for (std::size_t i = 0; i < framing.size; ++i) {
    window.push_back(static_cast<float>(
        std::pow(std::sin(std::numbers::pi * static_cast<double>(i) / size), 2)));
  }
  const std::size_t mels = parameters.mels.value_or(0);
  const double rate = parameters.sample_rate.value_or(1);
  key = fmt::format("{} {} {}", framing.size, mels, rate);

  // Each band is a triangle of unit area that reaches to its neighbours' peaks.
  const auto corner = [&](std::size_t index) {
    return to_hz(to_mel(rate / 2) * static_cast<double>(index) / static_cast<double>(mels + 1));
  };
  for (std::size_t mel = 0; mel < mels; ++mel) {
    const double left = corner(mel);
    const double peak = corner(mel + 1);
    const double right = corner(mel + 2);
    Band band{static_cast<std::uint32_t>(left / rate * size) + 1, 0,
              static_cast<std::uint32_t>(weights.size())};
    double gain = 0;
    for (; band.first_bin + band.count < framing.bins(); ++band.count) {
      const double hz = (band.first_bin + band.count) * rate / size;
      if (hz >= right) break;
      const double height = std::min((hz - left) / (peak - left), (right - hz) / (right - peak));
      gain += weights.emplace_back(static_cast<float>(std::max(height, 0.0) * 2 / (right - left)));
    }
    bands.push_back(band);
    centres.push_back(peak);
    largest_gain = std::max(largest_gain, gain);
  }
}

}  // namespace planeflow::detail
