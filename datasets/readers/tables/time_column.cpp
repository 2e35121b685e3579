#include "readers/tables/time_column.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_time_columns = 8;
constexpr double seconds_per_day = 86'400;

/// The number with the fewest digits that lies within `tolerance`, a share of `value`.
double roundest(double value, double tolerance) {
  for (int digits = 1; digits < 15; ++digits) {
    const double rounded = parse_value(fmt::format("{:.{}g}", value, digits)).value_or(value);
    if (std::abs(rounded - value) <= tolerance * value) return rounded;
  }
  return value;
}

std::optional<std::size_t> given_column(const std::string& file, const TableHead& head,
                                        const std::string& wanted) {
  if (wanted.empty() || wanted == "none") return std::nullopt;
  LabelColumns place({.label_columns = {wanted}});
  place.find_names(Fields(head.names.begin(), head.names.end()));
  const std::size_t column = place.column(0, head.width);
  if (column >= head.width) refuse_data("{} has no column {:?} for `time_column`", file, wanted);
  return column;
}

/// Without a time column, a first column that rises evenly may be one under another name.
void require_no_other_clock(const std::string& file, const TableHead& head, const Inputs& inputs,
                            const TimeColumn& first) {
  if (!inputs.time_column.empty() || first.is_counter() || !first.rises_evenly()) return;
  // Channels that are picked by name are the same in either case, unless the column has gaps.
  const auto is_name = [&](auto& wanted) { return std::ranges::count(head.names, wanted) > 0; };
  if (!inputs.channels.empty() && std::ranges::all_of(inputs.channels, is_name) &&
      first.times.runs().runs.size() == 1 && !first.times.is_reversed())
    return;
  throw NeedsFlag(fmt::format(
      "{}: {} changes evenly, so it may be the time or a signal; give `time_column={}` or "
      "`time_column=none`",
      file, head.describe(first.column), first.column));
}

/// Sets the clock's unit and its source.
void take_unit(LogClock& clock, const std::string& file, const TimeColumn& time,
               const Inputs& inputs) {
  const std::optional<double> given = unit_of_time(inputs.time_unit);
  if (given && time.unit && !time.has_stamps && given != time.unit)
    refuse_data("{}: {} states another unit than `time_unit`", file, clock.source);
  clock.unit = time.unit ? time.unit : given;
  if (time.has_stamps) clock.zero = time.times[0];
  if (time.origin && time.origin->has_date) clock.origin = time.origin;
  if (time.origin && time.origin->is_ambiguous) {
    clock.unit = given ? std::optional(*given / 60) : std::nullopt;
    if (!given)
      clock.source += " may count minutes or seconds; give `time_unit=min` or `time_unit=s`";
  } else if (!clock.unit) {
    clock.source += " states no unit; give it with `time_unit`, such as s or ms";
  }
}

}  // namespace

std::vector<TimeColumn> TimeColumn::find(const std::string& file, const TableHead& head,
                                         const Inputs& inputs) {
  constexpr auto counters =
      std::to_array<std::string_view>({"index", "idx", "n", "no", "id", "row", "frame", "sample",
                                       "samples", "sample_index", "sample_number", "counter"});
  const std::optional<std::size_t> given = given_column(file, head, inputs.time_column);
  std::vector<TimeColumn> found;
  if (head.width < head.labels.count() + 2 && !given) return found;
  for (std::size_t column = 0; column < head.width && found.size() < most_time_columns; ++column) {
    if (head.labels.has(column, head.width) && column != given) continue;
    const auto stamp_in = [&](std::size_t at) {
      return at < head.typical.size() && is_stamp(head.typical[at]) ? head.typical[at] : "";
    };
    const std::string name = plain_name(head.name(column));
    const std::string stamp = stamp_in(column);
    const bool is_free = inputs.time_column.empty();
    TimeColumn time;
    time.column = column;
    time.has_stamps = !stamp.empty();
    time.is_named_ = is_free && names_time(name) && column < head.pattern.size();
    const bool is_only_time = name.starts_with("timestamp") || name == "time" ||
                              (name.starts_with("time") && unit_of_time(name.substr(4)));
    time.is_sure_ =
        column == given || (is_free && time.has_stamps) || (time.is_named_ && is_only_time);
    const bool is_first = column == head.pattern.find('n');
    if (!time.is_sure_ && !time.is_named_ && !is_first) continue;
    time.is_unnamed_ = column == 0 && !head.names.empty() && name.empty();
    time.has_counter_name_ = is_first && std::ranges::count(counters, name) > 0;
    time.may_count_ = is_first && is_free && head.names.empty();
    time.unit = time.has_stamps ? 1 : unit_in_name(head.name(column));
    if (!time.unit && column < head.units.size()) time.unit = unit_of_time(head.units[column]);
    const std::string before = column > 0 ? stamp_in(column - 1) : "";
    if (stamp.find(':') < 3 && !before.empty() && before.find(':') == std::string::npos)
      time.date_column = column - 1;
    found.push_back(time);
    if ((time.date_column ? before : stamp).find_first_of("/-") > 2) continue;
    time.stamps_ = StampReader(true);
    found.push_back(time);
  }
  return found;
}

std::optional<double> TimeColumn::read_stamp(const Fields& fields) {
  std::optional<TimeStamp> stamp =
      date_column ? stamps_.read(fmt::format("{} {}", fields[*date_column], fields[column]))
                  : stamps_.read(fields[column]);
  if (!stamp) return is_number(fields[column]) ? std::nullopt : parse_value(fields[column]);
  if (!origin) origin = stamp;
  const double time =
      static_cast<double>(stamp->seconds - origin->seconds) + (stamp->fraction - origin->fraction);
  if (stamp->has_date) return time;
  // A time of day passes midnight.
  return time + seconds_per_day * std::round((times.last_added() - time) / seconds_per_day);
}

void TimeColumn::see(const TableRow& row) {
  if (bad_line_ > 0) return;
  const std::optional<double> time =
      has_stamps && !row[column].empty() ? read_stamp(row.fields) : parse_value(row[column]);
  // A signal soon shows itself, and its values are then not kept.
  const bool is_signal = !is_sure_ && 5 * times.reversals() > times.size() + 100;
  if (!time || is_signal || std::abs(*time) > 1e100 || (std::isnan(*time) && times.size() == 0)) {
    bad_line_ = row.line.number;
  } else if (std::isnan(*time)) {
    if (missing_++ == 0) missing_line_ = row.line.number;
  } else {
    for (; missing_ > 0; --missing_, missing_line_ = 0)
      times.add(std::lerp(times.last_added(), *time, 1 / static_cast<double>(missing_ + 1)));
    if (times.size() == 0) may_count_ = may_count_ && *time == std::floor(*time) && *time < 1e6;
    steps_of_one_ += times.size() > 0 && *time == times.last_added() + 1 ? 1U : 0U;
    times.add(*time);
  }
}

bool TimeColumn::is_time() const {
  const std::size_t allowed = times.size() / 100 + (times.size() > 20 ? 1 : 0);
  return is_sure_ || (is_named_ && times.moves() && times.reversals() <= allowed);
}

bool TimeColumn::rises_evenly() const {
  return times.size() > 4 && bad_line() == 0 && times.runs().fault.empty();
}

bool TimeColumn::is_counter() const {
  // A device's counter wraps round, and misses a packet at times.
  const bool counts = times.size() > 4 && 10 * (steps_of_one_ + 1) > 9 * times.size();
  return is_unnamed_ || (may_count_ && counts) ||
         (has_counter_name_ && (counts || (times.size() > 1 && times.runs().fault.empty())));
}

std::optional<double> LogClock::rate(const RowRun& run) const {
  const double step = run.step * unit.value_or(0);
  if (!std::isnormal(step) || !std::isnormal(1 / step)) return std::nullopt;
  const double tolerance = std::clamp(run.tolerance, 1e-9, 1e-3);
  return step > 1 ? 1 / roundest(step, tolerance) : roundest(1 / step, tolerance);
}

LogClock choose_clock(const std::string& file, const TableHead& head, const Inputs& inputs,
                      std::vector<TimeColumn> columns, std::size_t rows,
                      const std::function<std::size_t(std::size_t)>& line_of) {
  std::vector<std::pair<TimeColumn*, RowRuns>> clocks;
  for (TimeColumn& time : columns) {
    if (time.is_time()) clocks.emplace_back(&time, time.times.runs());
  }
  if (clocks.empty()) {
    for (const TimeColumn& time : columns) {
      if (time.column == head.pattern.find('n')) require_no_other_clock(file, head, inputs, time);
    }
    return {{}, {{0, rows}}, {}, 0, {}, inputs.time_unit.empty() ? "" : "it has no `time_column`"};
  }
  const auto rank = [](const std::pair<TimeColumn*, RowRuns>& clock) {
    const auto& [time, found] = clock;
    return std::tuple(time->bad_line() > 0, SIZE_MAX - time->bad_line(), !found.fault.empty(),
                      !time->unit, found.runs.size());
  };
  std::ranges::stable_sort(clocks, {}, rank);
  // Both orders of day and month may fit.
  const bool has_two_orders = clocks.size() > 1 && rank(clocks[0]) == rank(clocks[1]) &&
                              clocks[0].first->column == clocks[1].first->column;
  const auto& [time, found] = clocks[0];
  const std::string what = head.describe(time->column);
  constexpr std::string_view advice =
      "; if the rows are evenly spaced samples all the same, give `time_column=none`, and pick the "
      "signals with `channels`";
  if (time->bad_line() > 0)
    refuse_data("{}:{}: {} has a cell that is not a time{}", file, time->bad_line(), what, advice);
  if (!found.fault.empty()) {
    const std::size_t row = time->times.is_reversed() ? rows - 1 - found.row : found.row;
    refuse_data("{}:{}: {} {}{}", file, line_of(row), what, found.fault, advice);
  }
  LogClock clock{.runs = found.runs, .source = "the " + what};
  take_unit(clock, file, *time, inputs);
  const TimeColumn* other = has_two_orders ? clocks[1].first : time;
  if (clock.origin && clock.origin->seconds != other->origin->seconds) clock.origin.reset();
  if (other->times.last_added() != time->times.last_added()) {
    clock = {.runs = found.runs, .source = clock.source + " may have the day or the month first"};
  }
  clock.times = std::move(time->times);
  return clock;
}

}  // namespace planeflow::datasets
