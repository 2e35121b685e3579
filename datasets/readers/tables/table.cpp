// A text table of signals, and whether they lie in its rows or its columns.

#include "readers/tables/table.hpp"

#include <fmt/ranges.h>

#include <map>

#include <planeflow/time_axis.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr auto channel_words = "ch chan channel sensor eeg emg ecg lead ai adc mic";

/// The columns that are not labels, by their names without digits: "s" for "s0,s1,s2".
std::map<std::string, std::vector<std::size_t>> columns_by_stem(const TableHead& head) {
  std::map<std::string, std::vector<std::size_t>> stems;
  for (std::size_t column = 0; column < head.names.size(); ++column) {
    std::string stem = plain_name(head.names[column]);
    std::erase_if(stem, [](char c) { return c == '_' || (c >= '0' && c <= '9'); });
    if (!head.is_label(column)) stems[stem].push_back(column);
  }
  return stems;
}

/// A header names channels unless it only numbers the samples.
bool names_channels(const TableHead& head, std::size_t columns) {
  auto stems = columns_by_stem(head);
  std::erase_if(stems, [](const auto& stem) { return names_labels(stem.first); });
  const auto is_numbered = [](const auto& stem) { return stem.second.size() > 2; };
  const auto numbered = std::ranges::find_if(stems, is_numbered);
  if (stems.size() > (columns < 5 && numbered == stems.end() ? 1 : 2)) return true;
  return !stems.empty() &&
         is_among((numbered != stems.end() ? numbered : stems.begin())->first, channel_words);
}

enum class InColumns { no, perhaps, yes };

/// From the header, and from as many rows as can matter.
InColumns signals_in_columns(const OpenFile& file, const TableHead& head, const Inputs& inputs) {
  const std::size_t columns = head.values(), enough = (columns <= 256 ? 100 : 4) * columns;
  std::vector<TimeColumn> times = TimeColumn::find(head, inputs);
  std::size_t rows = 0;
  for_each_row(file, head, head.first, head.end, [&](const TableRow& row) {
    if (row.fields.empty()) return true;
    for (TimeColumn& time : times) time.see(row);
    return ++rows < enough;
  });
  for (TimeColumn& time : times) {
    time.finish();
    const bool is_clear = time.is_time() && !head.is_label(time.column);
    if (is_clear ? rows <= (time.has_stamps ? columns : 1) : rows < 4 * columns || !time.is_even())
      continue;
    // Beside numbered samples, a time may be that of a row's own signal.
    return is_clear && names_channels(head, columns) ? InColumns::yes : InColumns::perhaps;
  }
  const bool is_tall = looks_transposed(std::array{rows, columns}) ||
                       (rows >= 2 * columns && names_channels(head, columns)) ||
                       (rows >= 100 * columns && head.labels.count() == 0);
  return is_tall ? InColumns::perhaps : InColumns::no;
}

}  // namespace

std::unique_ptr<Reader> open_table(const Location& path, const Inputs& inputs) {
  if (!inputs.time_unit.empty() && inputs.time_unit != "samples" && !unit_of_time(inputs.time_unit))
    refuse_usage("`time_unit` is {:?}; allowed: ns, us, ms, s, min, h or d", inputs.time_unit);
  const OpenFile file(path);
  TableHead head = find_table_head(file, inputs);
  const int axis = inputs.time_axis.value_or(1);
  if (axis < -2 || axis > 1)
    refuse_data("`time_axis` is {}, but {} has 2 axes, counted from 0", axis, head.file);
  const bool implies_columns =
      !inputs.channels.empty() || !inputs.time_column.empty() ||
      (!inputs.time_unit.empty() && std::ranges::any_of(head.names, names_time));
  if ((inputs.time_axis ? axis % 2 == 0 : implies_columns) || head.values() <= 1)
    return read_columns(file, std::move(head), inputs);
  const InColumns in_columns =
      inputs.time_axis ? InColumns::no : signals_in_columns(file, head, inputs);
  if (in_columns == InColumns::yes) return read_columns(file, std::move(head), inputs);
  if (in_columns == InColumns::perhaps) {
    const std::string names = fmt::to_string(fmt::join(head.names, ", "));
    const std::string cause = fmt::format(
        "{} looks like signals in {}{}{:.200}; give `time_axis=0` if each column is a "
        "signal, or `time_axis=1` if each row is one; `channels` picks some columns",
        head.file, counted(head.values(), "column"), names.empty() ? "" : ": ", names);
    throw NeedsTimeAxis(cause, 0);
  }
  const bool is_text = 2 * std::ranges::count(head.pattern, 'n') <= std::ssize(head.typical);
  if (is_text && head.labels.count() == 0 && head.pattern.find_first_of("d-") > head.width)
    throw UnrelatedFile(head.file + " holds no row of numbers; for labels, add `skip_columns`");
  return read_rows(file, std::move(head), inputs);
}

Format table_format() {
  return {.extensions = {".csv", ".tsv", ".txt"}, .open = open_table, .named_extensions = {"*"}};
}

void refuse_cell(const TableHead& head, std::size_t line, std::size_t column,
                 std::string_view cell) {
  std::string advice = fmt::format("`label_columns={}`", column);
  if (column < 4) advice = fmt::format("`skip_columns={}` or {}", column + 1, advice);
  refuse_data(
      "{}:{}: {} holds {:?}, which is not a number; if that column has labels, add {}; a line "
      "that starts with \"# \" is left out, and so is the file's top with `skip_rows`",
      head.file, line, head.describe(column), cell.substr(0, 40), advice);
}

std::set<std::size_t> odd_columns(const TableHead& head) {
  std::set<std::size_t> odd;
  std::size_t alike = 0;
  for (const auto& [stem, columns] : columns_by_stem(head)) {
    if (columns.size() == 1) odd.insert(columns[0]);
    if (columns.size() > 2) alike += columns.size();
  }
  return alike > odd.size() ? odd : std::set<std::size_t>();
}

void RowDoubts::see(const TableRow& row) {
  if (row.is_plain || row.fields.empty()) return;
  if (row.line.text.starts_with('#') && head->pattern[0] == 'l' &&
      !head->typical[0].starts_with('#'))
    refuse(row.line.number, "starts with #, so it may be a comment");
  if (row.fields[0].size() > 16 || !has_letter(row.fields[0])) return;
  const std::string label = plain_name(row.fields[0]);
  // A few more lines of figures may follow it.
  if (is_among(label, "total totals grand_total sum mean average avg") &&
      summaries.insert(label).second && row.line.offset + 5 * row.line.text.size() > head->end)
    refuse(row.line.number, "looks like a summary, such as a total");
}

void RowDoubts::refuse(std::size_t line, std::string_view cause) const {
  if (inputs->skip_rows == 0) return;
  refuse_data("{}:{}: the row {}; put \"# \" before it, or give `skip_rows=0` to read it",
              head->file, line, cause);
}

}  // namespace planeflow::datasets
