#pragma once

// The one parser of a table's layout, for signals and for events.

#include "readers/bytes/location.hpp"
#include "readers/label_columns.hpp"
#include "readers/tables/fields.hpp"

namespace planeflow::datasets {

/// Where a row starts.
struct RowMark {
  std::size_t offset = 0, line = 0;
};

struct TableRow {
  /// Its number counts from the file's start.
  Line line;
  Fields fields;
  /// With the empty ones at its end, but for the table's padding.
  std::size_t width = 0;
  /// Whether every field is known to be a number without a comma.
  bool is_plain = false;

  std::string_view operator[](std::size_t i) const { return i < fields.size() ? fields[i] : ""; }
};

struct TableHead {
  std::string file;
  std::size_t end = 0;
  LabelColumns labels{};
  RowMark first{};
  /// The lines that are neither header nor comment above the first row.
  std::size_t titles = 0;
  /// A space stands for any run of blanks, and a line feed for a table of one column.
  char separator = '\n';
  /// The columns, and the empty cells that separators at a row's end add to them.
  std::size_t width = 0, padding = 0;
  /// One for each column, or none.
  std::vector<std::string> names{}, units{};
  std::size_t header_line = 0;
  /// A typical row, and a letter for each of its cells up to the last number or date: n for a
  /// number, d for a date or time, t for text, l for a label, and - for a missing value.
  std::vector<std::string> typical{};
  std::string pattern{};

  [[nodiscard]] std::string name(std::size_t i) const { return i < names.size() ? names[i] : ""; }
  /// From the line of units, or from a name such as "x (mV)".
  [[nodiscard]] std::string unit(std::size_t column) const;
  /// For a message: "column 2", counted from 0, or its name.
  [[nodiscard]] std::string describe(std::size_t column) const;
  [[nodiscard]] bool is_label(std::size_t column) const { return labels.has(column, width); }
  /// The number of columns that are not labels.
  [[nodiscard]] std::size_t values() const;

  /// Throw unless a row has all columns of labels, or at most so many cells.
  void require_labels(std::size_t line, std::size_t cells) const;
  void require_width(const TableRow& row, std::size_t cells) const;
  [[noreturn]] void refuse_changed() const;
};

/// How to recognise a table of events, whose other columns may hold anything.
struct EventLayout {
  bool (*is_header)(const Fields&);
  /// Without a header, the first cell of every row is a start.
  bool (*is_start)(std::string_view);
};

/// The rows are the lines that have numbers and dates where most lines do. Throws rather than take
/// a row for a header, or a header for a row, unless `inputs.skip_rows` ends right above it. Throws
/// `UnrelatedFile` if there is no row at all.
TableHead find_table_head(const OpenFile& file, const Inputs& inputs,
                          const EventLayout* events = nullptr);

/// Calls `visit` on each line before byte `end` that is no comment, until it returns false.
void for_each_row(const OpenFile& file, const TableHead& head, RowMark from, std::size_t end,
                  const std::function<bool(const TableRow&)>& visit);

}  // namespace planeflow::datasets
