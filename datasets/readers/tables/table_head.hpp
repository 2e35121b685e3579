#pragma once

// The one parser of a table's layout, for signals and for events.

#include "readers/label_columns.hpp"
#include "readers/tables/fields.hpp"

namespace planeflow::datasets {

/// Where a row starts.
struct RowMark {
  std::size_t offset = 0;
  std::size_t line = 0;
};

struct TableHead {
  RowMark first;
  /// The lines that are neither header nor comment above the first row.
  std::size_t titles = 0;
  /// A space stands for any run of blanks, and a line feed for a table of one column.
  char separator = '\n';
  /// The columns, and the empty cells that separators at a row's end add to them.
  std::size_t width = 0;
  std::size_t padding = 0;
  /// One for each column, or none. `header_line` has the names.
  std::vector<std::string> names;
  std::vector<std::string> units;
  std::size_t header_line = 0;
  LabelColumns labels;
  /// A typical row, and a letter for each of its cells up to the last number or date: n for a
  /// number, d for a date or time, t for text, l for a label, and - for a missing value.
  std::vector<std::string> typical;
  std::string pattern;

  [[nodiscard]] std::string name(std::size_t column) const {
    return column < names.size() ? names[column] : "";
  }
  /// For a message: "column 2", counted from 0, or its name.
  [[nodiscard]] std::string describe(std::size_t column) const;
};

/// What the caller knows of a table beforehand.
struct TableHints {
  LabelColumns labels{};
  /// With it, a first row right after the skipped lines is not in doubt.
  std::optional<std::size_t> skip_rows{};
  /// Recognises a header by the names that it must have. Else its place and its cells show it.
  std::function<bool(const Fields&)> is_header{};
  /// Replaces `is_number` for the cell in a column.
  std::function<bool(std::size_t, std::string_view)> is_number{};
};

/// The rows are the lines that have numbers and dates where most lines do. Throws rather than take
/// a row for a header, or a header for a row. Throws `UnrelatedFile` if there is no row at all.
TableHead find_table_head(const detail::File& file, const TableHints& hints);

struct TableRow {
  /// Its number counts from the file's start.
  Line line;
  /// Empty for an empty line.
  Fields fields;
  /// With the empty ones at its end, but for the table's padding.
  std::size_t width = 0;
  /// Whether every field is known to be a number without a comma.
  bool is_plain = false;

  /// Empty beyond the row's end.
  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    return column < fields.size() ? fields[column] : "";
  }
};

/// Calls `visit` on each line before byte `end` that is no comment, until it returns false.
void for_each_row(const detail::File& file, const TableHead& head, RowMark from, std::size_t end,
                  const std::function<bool(const TableRow&)>& visit);

}  // namespace planeflow::datasets
