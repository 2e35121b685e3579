#pragma once

// Dates and times as `Metadata::start_time` has them.

#include <chrono>
#include <optional>
#include <string>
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

/// As ISO 8601 has it, without a zone: "2024-01-02T10:00:00.500000".
std::string iso_text(DateTime time);
/// For a message: "2024-01-02 10:00:00.5".
std::string short_text(DateTime time);

}  // namespace planeflow::datasets
