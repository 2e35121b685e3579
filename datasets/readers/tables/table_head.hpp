#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "readers/label_columns.hpp"
#include "readers/tables/fields.hpp"

namespace planeflow::datasets {

using Fields = std::vector<std::string_view>;

/// Where a table's first row is, below any title and header, and what its columns are.
struct TableHead {
  std::size_t offset = 0;
  std::size_t line = 0;
  /// The title and the header, without comments and empty lines.
  std::size_t lines_above = 0;
  char separator = ' ';
  /// Of the first row, and how many of them are only left by separators at its end.
  std::size_t cells = 0;
  std::size_t padding = 0;
  /// One for each column, or none.
  std::vector<std::string> names;
  std::vector<std::string> units;
  LabelColumns labels;
  /// Those in which the first rows have no number. Only `find_head_of_columns` allows any.
  std::vector<bool> text_columns;
  std::vector<std::string> warnings;

  /// Whether a number is due in this column of a row with `width` cells.
  [[nodiscard]] bool holds_value(std::size_t column, std::size_t width) const {
    return !labels.has(column, width) && (column >= text_columns.size() || !text_columns[column]);
  }
  [[nodiscard]] bool is_row(const Fields& fields) const;
  [[nodiscard]] bool has_mostly_numbers(const Fields& fields) const;
  /// A line that starts with # is a comment, unless that begins a label or a spreadsheet's error.
  [[nodiscard]] bool is_comment(std::string_view text, const Fields& fields) const;
};

/// Throws rather than take a row for a header, or a header for a row. Throws `UnrelatedFile` if
/// there is no table of numbers at all.
TableHead find_table_head(const detail::File& file, const Inputs& inputs);
/// The same for signals in columns, beside which others may hold dates or text.
TableHead find_head_of_columns(const detail::File& file, const Inputs& inputs);

/// Throws a message with file, line and column about a field that is no number.
[[noreturn]] void refuse_field(const detail::File& file, std::size_t line, std::size_t column,
                               std::string_view field, std::string_view advice = "");

}  // namespace planeflow::datasets
