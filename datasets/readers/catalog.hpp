#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "label_table.hpp"
#include "notices.hpp"
#include "readers/discover.hpp"

namespace planeflow::datasets {

class StartTimes;
class Timeline;

/// What a catalog is made for.
struct CatalogUse {
  /// For `find_inputs`.
  std::vector<std::filesystem::path> written{};
  /// If there is one, `skip_bad` also leaves out the files that do not suit it.
  std::optional<Chain> chain{};
  /// Nothing is refused. Bad files count as skipped, and one that lacks a flag is read with the
  /// likeliest, which its warning names. The files are not joined into a timeline.
  bool inspects = false;
};

/// All signals of some inputs, numbered file by file. Those of a timeline are its channels. Their
/// entries are those of its first recording, but their lengths and starts are the timeline's.
class Catalog {
 public:
  struct Entry {
    std::uint32_t file;
    /// Its row or channel there.
    std::uint32_t row;
  };

  /// Opens the files in parallel. Throws about the first that is bad.
  Catalog(Inputs inputs, const Config& config, const CatalogUse& use = {});

  /// A copy in which the files with these numbers count as skipped, for these causes. Throws if no
  /// file is left.
  [[nodiscard]] Catalog without(const std::map<std::size_t, std::string>& bad) const;

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  /// Null without `Inputs::labels`.
  [[nodiscard]] const LabelTable* label_table() const { return label_table_.get(); }
  /// Null unless the inputs ask for one.
  [[nodiscard]] const std::shared_ptr<const Timeline>& timeline() const { return timeline_; }
  [[nodiscard]] const std::vector<Entry>& signals() const { return signals_; }
  [[nodiscard]] const std::vector<LeftOut>& passed_over() const { return passed_over_; }
  [[nodiscard]] std::vector<std::filesystem::path> passed_over_paths() const;
  [[nodiscard]] const std::vector<LeftOut>& skipped() const { return skipped_; }
  /// About the inputs as a whole. Each reader has its own too.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] std::vector<Notice> all_warnings() const;

  [[nodiscard]] const InputFile& file_of(std::size_t signal) const {
    return files_[signals_[signal].file];
  }
  [[nodiscard]] std::size_t length(std::size_t signal) const {
    return timeline_ ? timeline_length_ : file_of(signal).reader->lengths[signals_[signal].row];
  }
  /// The numbers of all signals.
  [[nodiscard]] std::vector<std::size_t> all_signals() const;
  [[nodiscard]] Lengths lengths(std::span<const std::size_t> chosen) const;
  [[nodiscard]] Lengths lengths() const { return lengths(all_signals()); }
  /// As `Signals::channels`.
  [[nodiscard]] std::vector<std::size_t> channels() const;
  /// As the file states it, or as it was measured. rules.hpp has the rate that a chain goes by.
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const {
    return file_of(signal).reader->sample_rate(signals_[signal].row);
  }
  [[nodiscard]] bool is_complex(std::size_t signal) const {
    return file_of(signal).reader->is_complex(signals_[signal].row);
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const;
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
  void open(InputFile& file, const CatalogUse& use) const;
  void open_in_parallel(std::vector<InputFile>& files, const CatalogUse& use,
                        std::size_t threads) const;
  /// Adds the file to one of the lists.
  void take(InputFile& file, const CatalogUse& use, bool has_others);
  void require_signals() const;
  void join_files(const Chain& chain);

  Inputs inputs_;
  std::shared_ptr<const LabelTable> label_table_;
  /// Both are null without a timeline.
  std::shared_ptr<const StartTimes> start_times_;
  std::shared_ptr<const Timeline> timeline_;
  std::size_t timeline_length_ = 0;
  std::vector<LeftOut> passed_over_;
  std::vector<LeftOut> skipped_;
  std::vector<std::string> warnings_;
  std::vector<InputFile> files_;
  std::vector<Entry> signals_;
};

/// The catalog's signals of a file, from the first to before the second.
std::pair<std::size_t, std::size_t> signals_of(const Catalog& catalog, std::size_t file);

}  // namespace planeflow::datasets
