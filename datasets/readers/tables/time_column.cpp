#include "readers/tables/time_column.hpp"

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using HeaderName = TimeColumn::Name;
constexpr auto counter_names =
    "index idx n no id row frame sample samples sample_index sample_number counter";

HeaderName name_in_header(const TableHead& head, std::size_t column) {
  const std::string name = plain_name(head.name(column));
  if (name.empty()) return head.names.empty() ? HeaderName::absent : HeaderName::empty;
  if (is_among(name, counter_names)) return HeaderName::counter;
  if (!names_time(name) || column >= head.pattern.size()) return HeaderName::other;
  const bool is_sure = name == "time" || name.starts_with("timestamp") ||
                       (name.starts_with("time") && unit_of_time(name.substr(4)));
  return is_sure ? HeaderName::time : HeaderName::maybe_time;
}

/// Without a time column, a first column that changes evenly may be one under another name.
void require_no_time(const TableHead& head, const Inputs& inputs, const TimeColumn& first) {
  if (!inputs.time_column.empty() || !first.is_even()) return;
  // Beside a column without gaps, channels that are picked by name are the same in either case.
  const auto is_name = [&](auto& wanted) { return std::ranges::count(head.names, wanted) > 0; };
  const bool are_named = !inputs.channels.empty() && std::ranges::all_of(inputs.channels, is_name);
  const std::size_t wraps = first.is_counter() ? first.times.reversals() : 0;
  const bool is_unbroken = first.found.runs.size() <= 1 + wraps && !first.times.is_reversed();
  if (is_unbroken && (first.is_counter() || are_named)) return;
  refuse_data(
      "{}: {} changes evenly and may be the time; give `time_column={}` or `time_column=none`",
      head.file, head.describe(first.column), first.column);
}

void settle_unit(TimeColumn& time, const TableHead& head, const Inputs& inputs) {
  const std::optional<double> given = unit_of_time(inputs.time_unit);
  time.source = "the " + head.describe(time.column);
  if (given && time.unit && !time.has_stamps && given != time.unit)
    refuse_data("{}: {} states another unit than `time_unit`", head.file, time.source);
  if (time.origin && time.origin->is_ambiguous) {
    time.unit = given ? std::optional(*given / 60) : std::nullopt;
    if (!given) time.source += " may end in min or s; give that as `time_unit`";
  } else if (!time.unit && given) {
    time.unit = given;
  } else if (!time.unit) {
    time.source += " states no unit; give it with `time_unit`, such as s or ms";
  }
  if (!time.unit && time.found.changes_rate())
    refuse_data("{} changes its rate, and {}", head.file, time.source);
}

}  // namespace

std::vector<TimeColumn> TimeColumn::find(const TableHead& head, const Inputs& inputs) {
  const bool is_free = inputs.time_column.empty();
  std::size_t given = SIZE_MAX;
  if (!is_free && inputs.time_column != "none") {
    LabelColumns place({.label_columns = {inputs.time_column}});
    place.find_names(Fields(head.names.begin(), head.names.end()));
    if (given = place.column(0, head.width); given >= head.width)
      refuse_data("{} has no column {:?} for `time_column`", head.file, inputs.time_column);
  }
  const auto stamp_in = [&](std::size_t at) {
    return at < head.typical.size() && is_stamp(head.typical[at]) ? head.typical[at] : "";
  };
  std::vector<TimeColumn> all;
  for (std::size_t column = 0; column < head.width && head.width > 1 && all.size() < 8; ++column) {
    const std::string stamp = stamp_in(column), before = stamp_in(column - 1);
    TimeColumn time{{}, name_in_header(head, column), column, !stamp.empty()};
    if (time.has_stamps) time.name = Name::time;
    if (!is_free && time.name != Name::empty && time.name != Name::counter) time.name = Name::other;
    if (column == given) time.name = Name::time;
    if (time.name < Name::maybe_time && column != head.pattern.find('n')) continue;
    time.unit = time.has_stamps ? 1 : unit_in_name(head.name(column));
    if (!time.unit) time.unit = unit_of_time(head.unit(column));
    time.follows_dates = stamp.find(':') < 3 && !before.empty() && before.find(':') > before.size();
    all.push_back(time);
    time.stamps = StampReader(true);
    if ((time.follows_dates ? before : stamp).find_first_of("/-") < 3) all.push_back(time);
  }
  return all;
}

void TimeColumn::see(const TableRow& row) {
  if (!found.fault.empty()) return;
  const std::string_view cell = row[column];
  std::optional<double> time;
  const auto read_stamp = [&] {
    return follows_dates ? stamps.read(fmt::format("{} {}", row[column - 1], cell))
                         : stamps.read(cell);
  };
  if (const auto stamp = has_stamps ? read_stamp() : std::nullopt) {
    if (!origin) origin = stamp;
    time = double(stamp->seconds - origin->seconds) + (stamp->fraction - origin->fraction);
    // A time of day passes midnight.
    if (!stamp->has_date) *time += 86'400 * std::round((times.last_added() - *time) / 86'400);
  } else if (!has_stamps || !is_number(cell)) {
    time = parse_value(cell);
  }
  // A signal soon shows itself, and its values are then not kept.
  const bool is_signal = name != Name::time && 5 * times.reversals() > times.size() + 100;
  if (!time || is_signal || std::abs(*time) > 1e100 || (std::isnan(*time) && times.size() == 0)) {
    found = {{}, "has a cell that is not a time", times.size() + missing};
  } else if (std::isnan(*time)) {
    ++missing;
  } else {
    for (; missing > 0; --missing)
      times.add(std::lerp(times.last_added(), *time, 1 / static_cast<double>(missing + 1)));
    times.add(*time);
  }
}

void TimeColumn::finish() {
  if (missing > 0 && found.fault.empty()) found = {{}, "has no time", times.size()};
  if (!found.fault.empty()) return;
  found = times.runs();
  if (times.is_reversed()) found.row = times.size() - 1 - found.row;
  if (has_stamps) zero = times[0];
}

bool TimeColumn::is_time() const {
  if (name != Name::maybe_time) return name == Name::time;
  return times.moves() && times.reversals() <= times.size() / 100 + (times.size() > 20 ? 1 : 0);
}

bool TimeColumn::is_counter() const {
  if (name == Name::absent) return is_even() && times[1] - times[0] == 1;
  return (name == Name::empty && column == 0) || (name == Name::counter && found.fault.empty());
}

TimeColumn choose_time_column(const TableHead& head, const Inputs& inputs,
                              std::vector<TimeColumn> columns, std::size_t rows) {
  // Of two orders of day and month, the wrong one fails first, or has more gaps.
  const auto rank = [](const TimeColumn& time) {
    return std::tuple(!time.is_time(), !time.found.fault.empty(), !time.unit,
                      SIZE_MAX - time.times.size(), time.column, time.found.runs.size());
  };
  std::ranges::stable_sort(columns, {}, rank);
  if (columns.empty() || !columns[0].is_time()) {
    for (const TimeColumn& time : columns) {
      if (time.column == head.pattern.find('n')) require_no_time(head, inputs, time);
    }
    return {.found = {{{0, rows}}},
            .source = inputs.time_unit.empty() ? "" : "it has no `time_column`"};
  }
  TimeColumn& best = columns[0];
  settle_unit(best, head, inputs);
  if (columns.size() > 1 && best.origin && rank(best) == rank(columns[1])) {
    if (best.origin->seconds != columns[1].origin->seconds) best.origin.reset();
    if (best.times.last_added() != columns[1].times.last_added()) {
      best.unit.reset();
      best.source += " may have the day or the month first";
    }
  }
  return std::move(best);
}

}  // namespace planeflow::datasets
