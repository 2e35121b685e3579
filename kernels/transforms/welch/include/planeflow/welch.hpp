#pragma once

#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// Averaged spectra: a row for each frequency, and a column for each span of `average`. A column is
/// `scipy.signal.welch` of its span. Complex samples give both sides, with 0 Hz in the middle.
struct Welch {
  /// Each is periodic.
  enum class WindowKind { hann, hamming, blackman, rectangular };
  /// What each segment loses.
  enum class Detrend { constant, none };
  /// A density is in the samples' unit squared per Hz, and a spectrum in that unit squared.
  enum class Scaling { density, spectrum };

  /// SciPy's `nperseg`.
  Duration segment = 256;
  /// Empty: one column for the whole signal. A shorter last span counts if it holds a segment.
  std::optional<Duration> average{};
  /// What a segment shares with the next. Empty: half of it.
  std::optional<Duration> overlap{};
  WindowKind window_kind = WindowKind::hann;
  Detrend detrend = Detrend::constant;
  Scaling scaling = Scaling::density;
  /// In Hz. Without it, a density is per cycle per sample, as with SciPy's `fs=1`.
  std::optional<double> sample_rate{};

  static Declaration declaration();
};

}  // namespace planeflow
