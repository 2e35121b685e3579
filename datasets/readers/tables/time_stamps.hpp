#pragma once

// Dates and times of day in a table's cells, and the names and units of time in its header.

#include <cstdint>
#include <optional>
#include <string_view>

namespace planeflow::datasets {

struct TimeStamp {
  /// Since 1970 if it has a date, else since midnight. The whole seconds are kept apart, so that
  /// the difference of two stamps has all its digits.
  std::int64_t seconds = 0;
  double fraction = 0;
  bool has_date = false;
};

enum class DateOrder { either, day_first, month_first };

/// Reads a date, a time of day, or both: "2024-01-02T10:00:00.5+01:00", "2.1.2024 10:00",
/// "1/2/24 3:04:05 PM", "02-Jan-2024" or "10:00:00,25". `order` counts unless the year is first.
std::optional<TimeStamp> parse_stamp(std::string_view cell, DateOrder order = DateOrder::either);

/// Whether a header's cell, such as "Time (ms)" or "t", may name a column of times.
bool names_time(std::string_view name);

/// Of the unit of time in a header's cell, if it has one.
std::optional<double> seconds_per_unit(std::string_view name);

}  // namespace planeflow::datasets
