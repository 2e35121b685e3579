#pragma once

// Dates and times as `Metadata::start_time` has them.

#include <chrono>
#include <optional>
#include <string_view>

namespace planeflow::datasets {

using DateTime = std::chrono::sys_time<std::chrono::microseconds>;

/// Reads a date with the year first, perhaps with a time and a zone: "2024-01-02T10:00:00.5+01:00".
std::optional<DateTime> parse_date_time(std::string_view text);

inline double seconds_between(DateTime from, DateTime to) {
  return std::chrono::duration<double>(to - from).count();
}

/// Empty if that is no date of the years 1 to 9999.
std::optional<DateTime> seconds_after(DateTime time, double seconds);

}  // namespace planeflow::datasets
