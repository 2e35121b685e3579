#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "readers/tables/row_times.hpp"
#include "readers/tables/table_head.hpp"
#include "readers/tables/time_stamps.hpp"

namespace planeflow::datasets {

/// A column that may hold the rows' times or numbers. It sees each row, and then shows which.
class TimeColumn {
 public:
  /// The column that `inputs.time_column` names, or else those with dates or with a name of time;
  /// and the first column of numbers. A date such as 1/2/24 gives one for each order.
  static std::vector<TimeColumn> find(const std::string& file, const TableHead& head,
                                      const Inputs& inputs);

  void see(const TableRow& row);

  /// Whether its name, its cells or the caller say so, rather than only its even rise.
  [[nodiscard]] bool is_time() const;
  /// Whether it is as regular as a time column, over enough rows to tell it from a signal.
  [[nodiscard]] bool rises_evenly() const;
  /// Whether it counts rows: evenly under a name such as "index", or by one without a header.
  [[nodiscard]] bool is_counter() const;
  /// The first line whose cell is no time, or 0. A missing time between two others is filled in.
  [[nodiscard]] std::size_t bad_line() const { return bad_line_ > 0 ? bad_line_ : missing_line_; }

  std::size_t column = 0;
  /// The column with the dates to its times of day.
  std::optional<std::size_t> date_column;
  /// Numbers as they are, and dates and times in seconds since `origin`.
  RowTimes times;
  /// The first row's stamp, if the column has stamps.
  std::optional<TimeStamp> origin;
  /// The seconds in 1 of `times`, if the table states that.
  std::optional<double> unit;
  bool has_stamps = false;

 private:
  [[nodiscard]] std::optional<double> read_stamp(const Fields& fields);

  StampReader stamps_;
  bool is_named_ = false;
  /// The header calls it time and nothing else, or the caller does, or it has stamps.
  bool is_sure_ = false;
  bool has_counter_name_ = false;
  bool is_unnamed_ = false;
  bool may_count_ = false;
  std::size_t steps_of_one_ = 0;
  std::size_t bad_line_ = 0;
  /// The rows since the last time, and the line of the first.
  std::size_t missing_ = 0;
  std::size_t missing_line_ = 0;
};

/// When a log's rows were taken.
struct LogClock {
  RowTimes times;
  std::vector<RowRun> runs;
  /// The seconds in 1 of `times`, if they are known, and the time at which `seconds` is 0.
  std::optional<double> unit{};
  double zero = 0;
  /// The stamp that `times` count from, if they have a date.
  std::optional<TimeStamp> origin{};
  /// As `Metadata::rate_source`.
  std::string source{};

  [[nodiscard]] double seconds(std::size_t row) const {
    return (times[row] - zero) * unit.value_or(0);
  }
  [[nodiscard]] std::optional<double> rate(const RowRun& run) const;
};

/// The clock of the best of the columns that have seen all `rows`, or else one run without a rate.
/// Throws if the times are not those of even samples, or if a column may be the time. `line_of`
/// gives a row's line.
LogClock choose_clock(const std::string& file, const TableHead& head, const Inputs& inputs,
                      std::vector<TimeColumn> columns, std::size_t rows,
                      const std::function<std::size_t(std::size_t)>& line_of);

}  // namespace planeflow::datasets
