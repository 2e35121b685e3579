#include "readers/arrays/time_coordinate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "readers/reader.hpp"
#include "readers/tables/time_column.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::string_view epoch_mark = " since ";
constexpr std::string_view lacks_unit = "states no unit; give it with `time_unit`, such as s or ms";

[[noreturn]] void refuse_times(const std::string& what, std::string_view fault, std::size_t index) {
  throw NeedsFlag(fmt::format(
      "{} {} at index {}; if the samples are evenly spaced all the same, give `time_column=none`",
      what, fault, index));
}

RowTimes read_times(const std::string& what, const StoredArray& array) {
  constexpr std::size_t batch = std::size_t{1} << 20U;
  const ReadBox read = array.open();
  RowTimes times;
  std::vector<double> some;
  while (times.size() < array.shape[0]) {
    some.resize(std::min(batch, array.shape[0] - times.size()));
    read({{0, 0, times.size()}, {1, 1, some.size()}}, std::span(some));
    for (const double time : some) {
      if (!(std::abs(time) < 1e100)) refuse_times(what, "has no time", times.size());
      times.add(time);
    }
  }
  return times;
}

}  // namespace

TimeCoordinate::TimeCoordinate(std::filesystem::path path, std::string name,
                               std::function<StoredArray()> values)
    : path_(std::move(path)), name_(std::move(name)), values_(std::move(values)) {}

const std::vector<ArrayRecording>& TimeCoordinate::recordings(const Inputs& inputs) {
  if (!recordings_.empty()) return recordings_;
  const std::string what = fmt::format("{}: the coordinate {}", path_.string(), name_);
  const StoredArray array = values_();
  LogClock clock{read_times(what, array), {}};
  const RowRuns found = clock.times.runs();
  if (!found.fault.empty()) {
    refuse_times(what, found.fault,
                 clock.times.is_reversed() ? clock.times.size() - 1 - found.row : found.row);
  }
  const std::string& unit = array.metadata.unit.empty() ? default_unit : array.metadata.unit;
  const std::size_t mark = unit.find(epoch_mark);
  clock.unit = unit_of_time(unit.substr(0, mark));
  if (!clock.unit) clock.unit = unit_of_time(inputs.time_unit);
  if (!clock.unit && found.changes_rate())
    throw NeedsFlag(fmt::format("{} changes its rate, and {}", what, lacks_unit));
  if (mark != std::string::npos) {
    // Events count from the first sample, as in a log with dates.
    clock.zero = clock.times[0];
    epoch = parse_date_time(std::string_view(unit).substr(mark + epoch_mark.size()));
    // CF's usual calendar is the Julian one up to 1582.
    if (!has_real_dates || epoch < std::chrono::sys_days(std::chrono::year(1583) / 1 / 1))
      epoch.reset();
  }
  for (const RowRun& run : found.runs) {
    Metadata stated{.recording = recordings_.size(),
                    .start_seconds = clock.seconds(run.first),
                    .rate_source = "the coordinate " + name_};
    if (epoch && clock.unit)
      stated.start_time = seconds_after(*epoch, clock.times[run.first] * *clock.unit);
    if (!clock.unit) stated.rate_source += fmt::format(" {}", lacks_unit);
    recordings_.push_back(
        {run.first, run.rows, clock.times.is_reversed(), clock.rate(run), std::move(stated)});
  }
  return recordings_;
}

bool is_time_unit(const std::string& unit) {
  return unit.find(epoch_mark) != std::string::npos || unit_of_time(unit);
}

}  // namespace planeflow::datasets
