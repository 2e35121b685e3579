#include "timeline/start_times.hpp"

#include "refuse.hpp"

namespace planeflow::datasets {

StartTimes::StartTimes(const Inputs& inputs) : zone_(inputs.time_zone) {
  if (inputs.join && !inputs.time_from_name.empty())
    refuse_usage(
        "`join` takes the start that a file states, and `time_from_name` that in its name; give "
        "one");
  if (!inputs.join) format_.emplace(inputs.time_from_name);
}

DateTime StartTimes::of(const InputFile& file, std::size_t row) const {
  const Metadata stated = file.reader->metadata(row);
  if (!format_ && !stated.start_time) {
    refuse_data("{} states no start, which `join` needs; `time_from_name` takes it from the name",
                file.describe(row));
  }
  // A clock is not set between the recordings of one file.
  const Metadata first = file.reader->metadata(0);
  std::optional<DateTime> start;
  if (format_) {
    const auto [time, offset] = format_->find(file.absolute_name());
    start = seconds_after(offset ? time - *offset : in_utc(time, file),
                          stated.start_seconds - first.start_seconds);
  } else {
    const DateTime shown = first.start_time.value_or(*stated.start_time);
    start = (stated.has_zone ? shown : in_utc(shown, file)) + (*stated.start_time - shown);
  }
  // Such are the dates that nanoseconds since 1970 hold, with room for the recording.
  using std::chrono::sys_days, std::chrono::year;
  if (start && *start >= sys_days(year(1700) / 1 / 1) && *start < sys_days(year(2200) / 1 / 1))
    return *start;
  refuse_data("{} would start {}; allowed: the years 1700 to 2199", file.describe(row),
              start ? "at " + short_text(*start) : "at no date");
}

DateTime StartTimes::in_utc(DateTime shown, const InputFile& file) const {
  const std::vector<DateTime> moments = zone_.moments(shown);
  if (moments.size() == 1) return moments[0];
  refuse_data(
      "{} starts at {}, which the clocks of `time_zone` showed {}; if the recorder kept one offset "
      "from UTC, give that, such as `time_zone=+02:00`",
      file.path.string(), short_text(shown),
      moments.empty() ? "never, since they were set forward" : "twice, since they were set back");
}

}  // namespace planeflow::datasets
