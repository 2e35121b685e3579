#include "readers/tables/column_scan.hpp"

#include <algorithm>
#include <cmath>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// Samples are found from the nearest of marks that lie so many rows apart.
constexpr std::size_t rows_per_mark = 1024;
constexpr std::size_t most_columns = 1'000'000;

}  // namespace

bool ColumnScan::may_be_missing(const TableRow& row, const TableHead& head) {
  return !row.is_comment &&
         (head.cells - head.padding == 1 || (row.width > 1 && head.labels.count() == 0));
}

bool ColumnScan::is_row(const TableRow& row, const TableHead& head) {
  return !row.is_comment && (!row.fields.empty() || (head.cells == 1 && row.line.text == "\"\""));
}

ColumnScan::ColumnScan(const detail::File& file, const TableHead& head)
    : doubts(file.name().string(), head),
      name_(file.name().string()),
      head_(&head),
      may_be_halves_(head.separator == ',' && head.cells == 2 && head.labels.count() == 0 &&
                     head.names.empty()) {
  if (head.cells > most_columns)
    refuse_data("{} passes the limit of {} columns of signals", name_, most_columns);
  // Without a header, an empty cell at the first row's end may be a missing value.
  const bool is_single = head.cells - head.padding == head.labels.count() + 1;
  columns.resize(head.names.empty() && !is_single ? head.cells : head.cells - head.padding);
  for_each_row(file, head, {head.offset, head.line}, file.size(), [&](const TableRow& row) {
    if (!row.is_plain) doubts.see(row);
    if (is_row(row, head)) {
      take(row);
    } else if (may_be_missing(row, head)) {
      ++now_.empty;
    }
    return true;
  });
  if (marks.empty()) refuse_data("{} has changed during the run", name_);
  if (may_be_halves_) {
    refuse_data(
        "{}:{}: the rows may be single numbers with decimal commas, or two columns; write "
        "decimal points, or a header with two names",
        name_, head.line);
  }
  std::erase_if(times, [](const TimeColumn& time) { return !time.is_time(); });
  // A row that has lost its values still has its time. And a table may be double-spaced.
  counts_empty_ = times.empty() && (spaced_ + 1 < end_.rows || end_.rows < 3);
  if (samples() > longest_signal)
    refuse_data("{} passes the limit of {} samples in a signal", name_, longest_signal);
}

void ColumnScan::take(const TableRow& row) {
  if (row.fields.size() > columns.size()) {
    if (columns.size() == head_->labels.count() + 1) {
      refuse_data("{}:{}: the row has {} values, but line {} began a single column", name_,
                  row.line.number, row.fields.size() - head_->labels.count(), head_->line);
    }
    refuse_data("{}:{}: the row has {} cells, but the table has {}", name_, row.line.number,
                row.fields.size(), counted(columns.size(), "column"));
  }
  if (now_.rows == 0) times = TimeColumn::find(*head_, row.fields);
  if (now_.rows % rows_per_mark == 0) marks.push_back({{row.line.offset, row.line.number}, now_});
  spaced_ += now_.empty > end_.empty ? 1U : 0U;
  ++now_.rows;
  end_ = now_;
  last_line = row.line.number;
  may_be_halves_ = may_be_halves_ && row.line.text.find_first_of(". \"") == std::string::npos &&
                   row.line.text.find(",-") == std::string::npos;

  for (TimeColumn& time : times) {
    const std::size_t column = time.column();
    if (!time.see(column < row.fields.size() ? row.fields[column] : "", row.line.number))
      note_bad(column, row);
  }
  // A plain row needs a look only for its decimal points, and the first rows show those.
  if (row.is_plain && row.fields.size() == columns.size() && now_.rows > rows_per_mark) {
    plain_end_ = now_;
  } else {
    check_cells(row);
  }
}

void ColumnScan::check_cells(const TableRow& row) {
  for (std::size_t column = 0; column < row.fields.size(); ++column) {
    if (head_->labels.has(column, head_->cells - head_->padding) ||
        std::ranges::any_of(times, [&](const TimeColumn& time) {
          return time.has_dates() && time.column() == column;
        }))
      continue;
    const std::optional<double> value = row.is_plain ? 0.0 : parse_value(row.fields[column]);
    if (!value) {
      note_bad(column, row);
    } else if (!std::isnan(*value)) {
      columns[column].marks.see(row.fields[column], row.line.number);
      columns[column].end = now_;
    }
  }
}

void ColumnScan::note_bad(std::size_t column, const TableRow& row) {
  if (columns[column].bad_line > 0) return;
  columns[column].bad_line = row.line.number;
  columns[column].bad_cell = row.fields[column].substr(0, 40);
}

std::size_t ColumnScan::trimmed_samples(std::size_t column) const {
  return std::max(samples_before(columns[column].end), samples_before(plain_end_));
}

}  // namespace planeflow::datasets
