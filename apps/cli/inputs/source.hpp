#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace planeflow::cli {

constexpr std::size_t most_signals = 100'000'000;
constexpr std::size_t longest_signal = std::size_t{1} << 32U;

struct InputOptions {
  /// Every signal is cut, or padded with zeros, to this.
  std::optional<std::size_t> length;
  bool mono = false;
  std::size_t skip_columns = 0;
  bool trim_nan = false;
};

/// Some samples of one of a file's signals.
struct Stretch {
  std::size_t signal = 0;
  std::size_t first = 0;
  std::span<float> to;
};

/// One input file. Opening it finds its signals' lengths. It keeps no samples and no descriptor,
/// and any number of threads may read it at once.
class Source {
 public:
  virtual ~Source() = default;

  /// The stretches are of consecutive signals.
  virtual void read(std::span<const Stretch> stretches) const = 0;
  /// "row 3", "line 5" or "channel 0"; empty if the file is one signal.
  [[nodiscard]] virtual std::string place(std::size_t signal) const = 0;
  /// The skipped columns of each signal, or of none.
  [[nodiscard]] virtual std::vector<std::vector<std::string>> labels() const { return {}; }

  std::vector<std::size_t> lengths;
  std::optional<double> sample_rate;
  /// Whether `skip_columns` means anything to it.
  bool has_columns = false;
};

std::unique_ptr<Source> open_array(const std::filesystem::path& path, const InputOptions& options);
std::unique_ptr<Source> open_audio(const std::filesystem::path& path, const InputOptions& options);
/// Throws `NotATable` for a file that does not look like one.
std::unique_ptr<Source> open_table(const std::filesystem::path& path, const InputOptions& options);

}  // namespace planeflow::cli
