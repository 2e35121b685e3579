#pragma once

#include <cstddef>
#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// `abs(librosa.stft(x, n_fft=n_fft, hop_length=hop)) ** power`: a row for each frequency and a
/// column for each frame, with a periodic Hann window, centred and padded with zeros.
struct Spectrogram {
  std::size_t n_fft = 2048;
  std::size_t hop = 512;
  /// 1 for the magnitude, 2 for the power.
  std::size_t power = 2;
  /// If given, the rows are so many mel bands, as `librosa.feature.melspectrogram` has them.
  std::optional<std::size_t> mels{};
  /// In Hz. Only `mels` needs it.
  std::optional<double> sample_rate{};
  /// Decibels, as `librosa.power_to_db` gives them. Needs a `power` of 2.
  bool db = false;

  [[nodiscard]] Shape shape(std::size_t length) const;
  static Declaration declaration();
  /// Adds the step that `db` stands for.
  [[nodiscard]] Chain with_steps(const Chain& chain) const;
};

}  // namespace planeflow
