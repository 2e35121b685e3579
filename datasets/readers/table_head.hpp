#pragma once

#include <cstddef>
#include <string>

#include "readers/fields.hpp"

namespace planeflow::datasets {

/// Where a table's first row is, below any title and header, and how its fields are separated.
struct TableHead {
  std::size_t offset = 0;
  std::size_t line = 0;
  char separator = ' ';
};

/// Throws rather than take a row for a header, or a header for a row. Throws `UnrelatedFile` if
/// there is no table of numbers at all.
TableHead find_table_head(const detail::File& file, std::size_t skip_columns);

/// A line that starts with # is a comment, unless that begins a label or a spreadsheet's error.
bool is_comment(std::string_view line, const std::vector<std::string_view>& fields,
                std::size_t skip_columns);

/// Throws a message with file, line and column about a field that is no number.
[[noreturn]] void refuse_field(const detail::File& file, std::size_t line, std::size_t column,
                               std::string_view field, std::string_view advice = "");

}  // namespace planeflow::datasets
