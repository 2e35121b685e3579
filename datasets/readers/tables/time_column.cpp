#include "readers/tables/time_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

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

}  // namespace

void TimeSteps::add(double step, std::size_t line) {
  least = count == 0 ? step : std::min(least, step);
  greatest = count == 0 ? step : std::max(greatest, step);
  ++count;
  sum += step;
  if (step < 0 && backward++ == 0) first_backward_line = line;
  if (!(step > 0)) return;
  const int number = std::clamp(std::ilogb(step), -64, 63) + 64;
  Octave& octave = octaves_[static_cast<std::size_t>(number)];
  ++octave.count;
  octave.sum += step;
}

double TimeSteps::usual() const {
  // A clock that is coarser than the steps stands still for some.
  if (least <= 0) return sum / static_cast<double>(count);
  std::size_t middle = 0;
  for (std::size_t below = 0; 2 * (below += octaves_[middle].count) < count;) ++middle;
  Octave usual;
  for (std::size_t octave = 0; octave < std::min(middle + 3, octaves_.size()); ++octave)
    usual = {usual.count + octaves_[octave].count, usual.sum + octaves_[octave].sum};
  return usual.sum / static_cast<double>(usual.count);
}

std::vector<TimeColumn> TimeColumn::find(const TableHead& head, const Fields& first_row) {
  constexpr auto counters =
      std::to_array<std::string_view>({"index", "idx", "n", "no", "id", "row", "frame", "sample",
                                       "samples", "sample_index", "sample_number", "counter"});
  const std::size_t width = head.cells - head.padding;
  std::vector<TimeColumn> found;
  if (width < head.labels.count() + 2) return found;
  for (std::size_t column = 0; column < first_row.size() && found.size() < most_time_columns;
       ++column) {
    if (head.labels.has(column, width)) continue;
    const std::string name = column < head.names.size() ? head.names[column] : "";
    const std::string plain = plain_name(name);
    const std::string_view cell = first_row[column];
    TimeColumn time;
    time.column_ = column;
    time.has_dates_ = parse_stamp(cell).has_value();
    time.is_named_ = names_time(name);
    time.counts_rows_ = column == 0 && !head.names.empty() &&
                        (name.empty() || std::ranges::count(counters, plain) > 0);
    time.is_sure_ =
        plain == "time" || plain.starts_with("timestamp") || (time.counts_rows_ && name.empty());
    time.stated_unit_ = seconds_per_unit(column < head.units.size() ? head.units[column] : name);
    if (!time.is_marked() && !time.counts_rows_ && (column > 0 || !head.names.empty())) continue;
    const bool has_two_orders = time.has_dates_ && cell.find_first_of("/-") < 3;
    time.readings_.resize(has_two_orders ? 2 : 1);
    found.push_back(std::move(time));
  }
  return found;
}

bool TimeColumn::see(std::string_view cell, std::size_t line) {
  if (has_dates_ && see_date(cell, line)) return true;
  const std::optional<double> value = parse_value(cell);
  if (has_dates_ || !value || !std::isfinite(*value)) {
    for (Reading& reading : readings_) reading.previous.reset();
    return value && (std::isnan(*value) || !has_dates_);
  }
  Reading& reading = readings_[0];
  if (reading.previous) reading.steps.add(*value - reading.previous->fraction, line);
  reading.previous = {.fraction = *value};
  if (!first_) first_ = value;
  is_whole_ = is_whole_ && *value == std::floor(*value);
  return true;
}

bool TimeColumn::see_date(std::string_view cell, std::size_t line) {
  if (readings_.size() > 1 && !parse_stamp(cell)) return false;
  bool is_read = false;
  for (Reading& reading : readings_) {
    const auto stamp = parse_stamp(
        cell, &reading == readings_.data() ? DateOrder::day_first : DateOrder::month_first);
    reading.has_failed = reading.has_failed || (!stamp && readings_.size() > 1);
    if (!stamp || reading.has_failed) continue;
    is_read = true;
    if (const auto previous = std::exchange(reading.previous, stamp)) {
      const double step = static_cast<double>(stamp->seconds - previous->seconds) +
                          (stamp->fraction - previous->fraction);
      const bool passes_midnight = !stamp->has_date && step < -seconds_per_day / 2;
      reading.steps.add(passes_midnight ? step + seconds_per_day : step, line);
    }
  }
  return is_read;
}

/// Of two orders of day and month that both fit, the one in which the steps are more even.
const TimeSteps& TimeColumn::steps() const {
  return std::ranges::min_element(readings_, {},
                                  [](const Reading& reading) {
                                    return std::pair(reading.has_failed,
                                                     reading.steps.greatest - reading.steps.least);
                                  })
      ->steps;
}

bool TimeColumn::is_time() const {
  if (has_dates_ || is_sure_) return true;
  const TimeSteps& all = steps();
  if (is_named_)
    return all.count > 0 && (all.greatest < 0 || (all.sum > 0 && 100 * all.backward <= all.count));
  // Without a name, only an even rise over some rows tells it from a signal.
  return all.count >= (counts_rows_ ? 1 : 7) && all.least > 0 && all.greatest <= 2 * all.least;
}

std::optional<double> TimeColumn::unit() const {
  if (has_dates_) return 1;
  if (stated_unit_) return stated_unit_;
  // Times since 1970 show their unit by their size.
  for (const double unit : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (const double since = first_.value_or(0) * unit; since > 9e8 && since < 4e9) return unit;
  }
  return is_whole_ ? std::nullopt : std::optional(1.0);
}

TimeColumn::Rate TimeColumn::rate() const {
  const TimeSteps& all = steps();
  const std::optional<double> seconds = unit();
  if (all.count == 0 || (!seconds && !is_named_)) return {};
  if (all.backward > 0)
    return {{},
            fmt::format("goes backwards at line {}, so it gives no rate", all.first_backward_line)};
  if (!seconds) {
    return {{},
            "has whole numbers and no unit, so it gives no rate; give --sample-rate, or name the "
            "unit as in \"time (ms)\""};
  }
  const double step = all.usual() * *seconds;
  if (!std::isnormal(step) || !std::isnormal(1 / step))
    return {{}, "stands still, so it gives no rate"};
  // The ends of the span are no surer than the steps are even.
  const double tolerance = std::clamp((all.greatest - all.least) / all.sum, 1e-9, 1e-3);
  Rate rate{step > 1 ? 1 / roundest(step, tolerance) : roundest(1 / step, tolerance), ""};
  if (all.greatest * *seconds > 1.5 * step || all.least * *seconds < 0.5 * step) {
    rate.remark = fmt::format(
        "has uneven steps of {:.3g} to {:.3g} s; the samples are taken to be evenly spaced, at "
        "{:.6g} Hz",
        all.least * *seconds, all.greatest * *seconds, *rate.hz);
  }
  return rate;
}

}  // namespace planeflow::datasets
