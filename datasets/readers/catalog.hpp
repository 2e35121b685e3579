#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "readers/discover.hpp"

namespace planeflow::datasets {

/// All signals of some inputs, numbered file by file.
class Catalog {
 public:
  struct Entry {
    std::uint32_t file;
    /// Its row or channel there.
    std::uint32_t row;
  };

  /// Opens the files in parallel. Throws about the first that is bad. `written` is for
  /// `find_inputs`.
  Catalog(Inputs inputs, const Config& config, const std::vector<std::filesystem::path>& written);

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  [[nodiscard]] const std::vector<Entry>& signals() const { return signals_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& passed_over() const {
    return passed_over_;
  }

  [[nodiscard]] const InputFile& file_of(std::size_t signal) const {
    return files_[signals_[signal].file];
  }
  [[nodiscard]] std::size_t length(std::size_t signal) const {
    return file_of(signal).reader->lengths[signals_[signal].row];
  }
  [[nodiscard]] Lengths lengths() const;
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const {
    return file_of(signal).reader->sample_rate(signals_[signal].row);
  }
  /// As `SignalInfo::name`.
  [[nodiscard]] std::string name(std::size_t signal) const;
  /// For a message: "speech.npy, row 3".
  [[nodiscard]] std::string describe(std::size_t signal) const;

 private:
  Inputs inputs_;
  std::vector<std::filesystem::path> passed_over_;
  std::vector<InputFile> files_;
  std::vector<Entry> signals_;
};

/// The samples of all signals, decoded when they are read. They are float64 if float32 could lose
/// digits of any, since a chain may remove an offset before it rounds them. They are int16 if all
/// files have that, which halves what crosses the link.
std::shared_ptr<Source> exact_source_of(std::shared_ptr<const Catalog> catalog);

}  // namespace planeflow::datasets
