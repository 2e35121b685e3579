#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "readers/tables/table_body.hpp"
#include "readers/tables/time_column.hpp"

namespace planeflow::datasets {

/// One pass over a table with signals in columns, which checks every cell.
class ColumnScan {
 public:
  /// A place in the table, by the rows and the empty lines before it.
  struct Position {
    std::size_t rows = 0;
    std::size_t empty = 0;
  };
  struct Mark {
    RowMark start;
    Position before;
  };

  struct Column {
    /// After its last number, not counting plain rows. It is 0 rows if there is none.
    Position end;
    /// The first cell that is no number, if `bad_line` is not 0.
    std::size_t bad_line = 0;
    std::string bad_cell;
    DecimalMarks marks;
  };

  ColumnScan(const detail::File& file, const TableHead& head);

  /// Whether a line without fields can be a row whose values are missing.
  static bool may_be_missing(const TableRow& row, const TableHead& head);
  /// A line that is one empty cell in quotes is always a row of a single column.
  static bool is_row(const TableRow& row, const TableHead& head);

  /// Whether the lines that `may_be_missing` are rows, rather than spacing.
  [[nodiscard]] bool counts_empty_lines() const { return counts_empty_; }
  [[nodiscard]] std::size_t samples_before(Position position) const {
    return position.rows + (counts_empty_ ? position.empty : 0);
  }
  [[nodiscard]] std::size_t samples() const { return samples_before(end_); }
  /// Up to a column's last number.
  [[nodiscard]] std::size_t trimmed_samples(std::size_t column) const;

  std::vector<Column> columns;
  /// The candidates that have turned out to be no signals.
  std::vector<TimeColumn> times;
  /// At the first row, and then at every so many.
  std::vector<Mark> marks;
  RowDoubts doubts;
  std::size_t last_line = 0;

 private:
  void take(const TableRow& row);
  void check_cells(const TableRow& row);
  void note_bad(std::size_t column, const TableRow& row);

  std::string name_;
  const TableHead* head_;
  Position now_;
  /// After the last row, and after the last plain one that had all columns.
  Position end_;
  Position plain_end_;
  /// The rows that follow an empty line.
  std::size_t spaced_ = 0;
  bool counts_empty_ = false;
  /// Whether every row could be one number with a decimal comma.
  bool may_be_halves_;
};

}  // namespace planeflow::datasets
