#include "timeline/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "readers/rules.hpp"
#include "readers/units.hpp"
#include "refuse.hpp"
#include "timeline/start_times.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t longest_timeline = std::size_t{1} << 48U;
/// In seconds. Recorders that name their files by whole seconds stay below it.
constexpr double refused_overlap = 2;
constexpr std::chrono::days suspect_gap(366);

std::string hertz(std::optional<double> rate) {
  return rate ? fmt::format("{:.10g} Hz", *rate) : "none";
}

}  // namespace

Timeline::Timeline(std::shared_ptr<const Catalog> files, const Chain& chain)
    : files_(std::move(files)) {
  const StartTimes starts(files_->inputs());
  const std::vector<std::size_t> counts = files_->channels();
  channels_ = counts.at(0);
  for (std::size_t signal = 0; const std::size_t count : counts) {
    if (count != channels_) {
      refuse_data("{} has {}, but {} has {}, so they are no timeline; `channels` picks some",
                  files_->file_of(0).path.string(), counted(channels_, "channel"),
                  files_->file_of(signal).path.string(), count);
    }
    recordings_.push_back(
        {signal, starts.of(files_->file_of(signal), files_->signals()[signal].row)});
    length_ += files_->length(signal);
    signal += count;
  }
  std::ranges::stable_sort(recordings_, {}, &Recording::start);
  const std::size_t first = recordings_[0].signal;
  rate_ = rate_under(chain, files_->file_of(first), files_->signals()[first].row);
  for (const Recording& each : recordings_) {
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      require_alike(each.signal + channel, first + channel, chain);
      if (files_->length(each.signal + channel) == files_->length(each.signal)) continue;
      refuse_data("{} has {} samples, but {} has {}; `channels` picks those of one length",
                  files_->describe(each.signal), files_->length(each.signal),
                  files_->describe(each.signal + channel), files_->length(each.signal + channel));
    }
  }
  if (rate_) place_recordings();
}

/// `first` is the same channel of the first recording.
void Timeline::require_alike(std::size_t signal, std::size_t first, const Chain& chain) const {
  const auto refuse = [&](std::size_t other, const char* what, const std::string& theirs,
                          const std::string& own) {
    refuse_data("a timeline has one {}, but {} has {} and {} has {}; `include` picks files{}", what,
                files_->describe(other), theirs, files_->describe(signal), own,
                channels_ > 1 ? ", and `channels` picks signals" : "");
  };
  const InputFile& file = files_->file_of(signal);
  const std::optional<double> rate = rate_under(chain, file, files_->signals()[signal].row);
  if (rate != rate_ &&
      !(rate && rate_ && is_same_rate(*rate, *rate_, file.reader->has_measured_rate)))
    refuse(recordings_[0].signal, "sample rate", hertz(rate_), hertz(rate));
  const Metadata own = files_->metadata(signal);
  const Metadata theirs = files_->metadata(first);
  if (own.center_frequency != theirs.center_frequency)
    refuse(first, "centre frequency", hertz(theirs.center_frequency), hertz(own.center_frequency));
  if (!own.unit.empty() && !theirs.unit.empty() && units_differ(own.unit, theirs.unit))
    refuse(first, "unit for each channel", theirs.unit, own.unit);
  if (channels_ > 1 && files_->channel_name(signal) != files_->channel_name(first)) {
    refuse(first, "name for each channel", fmt::format("{:?}", files_->channel_name(first)),
           fmt::format("{:?}", files_->channel_name(signal)));
  }
}

void Timeline::place_recordings() {
  for (Recording& each : recordings_) {
    const long double position =
        static_cast<long double>(each.start.time_since_epoch().count()) * rate_.value_or(1) / 1e6L;
    if (!(std::abs(position) < 0x1p62L))
      refuse_data("{} has {}, which is too much for a timeline", files_->describe(each.signal),
                  hertz(rate_));
    each.first = std::llround(position);
    each.end = each.first + static_cast<std::int64_t>(files_->length(each.signal));
  }
  for (std::size_t index = 0; index < recordings_.size(); ++index) {
    Recording& own = recordings_[index];
    if (index + 1 < recordings_.size()) cut_overlap(own, recordings_[index + 1]);
    if (stretches_.empty() || stretches_.back().end < own.first)
      stretches_.push_back({{index, 0}, own.first});
    ++stretches_.back().recordings.count;
    stretches_.back().end = own.end;
  }
  length_ = static_cast<std::size_t>(stretches_.back().end - stretches_.front().first);
  const double seconds = static_cast<double>(length_) / rate_.value_or(1);
  if (length_ <= longest_timeline && seconds < 600 * 365 * 86400.0 &&
      time_of(stretches_.back().end) < std::chrono::sys_days(std::chrono::year(2250) / 1 / 1))
    return;
  refuse_data(
      "from {} at {} to the end of {}, the timeline passes the limit of 2^48 samples or the year "
      "2249",
      file_of(recordings_.front()).path.string(), short_text(recordings_.front().start),
      file_of(recordings_.back()).path.string());
}

void Timeline::cut_overlap(Recording& earlier, const Recording& later) const {
  if (earlier.end <= later.first) return;
  const double seconds =
      static_cast<double>(std::min(earlier.end, later.end) - later.first) / rate_.value_or(1);
  const bool is_within = later.first == earlier.first || later.end < earlier.end;
  if (seconds >= refused_overlap || is_within) {
    refuse_data(
        "{}, which starts at {}, and {}, which starts at {}, overlap by {:.6g} s{}; `include` or "
        "`exclude` picks the files of one recorder",
        file_of(earlier).path.string(), short_text(earlier.start), file_of(later).path.string(),
        short_text(later.start), seconds,
        is_within ? ", which is all of one" : ", and a timeline allows under 2 s");
  }
  earlier.end = later.first;
}

DateTime Timeline::time_of(std::int64_t position) const {
  return DateTime(std::chrono::microseconds(
      std::llround(static_cast<long double>(position) * 1e6L / rate_.value_or(1))));
}

const Timeline::Recording& Timeline::recording_at(std::int64_t position) const {
  const auto found = std::ranges::upper_bound(recordings_, position, {}, &Recording::end);
  return found == recordings_.end() ? recordings_.back() : *found;
}

std::string Timeline::describe() const {
  const std::string start = short_text(recordings_[0].start);
  if (!rate_) return fmt::format("from {} UTC, without a sample rate", start);
  std::size_t absent = length_;
  for (const Stretch& each : stretches_) absent -= each.length();
  const auto end = std::chrono::round<std::chrono::seconds>(time_of(stretches_.back().end));
  const std::string gaps =
      absent == 0 ? "no gap"
                  : fmt::format("{} ({:.3g}% of it)", counted(stretches_.size() - 1, "gap"),
                                100 * static_cast<double>(absent) / static_cast<double>(length_));
  return fmt::format("from {} to {} UTC, with {}", start, short_text(end), gaps);
}

std::string Timeline::describe_gap(std::size_t stretch) const {
  const Stretch& after = stretches_[stretch];
  const std::int64_t first = stretches_[stretch - 1].end;
  return fmt::format("{:.7g} s from {}, between {} and {}",
                     static_cast<double>(after.first - first) / rate_.value_or(1),
                     short_text(time_of(first)),
                     file_of(recordings_[after.recordings.first - 1]).path.string(),
                     file_of(recordings_[after.recordings.first]).path.string());
}

std::vector<std::string> Timeline::warnings() const {
  for (std::size_t stretch = 1; stretch < stretches_.size(); ++stretch) {
    if (time_of(stretches_[stretch].first) - time_of(stretches_[stretch - 1].end) >= suspect_gap)
      return {"the timeline has a gap of over a year, so a date may be wrong: " +
              describe_gap(stretch)};
  }
  return {};
}

}  // namespace planeflow::datasets
