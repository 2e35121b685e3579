#include "transforms/spectrogram/frames.hpp"

#include <fmt/format.h>

#include <numbers>
#include <vector>

#include "common/memo.hpp"

namespace planeflow::detail {

struct WindowHeights {
  std::vector<float> values;

  [[nodiscard]] std::size_t bytes() const { return values.size() * sizeof(float); }
};

namespace {

/// `phase` goes from 0 to 1 over the window.
double window_height(Spectrogram::WindowKind kind, double phase) {
  const double hann = std::pow(std::sin(std::numbers::pi * phase), 2);
  switch (kind) {
    case Spectrogram::WindowKind::hamming:
      return 0.08 + 0.92 * hann;
    case Spectrogram::WindowKind::blackman:
      return hann * (0.36 + 0.64 * hann);
    case Spectrogram::WindowKind::rectangular:
      return 1;
    case Spectrogram::WindowKind::povey:
      return std::pow(hann, 0.85);
    case Spectrogram::WindowKind::hann:
      break;
  }
  return hann;
}

}  // namespace

Framing::Framing(const Spectrogram& parameters)
    : size(whole_samples(parameters.n_fft)),
      window(whole_samples(parameters.win_length.value_or(size))),
      hop(whole_samples(parameters.hop)),
      edge(parameters.edge),
      kept{parameters.power == 1, static_cast<float>(std::sqrt(parameters.power_add))},
      keeps_phase(parameters.coefficients.has_value()),
      remove_dc(parameters.remove_dc),
      preemphasis(parameters.preemphasis) {
  if (parameters.framing == Spectrogram::Framing::kaldi) {
    shortest = window;
    return;
  }
  // librosa puts a short window in the middle of its frame.
  first_start = lead = (size - window) / 2;
  if (parameters.framing == Spectrogram::Framing::uncentered) {
    shortest = size;
    return;
  }
  const std::size_t padding =
      parameters.framing == Spectrogram::Framing::hifigan ? (size - hop) / 2 : size / 2;
  const bool drops_last = parameters.framing == Spectrogram::Framing::whisper ||
                          parameters.framing == Spectrogram::Framing::nemo;
  first_start -= padding;
  shortest = size - 2 * padding + (drops_last ? hop : 0);
}

FrameTables::FrameTables(const Spectrogram& parameters) : framing(parameters), mels(parameters) {
  const bool symmetric = parameters.framing == Spectrogram::Framing::kaldi ||
                         parameters.framing == Spectrogram::Framing::nemo;
  // A job builds its chain several times, and a long window takes milliseconds.
  static Memo<WindowHeights> memo;
  const Spectrogram::WindowKind kind = parameters.window_kind;
  heights =
      memo.get(fmt::format("{} {} {}", framing.window, symmetric, static_cast<int>(kind)), [&] {
        const auto period = static_cast<double>(framing.window - (symmetric ? 1 : 0));
        WindowHeights made;
        for (std::size_t i = 0; i < framing.window; ++i)
          made.values.push_back(
              static_cast<float>(window_height(kind, static_cast<double>(i) / period)));
        return made;
      });
  window = heights->values;
  key =
      fmt::format("{} {} {} {} {} {} {} {} {} {}", framing.size, framing.window, symmetric,
                  static_cast<int>(parameters.window_kind), mels.bands.size(),
                  parameters.sample_rate.value_or(1), parameters.fmin, parameters.fmax.value_or(0),
                  static_cast<int>(parameters.mel_scale), static_cast<int>(parameters.mel_norm));
}

}  // namespace planeflow::detail
