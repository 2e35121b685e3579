#pragma once

// The built-in steps, in the order in which a command line applies them.

#include <cstddef>
#include <optional>
#include <vector>

#include <planeflow/generate.hpp>

namespace planeflow {

// The four filters have zero phase, and extend a signal as `numpy.pad` does with `mode="reflect"`
// and `reflect_type="odd"`. None may reach further than 2^21 samples to either side.

/// `scipy.signal.iirnotch` at each frequency, forwards and backwards.
struct Notch {
  std::vector<double> hz{};
  /// A notch's frequency over its width.
  double quality = 30;

  static Declaration declaration();
};

/// `scipy.signal.butter` through `sosfiltfilt`.
struct Highpass {
  double hz = 0;
  std::size_t order = 4;

  static Declaration declaration();
};

/// `scipy.signal.butter` through `sosfiltfilt`.
struct Lowpass {
  double hz = 0;
  std::size_t order = 4;

  static Declaration declaration();
};

/// The convolution with these taps, centred as SciPy's `mode="same"`.
struct Fir {
  std::vector<double> taps{};

  static Declaration declaration();
};

/// Each sample minus the mean or the median of its recording's channels at that time. To `generate`
/// all signals are one recording's, unless a `Plan` says otherwise.
struct Reference {
  enum class Kind { mean, median };

  Kind kind = Kind::mean;

  static Declaration declaration();
};

/// Changes the sample rate, as librosa's `soxr_hq` does. The length is rounded up.
struct Resample {
  double hz = 0;

  static Declaration declaration();
};

/// Each sample loses this share of the one before it. The first stays as it is.
struct Preemphasis {
  double coefficient = 0.97;

  static Declaration declaration();
};

/// Cuts a longer signal to this length, and pads a shorter one with zeros.
struct FixLength {
  Duration length{};
  /// Whether a signal that loses samples gets a warning.
  bool warn_if_cut = false;
  /// Whether it is refused instead.
  bool refuse_longer = false;
  /// Whether a shorter signal is first repeated, as often as it fits whole.
  bool repeat = false;

  static Declaration declaration();
};

/// Cuts a signal into windows, each of which then is a signal of its own.
struct Window {
  Duration length{};
  /// From one window's start to the next. Empty: the length.
  std::optional<Duration> step{};
  /// Whether samples after the last whole window get one more, filled up with zeros.
  bool pad_last = false;
  /// From each event to its window's start. The time axis then has the event at 0.
  Duration offset{};
  /// The transform sees so much more on both sides, and the columns of that are dropped. Beyond the
  /// recording lies the transform's own edge.
  Duration context{};

  static Declaration declaration();
};

/// (x - mean) / standard deviation, of each signal or window, in double and before the samples are
/// rounded to float32. A constant gives zeros. It is the last step before the transform.
struct Standardize {
  /// Whether the mean goes before the signal is resampled or padded, where an offset would become a
  /// step at its ends.
  bool center_first = true;

  static Declaration declaration();
};

/// The plain mean of each run of columns that spans so much. It follows a spectrogram or a wavelet
/// transform directly, whose own plane is then never stored. The last run may be shorter.
struct Average {
  Duration span{};

  static Declaration declaration();
};

/// The mean of the powers or densities in each band. A bin covers half its spacing to either side,
/// and is shared in proportion.
struct Bands {
  enum class Kind {
    /// Three third octaves each, around 1 kHz.
    octave,
    /// Decidecades, with centres at 10^(n/10) Hz.
    third_octave,
    /// Hybrid: 1 Hz wide up to 434 Hz, and then a thousandth of a decade (Martin et al. 2021).
    millidecade,
  };

  Kind kind = Kind::third_octave;

  static Declaration declaration();
};

/// `librosa.power_to_db` of a plane of powers, or of the squares of one of magnitudes.
struct Decibels {
  /// As the `reference`: each plane's own maximum.
  static constexpr std::nullopt_t max = std::nullopt;

  /// The value that gives 0 dB, in the plane's own units.
  std::optional<double> reference = 1.0;
  /// Smaller values count as this. Empty: only the range bounds them, so that a signal's unit
  /// merely shifts its plane. Without a range it is librosa's: 1e-10 for a power and 1e-5 for a
  /// magnitude. A density has no floor, and 0 gives -380 dB.
  std::optional<double> floor{};
  /// No result is further than this below the plane's maximum. Empty: no limit. The default is 80,
  /// and no limit for a density.
  std::optional<double> range = automatic_number;

  static Declaration declaration();
};

/// The natural logarithm: `log(max(value + add, floor))`.
struct Log {
  double add = 0;
  /// Empty: the smallest normal float32, so that 0 gives -87.3. A plane that is not of powers or
  /// magnitudes may have negative values, and needs a floor.
  std::optional<double> floor{};

  static Declaration declaration();
};

/// Adds decibels. A plane that is not logarithmic is multiplied by as much.
struct Gain {
  /// One gain for all rows, or one for each of `hz`.
  RowValues db{};
  /// Rising frequencies, between which the gains are interpolated linearly, as by `numpy.interp`.
  std::optional<std::vector<double>> hz{};

  static Declaration declaration();
};

/// Cuts a plane to so many columns, or pads it with zeros. The columns that a padded signal has
/// beyond those of its own samples become zeros too.
struct FixColumns {
  std::size_t count = 0;
  /// Whether a plane that would lose columns is refused.
  bool refuse_longer = false;

  static Declaration declaration();
};

/// The first coefficients of an orthonormal DCT-II down each column, as `librosa.feature.mfcc` has
/// them of mels. A plane of powers or magnitudes is first turned into decibels, with a range of 80.
struct Mfcc {
  std::size_t count = 20;
  /// The floor of those decibels. Empty: librosa's, and a job is refused if none of its values is
  /// 40 dB above that.
  std::optional<double> floor{};

  static Declaration declaration();
};

/// (x - mean) / (standard deviation + epsilon), of a plane or of each row. A constant gives zeros.
/// Columns of padding do not count and become 0, and NaN does not count and stays.
struct Normalize {
  enum class Over { plane, rows };

  Over over = Over::plane;
  /// As NumPy's: the variance divides by the number of values less this.
  std::size_t ddof = 0;
  double epsilon = 0;

  static Declaration declaration();
};

/// Pillow's `resize` with `BILINEAR`, which averages when it shrinks.
struct Resize {
  std::size_t rows = 0;
  std::size_t columns = 0;

  static Declaration declaration();
};

/// Clips to a range, which `uint8` and a colour map then span, so that a level means the same in
/// every plane.
struct Range {
  double min = 0;
  double max = 0;

  static Declaration declaration();
};

/// Gives the plane three channels, red, green and blue, from 0 to 255. The map's 256 colours span
/// the `Range` before it, or else each plane's own minimum to maximum.
struct Colormap {
  enum class Name { viridis, magma, turbo, jet, gray };

  Name name = Name::viridis;

  static Declaration declaration();
};

}  // namespace planeflow
