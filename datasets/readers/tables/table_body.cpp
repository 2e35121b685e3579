#include "readers/tables/table_body.hpp"

#include <algorithm>
#include <array>

#include "refuse.hpp"

namespace planeflow::datasets {

void for_each_row(const detail::File& file, const TableHead& head, RowMark from, std::size_t end,
                  const std::function<bool(const TableRow&)>& visit) {
  TableRow row;
  for_each_line(file, from.offset, end, [&](const Line& line) {
    row.line = {line.text, line.offset, line.number + from.line - 1};
    row.is_plain = split_plain(line.text, head.separator, row.fields);
    const std::size_t cells = row.is_plain ? 0 : split(line.text, head.separator, row.fields);
    row.width = std::max(row.fields.size(), cells - std::min(cells, head.padding));
    row.is_comment = !row.is_plain && head.is_comment(line.text, row.fields);
    return visit(row);
  });
}

bool names_labels(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"label", "labels", "class", "class_label", "class_id", "target", "category"});
  return std::ranges::count(names, plain_name(name)) > 0;
}

void RowDoubts::see(const TableRow& row) {
  if (row.fields.empty()) return;
  if (row.is_comment) {
    Fields fields;
    split(row.line.text.substr(1), head_->separator, fields);
    if (!head_->is_row(fields) || std::exchange(has_comment_, true)) return;
    warnings_.push_back(
        fmt::format("{}:{}: the line looks like a row, but starts with #, so it is "
                    "left out as a comment, as are any others like it",
                    file_, row.line.number));
    return;
  }
  if (head_->holds_value(0, row.width)) return;
  if (row.line.text.starts_with('#') && !std::exchange(has_hash_label_, true)) {
    warnings_.push_back(fmt::format(
        "{}:{}: the line is read as a row whose label starts with #; a comment starts with \"# \"",
        file_, row.line.number));
  }
  constexpr auto summaries = std::to_array<std::string_view>(
      {"total", "totals", "grand_total", "sum", "mean", "average", "avg"});
  if (row.fields[0].size() > 16) return;
  const std::string label = plain_name(row.fields[0]);
  if (std::ranges::count(summaries, label) > 0 && summaries_.insert(label).second)
    summary_line_ = row.line.number;
}

void RowDoubts::tell(Reader& reader, std::size_t last_line) const {
  reader.warnings.insert(reader.warnings.end(), head_->warnings.begin(), head_->warnings.end());
  reader.warnings.insert(reader.warnings.end(), warnings_.begin(), warnings_.end());
  // A few more lines of figures may follow it.
  if (summary_line_ > 0 && summary_line_ + 4 > last_line) {
    reader.warnings.push_back(fmt::format(
        "{}:{}: the row looks like a summary, such as a total, but is read like the others; start "
        "it with \"# \" to leave it out",
        file_, summary_line_));
  }
  const std::size_t header = (head_->names.empty() ? 0U : 1U) + (head_->units.empty() ? 0U : 1U);
  if (head_->lines_above > header)
    reader.passed_over.push_back(counted(head_->lines_above - header, "line") + " above the table");
}

}  // namespace planeflow::datasets
