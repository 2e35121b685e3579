#pragma once

// What a file format gives. A reader is one file, NAME.cpp, that defines `Format NAME_format()`,
// and one line in datasets/CMakeLists.txt.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/datasets.hpp>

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

/// One input file. Opening it finds its signals' lengths. It keeps no samples and no descriptor,
/// and any number of threads may read it at once.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The parts are of consecutive signals, and none is empty.
  virtual void read(std::span<const SignalPart> parts) const = 0;
  /// The same without rounding. Called only if `is_wide`.
  virtual void read_wide(std::span<const WidePart> /*parts*/) const {}
  /// The same times 32768. Called only if `is_int16`.
  virtual void read_int16(std::span<const Int16Part> /*parts*/) const {}
  /// "row 3", "line 5" or "channel 0"; empty if the file is one signal.
  [[nodiscard]] virtual std::string place(std::size_t signal) const = 0;
  /// In Hz, if the file states it.
  [[nodiscard]] virtual std::optional<double> sample_rate(std::size_t /*signal*/) const {
    return std::nullopt;
  }
  /// The skipped columns of each signal, or of none.
  [[nodiscard]] virtual std::vector<std::vector<std::string>> labels() const { return {}; }

  std::vector<std::size_t> lengths;
  /// Whether `skip_columns` means anything to it.
  bool has_columns = false;
  /// Whether float32 may lose some of a sample's digits, so that the reader has `read_wide` too.
  bool is_wide = false;
  /// Whether each sample is a 16-bit integer over 32768, so that the reader has `read_int16` too.
  bool is_int16 = false;
};

/// What a reader throws for a file that is not of its format at all, although the extension fits.
/// In a folder, such a file is passed over.
class UnrelatedFile : public Error {
 public:
  explicit UnrelatedFile(const std::string& cause) : Error(Kind::invalid_data, cause) {}
};

struct Format {
  /// In lower case, with the dot.
  std::vector<std::string> extensions;
  std::unique_ptr<Reader> (*open)(const std::filesystem::path&, const Inputs&) = nullptr;
  /// Extensions that lead here only if the file itself is named. "*" stands for all that no other
  /// format has.
  std::vector<std::string> named_extensions{};
};

/// `Format::open` for a reader with such a constructor.
template <class ReaderType>
std::unique_ptr<Reader> open_with(const std::filesystem::path& path, const Inputs& inputs) {
  return std::make_unique<ReaderType>(path, inputs);
}

/// The extensions of the files that are taken from a folder.
std::vector<std::string> input_extensions();
bool has_input_extension(const std::filesystem::path& path);

/// With the reader that the extension picks.
std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, const Inputs& inputs);

}  // namespace planeflow::datasets
