#pragma once

#include "readers/tables/row_times.hpp"
#include "readers/tables/table_head.hpp"
#include "readers/tables/time_stamps.hpp"

namespace planeflow::datasets {

/// A column that may hold the rows' times or numbers. It sees each row, and then shows which.
struct TimeColumn : LogClock {
  /// The column that `inputs.time_column` names, or else those with dates or with a name of time;
  /// and the first column of numbers. A date such as 1/2/24 gives one for each order.
  static std::vector<TimeColumn> find(const TableHead& head, const Inputs& inputs);

  void see(const TableRow& row);
  /// Call it after the last row, and before the functions below.
  void finish();

  /// Whether its name, its cells or the caller say so, rather than only its even rise.
  [[nodiscard]] bool is_time() const;
  [[nodiscard]] bool is_even() const { return times.size() > 4 && found.fault.empty(); }
  /// Whether it counts rows: evenly under a name such as "index", or by one without a header.
  [[nodiscard]] bool is_counter() const;

  /// What the header says of the column. Only `time` leaves no doubt.
  enum class Name { other, absent, empty, counter, maybe_time, time } name = Name::other;
  std::size_t column = 0;
  bool has_stamps = false;
  /// Whether the column before it has the dates to its times of day.
  bool follows_dates = false;
  StampReader stamps{};
  /// The first stamp, from which `times` then count in seconds.
  std::optional<TimeStamp> origin{};

  /// The rows since the last time, which get times between their neighbours'.
  std::size_t missing = 0;
  /// Its `row` counts in the file's order.
  RowRuns found{};
  /// As `Metadata::rate_source`.
  std::string source{};
};

/// The best time column, or else one without times that has one run of all `rows`. It has a fault
/// if the rows are no even samples. Throws if a column may be the time or a signal.
TimeColumn choose_time_column(const TableHead& head, const Inputs& inputs,
                              std::vector<TimeColumn> columns, std::size_t rows);

}  // namespace planeflow::datasets
