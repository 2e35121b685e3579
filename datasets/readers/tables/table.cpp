// A text table of signals, and whether they lie in its rows or its columns.

#include "readers/tables/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include <planeflow/time_axis.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// The columns that are not labels, by their names without digits: "s" for "s0,s1,s2".
std::map<std::string, std::vector<std::size_t>> columns_by_stem(const TableHead& head) {
  std::map<std::string, std::vector<std::size_t>> stems;
  for (std::size_t column = 0; column < head.names.size(); ++column) {
    std::string stem = plain_name(head.names[column]);
    std::erase_if(stem, [](char c) { return c == '_' || (c >= '0' && c <= '9'); });
    if (!head.labels.has(column, head.width)) stems[stem].push_back(column);
  }
  return stems;
}

/// Not if the header only numbers the samples.
bool names_channels(const TableHead& head) {
  constexpr auto channel_words = std::to_array<std::string_view>(
      {"ch", "chan", "channel", "sensor", "eeg", "emg", "ecg", "lead", "ai", "adc", "mic"});
  auto stems = columns_by_stem(head);
  std::erase_if(stems, [](const auto& stem) { return names_labels(stem.first); });
  return stems.size() > 2 || (stems.size() == 2 && head.width < head.labels.count() + 5) ||
         std::ranges::any_of(channel_words,
                             [&](auto word) { return stems.count(std::string(word)); });
}

std::size_t value_columns(const TableHead& head) {
  std::size_t values = 0;
  for (std::size_t column = 0; column < head.width; ++column)
    values += head.labels.has(column, head.width) ? 0U : 1U;
  return values;
}

/// From the header, and from as many rows as can matter.
bool may_have_columns(const detail::File& file, const TableHead& head, const Inputs& inputs) {
  const std::size_t columns = value_columns(head);
  const std::size_t enough = (columns <= 256 ? 100 : 4) * columns;
  // Labels that are times show a log too.
  TableHead unlabelled = head;
  unlabelled.labels = {};
  std::vector<TimeColumn> times = TimeColumn::find(file.name(), unlabelled, inputs);
  std::size_t rows = 0;
  for_each_row(file, head, head.first, file.size(), [&](const TableRow& row) {
    if (row.fields.empty()) return true;
    for (TimeColumn& time : times) time.see(row);
    return ++rows < enough;
  });
  const auto shows_log = [&](const TimeColumn& time) {
    if (head.labels.has(time.column, head.width))
      return time.is_time() && time.rises_evenly() && rows >= 4 * columns;
    if (time.is_time()) return rows > (time.has_stamps ? columns : 1);
    return rows >= 4 * columns && (time.is_counter() || time.rises_evenly());
  };
  return std::ranges::any_of(times, shows_log) || looks_transposed(std::array{rows, columns}) ||
         (rows >= 2 * columns && names_channels(head)) ||
         (rows >= 100 * columns && head.labels.count() == 0);
}

}  // namespace

std::unique_ptr<Reader> open_table(const std::filesystem::path& path, const Inputs& inputs) {
  if (!inputs.time_unit.empty() && inputs.time_unit != "samples" && !unit_of_time(inputs.time_unit))
    refuse_usage("`time_unit` is {:?}; allowed: ns, us, ms, s, min, h or d", inputs.time_unit);
  const detail::File file(path);
  TableHead head = find_table_head(file, {LabelColumns(inputs), inputs.skip_rows});
  const int axis = inputs.time_axis.value_or(1);
  if (axis < -2 || axis > 1)
    refuse_data("`time_axis` is {}, but {} has 2 axes, counted from 0", axis, path.string());
  const bool implies_columns =
      !inputs.channels.empty() || !inputs.time_column.empty() ||
      (!inputs.time_unit.empty() && std::ranges::any_of(head.names, names_time));
  if ((inputs.time_axis ? axis % 2 == 0 : implies_columns) || value_columns(head) <= 1)
    return read_columns(file, std::move(head), inputs);
  if (!inputs.time_axis && may_have_columns(file, head, inputs)) {
    const std::string names =
        fmt::format(" ({:.200})", fmt::to_string(fmt::join(head.names, ", ")));
    throw NeedsTimeAxis(
        fmt::format("{} looks like signals in {}{}; give `time_axis=0` if each column is a signal, "
                    "or `time_axis=1` if each row is one; `channels` picks some columns",
                    path.string(), counted(value_columns(head), "column"),
                    head.names.empty() ? "" : names),
        0);
  }
  if (2 * std::ranges::count_if(head.typical, is_number) <= std::ssize(head.typical) &&
      head.labels.count() == 0 && head.pattern.find_first_of("d-") == std::string::npos) {
    throw UnrelatedFile(path.string() +
                        " holds no row of numbers; if its first columns have labels, add "
                        "`skip_columns`, and for signals in columns `time_axis=0`");
  }
  return read_rows(file, std::move(head), inputs);
}

Format table_format() {
  return {.extensions = {".csv", ".tsv", ".txt"}, .open = open_table, .named_extensions = {"*"}};
}

void refuse_cell(const std::string& file, const TableHead& head, std::size_t line,
                 std::size_t column, std::string_view cell) {
  std::string advice = fmt::format("`label_columns={}`", column);
  if (column < 4) advice = fmt::format("`skip_columns={}` or {}", column + 1, advice);
  refuse_data(
      "{}:{}: {} holds {:?}, which is not a number; if that column has labels, add {}; a line "
      "that starts with \"# \" is left out, and so is the file's top with `skip_rows`",
      file, line, head.describe(column), cell.substr(0, 40), advice);
}

bool names_labels(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"label", "labels", "class", "class_label", "class_id", "target", "category", "id"});
  return std::ranges::count(names, plain_name(name)) > 0;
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
  constexpr auto words = std::to_array<std::string_view>(
      {"total", "totals", "grand_total", "sum", "mean", "average", "avg"});
  const std::string label = row.fields[0].size() > 16 ? "" : plain_name(row.fields[0]);
  // A few more lines of figures may follow it.
  if (std::ranges::count(words, label) > 0 && summaries.insert(label).second &&
      row.line.offset + 5 * row.line.text.size() > file->size())
    refuse(row.line.number, "looks like a summary, such as a total");
}

void RowDoubts::refuse(std::size_t line, std::string_view cause) const {
  if (inputs->skip_rows == 0) return;
  refuse_data(
      "{}:{}: the row {}; start it with \"# \" to leave it out, or give `skip_rows=0` to read it",
      file->name().string(), line, cause);
}

}  // namespace planeflow::datasets
