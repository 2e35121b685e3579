#pragma once

// Dates and times of day in a table's cells, and the names and units of time in its header.

#include <cstdint>
#include <optional>
#include <string>

namespace planeflow::datasets {

struct TimeStamp {
  /// Since 1970 if it has a date, else since midnight. The whole seconds are kept apart, so that
  /// the difference of two stamps has all its digits.
  std::int64_t seconds = 0;
  double fraction = 0;
  bool has_date = false;
  /// Whether it is only "01:02", which is read as hours and minutes but may be minutes and seconds.
  bool is_ambiguous = false;
  bool has_zone = false;
};

/// Reads a date, a time of day, or both: "2024-01-02T10:00:00.5+01:00", "2.1.2024 10:00",
/// "1/2/24 3:04:05 PM", "02-Jan-2024" or "10:00:00,25". The date library parses from a stream,
/// which is slow, so a date or a zone is parsed only where it differs from the last one.
class StampReader {
 public:
  /// The order counts only for a date such as 1/2/2024.
  explicit StampReader(bool month_first = false) : month_first_(month_first) {}

  std::optional<TimeStamp> read(std::string_view cell);

 private:
  bool month_first_;
  std::string date_text_, zone_text_;
  /// In seconds.
  std::optional<std::int64_t> date_, zone_ = 0;
};

/// In either order of day and month.
bool is_stamp(std::string_view cell);

/// Whether a header's cell, such as "Time (ms)" or "t", may name a column of times.
bool names_time(std::string_view name);
/// The seconds in a unit such as "ms" or "[s]".
std::optional<double> unit_of_time(std::string_view unit);
/// The same for the unit in a name such as "Time (ms)" or "timeMs".
std::optional<double> unit_in_name(std::string_view name);

}  // namespace planeflow::datasets
