#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/tables/table_head.hpp"
#include "readers/tables/time_stamps.hpp"

namespace planeflow::datasets {

/// The differences between one time and the next.
class TimeSteps {
 public:
  void add(double step, std::size_t line);

  /// The mean step. Pauses, which are several times as long as most steps, do not count.
  [[nodiscard]] double usual() const;

  std::size_t count = 0;
  std::size_t backward = 0;
  std::size_t first_backward_line = 0;
  double least = 0;
  double greatest = 0;
  double sum = 0;

 private:
  /// The forward steps by their power of two.
  struct Octave {
    std::size_t count = 0;
    double sum = 0;
  };
  std::array<Octave, 128> octaves_{};
};

/// A column that may hold the rows' times or numbers rather than a signal. It sees the cells, and
/// then tells which it is.
class TimeColumn {
 public:
  /// Those of a table, as its header and its first row suggest. A single column is never one.
  static std::vector<TimeColumn> find(const TableHead& head, const Fields& first_row);

  [[nodiscard]] std::size_t column() const { return column_; }
  [[nodiscard]] bool has_dates() const { return has_dates_; }

  /// Returns false if the cell is neither missing nor of the column's kind.
  bool see(std::string_view cell, std::size_t line);

  /// Whether it is no signal.
  [[nodiscard]] bool is_time() const;
  /// Whether the header or the cells say so, rather than only its even rise.
  [[nodiscard]] bool is_marked() const { return has_dates_ || is_named_; }

  struct Rate {
    std::optional<double> hz;
    /// What the user should know of it, or why there is none. It may be empty.
    std::string remark;
  };
  [[nodiscard]] Rate rate() const;

 private:
  /// One way to read the cells.
  struct Reading {
    TimeSteps steps;
    std::optional<TimeStamp> previous;
    bool has_failed = false;
  };

  [[nodiscard]] const TimeSteps& steps() const;
  [[nodiscard]] std::optional<double> unit() const;
  bool see_date(std::string_view cell, std::size_t line);

  std::size_t column_ = 0;
  bool has_dates_ = false;
  bool is_named_ = false;
  /// The header calls it time and nothing else, or calls it a count of rows.
  bool is_sure_ = false;
  bool counts_rows_ = false;
  std::optional<double> stated_unit_;
  std::optional<double> first_;
  bool is_whole_ = true;
  /// With the day first, and for a date such as 1/2/2024 with the month first too.
  std::vector<Reading> readings_;
};

}  // namespace planeflow::datasets
