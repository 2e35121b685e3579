#pragma once

// The two readers of a table of signals, and what they share.

#include <set>

#include "readers/bytes/location.hpp"
#include "readers/reader.hpp"
#include "readers/tables/time_column.hpp"

namespace planeflow::datasets {

std::unique_ptr<Reader> read_rows(const OpenFile& file, TableHead head, const Inputs& inputs);
/// Also a table of a single column. The reader does not keep each row's time, but `times` does.
std::unique_ptr<Reader> read_columns(const OpenFile& file, TableHead head, const Inputs& inputs,
                                     TimeColumn* times = nullptr);

/// Throws about a cell that is no number.
[[noreturn]] void refuse_cell(const TableHead& head, std::size_t line, std::size_t column,
                              std::string_view cell);

/// Whether a header's cell, such as "class", names labels.
inline bool names_labels(std::string_view name) {
  return is_among(plain_name(name), "label labels class class_label class_id target category id");
}
/// The columns whose names break a header's pattern, as "y" does after "s0,s1,s2".
std::set<std::size_t> odd_columns(const TableHead& head);

/// Stops at a row that may be a comment or a total, unless `skip_rows` is 0.
struct RowDoubts {
  void see(const TableRow& row);
  void refuse(std::size_t line, std::string_view cause) const;

  const TableHead* head;
  const Inputs* inputs;
  /// The labels so far that name a summary. One that comes up early is a class.
  std::set<std::string> summaries{};
};

}  // namespace planeflow::datasets
