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

/// What a catalog is made for.
struct CatalogUse {
  /// For `find_inputs`.
  std::vector<std::filesystem::path> written{};
  /// If there is one, its sample rate corrects a measured one, and `skip_bad` also leaves out the
  /// files that do not suit it.
  std::optional<Chain> chain{};
  /// Nothing is refused. Bad files count as skipped, and one that lacks a flag is read with the
  /// likeliest, which its warning names.
  bool inspects = false;
};

/// All signals of some inputs, numbered file by file.
class Catalog {
 public:
  struct Entry {
    std::uint32_t file;
    /// Its row or channel there.
    std::uint32_t row;
  };

  /// Opens the files in parallel. Throws about the first that is bad.
  Catalog(Inputs inputs, const Config& config, const CatalogUse& use = {});

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  [[nodiscard]] const std::vector<Entry>& signals() const { return signals_; }
  [[nodiscard]] const std::vector<LeftOut>& passed_over() const { return passed_over_; }
  [[nodiscard]] std::vector<std::filesystem::path> passed_over_paths() const;
  [[nodiscard]] const std::vector<LeftOut>& skipped() const { return skipped_; }
  /// About the inputs as a whole. Each reader has its own too.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] std::vector<std::string> all_warnings() const;

  [[nodiscard]] const InputFile& file_of(std::size_t signal) const {
    return files_[signals_[signal].file];
  }
  [[nodiscard]] std::size_t length(std::size_t signal) const {
    return file_of(signal).reader->lengths[signals_[signal].row];
  }
  [[nodiscard]] Lengths lengths() const;
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const {
    return rate_of(*file_of(signal).reader, signals_[signal].row);
  }
  [[nodiscard]] bool is_complex(std::size_t signal) const {
    return file_of(signal).reader->is_complex(signals_[signal].row);
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const {
    return file_of(signal).reader->metadata(signals_[signal].row);
  }
  /// As `SignalInfo::channel` and `SignalInfo::name`.
  [[nodiscard]] std::string channel_name(std::size_t signal) const {
    return file_of(signal).reader->name(signals_[signal].row);
  }
  [[nodiscard]] std::string name(std::size_t signal) const;
  /// For a message: "speech.npy, row 3".
  [[nodiscard]] std::string describe(std::size_t signal) const {
    return file_of(signal).describe(signals_[signal].row);
  }

 private:
  [[nodiscard]] std::optional<double> rate_of(const Reader& reader, std::size_t row) const;
  void open(InputFile& file, const CatalogUse& use) const;
  void require_suited(const InputFile& file, const Chain& chain) const;
  void open_in_parallel(std::vector<InputFile>& files, const CatalogUse& use,
                        std::size_t threads) const;
  /// Adds the file to one of the lists.
  void take(InputFile& file, const CatalogUse& use, bool has_others);
  void require_signals() const;

  Inputs inputs_;
  std::optional<double> given_rate_;
  std::vector<LeftOut> passed_over_;
  std::vector<LeftOut> skipped_;
  std::vector<std::string> warnings_;
  std::vector<InputFile> files_;
  std::vector<Entry> signals_;
};

/// The samples of all signals, decoded when they are read. They are float64 if float32 could lose
/// digits of any, since a chain may remove an offset before it rounds them. They are int16 if all
/// files have that, which halves what crosses the link.
std::shared_ptr<Source> exact_source_of(std::shared_ptr<const Catalog> catalog);

}  // namespace planeflow::datasets
