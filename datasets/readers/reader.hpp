#pragma once

// What a file format gives. A reader is one file, NAME.cpp, that defines `Format NAME_format()`,
// and one line in datasets/CMakeLists.txt.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/datasets.hpp>
#include <planeflow/detail/storage.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

constexpr std::size_t most_signals = 100'000'000;
constexpr std::size_t longest_signal = std::size_t{1} << 32U;

/// Some samples of one of a file's signals.
template <class Sample>
struct PartOf {
  std::size_t signal = 0;
  std::size_t first = 0;
  std::span<Sample> to;
};
using SignalPart = PartOf<float>;
using WidePart = PartOf<double>;
using Int16Part = PartOf<std::int16_t>;
using ComplexPart = PartOf<std::complex<float>>;

/// A note on a moment of a recording.
struct Annotation {
  /// On the clock of `Metadata::start_seconds`.
  double seconds = 0;
  std::optional<double> duration{};
  std::string text{};
};

/// One input file. Opening it finds its signals' lengths. It keeps no samples and no descriptor,
/// and any number of threads may read it at once.
///
/// Of `Inputs`, a reader heeds `variables` and `raw`, and leaves `time_axis` to an `ArrayLayout`.
/// It gives every channel, and whole rows. The catalog then picks the channels, takes their mean,
/// splits off labels, trims NaN and fills gaps, as the flags below allow.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The parts' signals ascend, perhaps with some left out between them, and no part is empty. They
  /// come together so that a file of interleaved channels is decoded once.
  virtual void read(std::span<const SignalPart> parts) const = 0;
  /// The same without rounding. Called only if `is_wide`.
  virtual void read_wide(std::span<const WidePart> /*parts*/) const {}
  /// The same times 32768. Called only if `is_int16`.
  virtual void read_int16(std::span<const Int16Part> /*parts*/) const {}
  /// The only one that is called for a signal that `is_complex`, and never called for another.
  virtual void read_complex(std::span<const ComplexPart> /*parts*/) const {}
  /// Where the file has the signal as plain numbers or as FLAC, if those give just what is read.
  /// With `companions`, that is the last of those.
  [[nodiscard]] virtual std::optional<detail::StoredSignal> stored(std::size_t /*signal*/) const {
    return std::nullopt;
  }

  /// For a message: "row 3", "line 5", "channel 0" or "eeg, trial 2, channel 0". It is empty if the
  /// file is one signal.
  [[nodiscard]] virtual std::string place(std::size_t signal) const = 0;
  /// What the file calls its channel, column or variable, such as "C3" or "bearing.gs", or empty.
  [[nodiscard]] virtual std::string name(std::size_t /*signal*/) const { return {}; }
  /// The number by which `Inputs::channels` picks it. It rises within each recording, trial and
  /// variable, and starts again with the next. A blank channel leaves its number out.
  [[nodiscard]] virtual std::size_t channel(std::size_t signal) const { return signal; }
  /// In Hz, if the file states it.
  [[nodiscard]] virtual std::optional<double> sample_rate(std::size_t /*signal*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual bool is_complex(std::size_t /*signal*/) const { return false; }
  /// A file with several recordings lists all signals of the first, and then those of the next.
  [[nodiscard]] virtual Metadata metadata(std::size_t /*signal*/) const { return {}; }
  /// The stored type, if the samples are integers for which the file states no scale and no unit,
  /// as in a .npy file. They are read as their values. A chain may take them as PCM.
  [[nodiscard]] virtual std::optional<DType> unscaled_integers(std::size_t /*signal*/) const {
    return std::nullopt;
  }
  /// Read from the file at each call. They can serve as events.
  [[nodiscard]] virtual std::vector<Annotation> annotations() const { return {}; }
  /// The columns of labels of each signal, or of none. Only if `has_columns`.
  [[nodiscard]] virtual std::vector<std::vector<std::string>> labels() const { return {}; }

  /// In samples, of which a complex one counts once. It is empty if the file has only annotations.
  std::vector<std::size_t> lengths;
  /// What the file holds besides its signals, for `inspect`: "bearing.sr (1 x 1)".
  std::vector<std::string> passed_over;
  /// What the user should know of this file, a sentence each, which names the file.
  std::vector<std::string> warnings;
  /// Other files that it reads from the same `FileSystem`, such as the samples beside metadata.
  /// They are guarded and recorded as the file itself is, and a folder does not count them as
  /// passed over.
  std::vector<std::filesystem::path> companions;

  /// Whether the signals are rows of arrays with two axes, in which some columns may be labels.
  bool has_rows = false;
  /// Whether it has split off the columns of labels and trimmed NaN itself, as a table does.
  bool has_columns = false;
  /// Whether the signals were recorded side by side, so that `Inputs::mono` takes their mean.
  /// The catalog takes that mean, and gives a reader `mono` off.
  bool has_channels = false;
  /// Whether NaN may stand for padding or a missing value, as in an array of floats.
  bool may_have_nan = false;
  /// Whether time runs down the columns of a table or an array, rather than along its last axis.
  bool is_transposed = false;
  /// Whether the rate was worked out from time stamps, so that a given one near it may stand.
  bool has_measured_rate = false;
  /// Whether float32 may lose some of a sample's digits, so that the reader has `read_wide` too.
  bool is_wide = false;
  /// Whether the format stores PCM, as audio does, so that full scale is -1 to 1.
  bool is_pcm = false;
  /// Whether each sample is a 16-bit integer over 32768, so that the reader has `read_int16` too.
  bool is_int16 = false;
};

/// What a reader throws for a file that is not of its format at all, although the extension fits.
/// In a folder, such a file is passed over.
class UnrelatedFile : public Error {
 public:
  explicit UnrelatedFile(const std::string& cause) : Error(Kind::invalid_data, cause) {}
};

/// What a reader throws for a sound file that can be read in several ways.
class NeedsFlag : public Error {
 public:
  explicit NeedsFlag(const std::string& cause) : Error(Kind::invalid_data, cause) {}
};

class NeedsVariable : public NeedsFlag {
 public:
  using NeedsFlag::NeedsFlag;
};

class NeedsTimeAxis : public NeedsFlag {
 public:
  NeedsTimeAxis(const std::string& cause, int likely_axis)
      : NeedsFlag(cause), likely(likely_axis) {}

  int likely;
};

struct Format {
  /// In lower case, with the dot.
  std::vector<std::string> extensions;
  std::unique_ptr<Reader> (*open)(const Location&, const Inputs&) = nullptr;
  /// Extensions that lead here only if the file itself is named. "*" stands for all that no other
  /// format has.
  std::vector<std::string> named_extensions{};
};

/// `Format::open` for a reader with such a constructor.
template <class ReaderType>
std::unique_ptr<Reader> open_with(const Location& path, const Inputs& inputs) {
  return std::make_unique<ReaderType>(path, inputs);
}

/// The extensions of the files that are taken from a folder. `Inputs::raw` has others.
std::vector<std::string> input_extensions(const Inputs& inputs);
bool has_input_extension(const std::filesystem::path& path, const Inputs& inputs);

/// For a file of text under another format's extension.
std::unique_ptr<Reader> open_table(const Location& path, const Inputs& inputs);

/// With the reader that the extension or `Inputs::raw` picks.
std::unique_ptr<Reader> open_reader(const Location& path, const Inputs& inputs);

}  // namespace planeflow::datasets
