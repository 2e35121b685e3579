#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <planeflow/coefficients.hpp>
#include <planeflow/generate.hpp>

namespace planeflow {

/// The short-time spectrum: a row for each frequency and a column for each frame. With the
/// defaults it is `abs(librosa.stft(x, n_fft=n_fft, hop_length=hop)) ** power`. Complex
/// samples give all `n_fft` rows, with 0 Hz in the middle.
struct Spectrogram {
  /// Each is periodic, except under `Framing::kaldi` and `Framing::nemo`. `povey` is `hann` to the
  /// power of 0.85.
  enum class WindowKind { hann, hamming, blackman, rectangular, povey };
  enum class Framing {
    /// Frame `i` has its middle at the sample `i * hop`: librosa's `center=True`.
    centered,
    /// It starts there, and all its `n_fft` samples lie in the signal: `center=False`.
    uncentered,
    /// As `centered`, without the last frame.
    whisper,
    /// The window starts there, lies in the signal, and is symmetric.
    kaldi,
    /// As `whisper`, with a symmetric window.
    nemo,
    /// As `uncentered`, once the signal has been padded by `(n_fft - hop) / 2` at either end.
    hifigan,
  };
  /// `kaldi` has the corners of `htk`, with slopes that are straight in mels rather than in Hz.
  enum class MelScale { slaney, htk, kaldi };
  /// Each band has an area of 1, or a height of 1.
  enum class MelNorm { slaney, none };

  Duration n_fft = 2048;
  Duration hop = 512;
  /// 1 for the magnitude, 2 for the power.
  std::size_t power = 2;
  /// If given, the rows are so many mel bands, as `librosa.feature.melspectrogram` has them.
  std::optional<std::size_t> mels{};
  /// In Hz. Only `mels` and lengths in seconds need it.
  std::optional<double> sample_rate{};
  /// Decibels, as `librosa.power_to_db` gives them. Needs a `power` of 2.
  bool db = false;

  WindowKind window_kind = WindowKind::hann;
  /// The samples under the window, which zeros fill up to `n_fft`. Empty: `n_fft`.
  std::optional<Duration> win_length{};
  Framing framing = Framing::centered;
  /// How the signal goes on beyond its ends. Any but `Edge::wrap`.
  Edge edge = Edge::zeros;
  /// Whether each window's samples lose their mean.
  bool remove_dc = false;
  /// Then each loses this share of the one before it, and a window's first one of itself.
  double preemphasis = 0;
  /// In Hz, where the mel bands start and end. Empty: half the rate.
  double fmin = 0;
  std::optional<double> fmax{};
  MelScale mel_scale = MelScale::slaney;
  MelNorm mel_norm = MelNorm::slaney;
  /// In place of `power`. `Coefficients::complex` gives `librosa.stft` itself.
  std::optional<Coefficients> coefficients{};
  /// Each magnitude is the root of its power plus this, before any mel bands.
  double power_add = 0;

  /// The chain that gives the features of `whisper`, `whisper-v3`, `torchaudio`, `kaldi`, `ast`,
  /// `clap`, `parakeet` or `hifigan`. It still needs the signals' rate. The overrides are the
  /// options of chain_options.hpp: `preset("kaldi", {{"mels", "40"}, {"sample_rate", 44100.0}})`.
  static Chain preset(std::string_view name, const Values& overrides = {});

  static Declaration declaration();
  /// Adds the step that `db` stands for.
  [[nodiscard]] Chain with_steps(const Chain& chain) const;
};

/// A step that gives `factor * value + offset`, clipped to float32's range. After `Decibels`, it
/// gives the logarithm that a model expects.
struct Rescale {
  double factor = 1;
  double offset = 0;

  static Declaration declaration();
};

}  // namespace planeflow
