#pragma once

// The recordings of many files, each at its place on one clock.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "readers/catalog.hpp"
#include "readers/date_time.hpp"

namespace planeflow::datasets {

/// Positions count samples from 1970, in UTC.
class Timeline {
 public:
  struct Recording {
    /// The first of its channels, among the signals of `files()`.
    std::size_t signal = 0;
    DateTime start{};
    /// Without the samples that the next recording overlaps.
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  /// Recordings that follow one another without a gap.
  struct Stretch {
    Interval recordings{};
    std::int64_t first = 0;
    std::int64_t end = 0;

    [[nodiscard]] std::size_t length() const { return static_cast<std::size_t>(end - first); }
  };

  /// `files` has each file's own signals. The rate of `chain` stands for one that is absent or
  /// measured. Throws, naming the files, if they overlap or differ in kind.
  Timeline(std::shared_ptr<const Catalog> files, const Chain& chain);

  [[nodiscard]] const std::shared_ptr<const Catalog>& files() const { return files_; }
  [[nodiscard]] std::size_t channels() const { return channels_; }
  /// Without one, the recordings have no positions, and there are no stretches.
  [[nodiscard]] std::optional<double> rate() const { return rate_; }
  /// Both are in the order of time.
  [[nodiscard]] const std::vector<Recording>& recordings() const { return recordings_; }
  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  /// From the first sample to the last. Without a rate, it is that of the recordings alone.
  [[nodiscard]] std::size_t length() const { return length_; }

  [[nodiscard]] DateTime time_of(std::int64_t position) const;
  /// The one that holds this position, or else the next, or else the last.
  [[nodiscard]] const Recording& recording_at(std::int64_t position) const;
  [[nodiscard]] const InputFile& file_of(const Recording& recording) const {
    return files_->file_of(recording.signal);
  }

  /// Such as "from 2021-06-10 03:36:55 to 2021-06-10 03:46:55 UTC, with 2 gaps (3.1% of it)".
  [[nodiscard]] std::string describe() const;
  /// For the gap before this stretch: its times and the files on either side.
  [[nodiscard]] std::string describe_gap(std::size_t stretch) const;
  /// About a gap so long that a date may be wrong.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  void require_alike(std::size_t signal, std::size_t first, const Chain& chain) const;
  void place_recordings();
  void cut_overlap(Recording& earlier, const Recording& later) const;

  std::shared_ptr<const Catalog> files_;
  std::size_t channels_ = 0;
  std::optional<double> rate_;
  std::vector<Recording> recordings_;
  std::vector<Stretch> stretches_;
  std::size_t length_ = 0;
};

}  // namespace planeflow::datasets
