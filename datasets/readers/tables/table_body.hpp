#pragma once

// The rows of a table, and its two readers.

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "readers/reader.hpp"
#include "readers/tables/table_head.hpp"

namespace planeflow::datasets {

struct TableRow {
  /// Its number counts from the file's start.
  Line line;
  Fields fields;
  /// With the empty ones at its end, but for the table's padding.
  std::size_t width = 0;
  /// Whether every field is known to be a number without a comma.
  bool is_plain = false;
  bool is_comment = false;
};

/// Where a row starts.
struct RowMark {
  std::size_t offset = 0;
  std::size_t line = 0;
};

/// Calls `visit` on each line before byte `end`, also on empty ones and comments, until it returns
/// false.
void for_each_row(const detail::File& file, const TableHead& head, RowMark from, std::size_t end,
                  const std::function<bool(const TableRow&)>& visit);

/// Notices rows that may be left out or taken against the user's wish.
class RowDoubts {
 public:
  RowDoubts(std::string file, const TableHead& head) : file_(std::move(file)), head_(&head) {}

  /// Each line that is not plain, in order.
  void see(const TableRow& row);
  /// Also gives what the head has to tell.
  void tell(Reader& reader, std::size_t last_line) const;

 private:
  std::string file_;
  const TableHead* head_;
  std::vector<std::string> warnings_;
  bool has_comment_ = false;
  bool has_hash_label_ = false;
  /// The labels seen so far that name a summary, and the last line with a new one.
  std::set<std::string> summaries_;
  std::size_t summary_line_ = 0;
};

/// Whether a header's cell, such as "class", names labels.
bool names_labels(std::string_view name);

std::unique_ptr<Reader> read_rows(const detail::File& file, TableHead head, const Inputs& inputs);
/// Also a table of a single column.
std::unique_ptr<Reader> read_columns(const detail::File& file, TableHead head,
                                     const Inputs& inputs);

}  // namespace planeflow::datasets
