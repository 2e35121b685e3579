// A text table, and whether its signals lie in its rows or its columns.

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "readers/arrays/array_layout.hpp"
#include "readers/tables/table_body.hpp"
#include "readers/tables/time_column.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

std::size_t values_in(const TableHead& head) {
  const std::size_t width = head.cells - head.padding;
  std::size_t values = 0;
  for (std::size_t column = 0; column < width; ++column)
    values += head.labels.has(column, width) ? 0U : 1U;
  return values;
}

/// Not if the header only numbers the samples, as "s0,s1,s2" or "0.1s,0.2s,0.3s" does.
bool names_channels(const TableHead& head) {
  std::set<std::string> stems;
  for (std::size_t column = 0; column < head.names.size(); ++column) {
    if (head.labels.has(column, head.names.size()) || names_labels(head.names[column])) continue;
    std::string stem = plain_name(head.names[column]);
    std::erase_if(stem,
                  [](char letter) { return letter == '_' || (letter >= '0' && letter <= '9'); });
    stems.insert(stem);
  }
  constexpr auto channel_words = std::to_array<std::string_view>(
      {"ch", "chan", "channel", "sensor", "eeg", "emg", "ecg", "lead", "ai", "adc", "mic"});
  return stems.size() > 2 || (stems.size() == 2 && head.names.size() < head.labels.count() + 5) ||
         (stems.size() == 1 && std::ranges::count(channel_words, *stems.begin()) > 0);
}

/// From the header, and from as many rows as can matter.
Sideways how_sideways(const detail::File& file, const TableHead& head) {
  const std::size_t columns = values_in(head);
  const std::size_t enough = std::min(100 * columns, std::max<std::size_t>(25'600, 8 * columns));
  std::vector<TimeColumn> times;
  std::size_t rows = 0;
  for_each_row(file, head, {head.offset, head.line}, file.size(), [&](const TableRow& row) {
    if (row.is_comment || row.fields.empty()) return true;
    if (rows == 0) times = TimeColumn::find(head, row.fields);
    for (TimeColumn& time : times) {
      if (time.column() < row.fields.size()) time.see(row.fields[time.column()], row.line.number);
    }
    return ++rows < enough;
  });
  const bool has_time = std::ranges::any_of(times, [&](const TimeColumn& time) {
    return time.is_time() &&
           (time.is_marked() ? rows > columns || !time.has_dates() : rows >= 4 * columns);
  });
  const bool has_names = names_channels(head);
  if ((has_time && rows > 1) || (has_names && rows >= 8 * columns)) return Sideways::likely;
  const Sideways by_shape = datasets::how_sideways(rows, columns);
  if (by_shape == Sideways::likely) return by_shape;
  if (has_names && rows >= 2 * columns) return Sideways::perhaps;
  return head.labels.count() > 0 || !head.names.empty() ? Sideways::no : by_shape;
}

constexpr std::string_view both_flags =
    "give --time-axis 0 if each column is a signal, or --time-axis 1 if each row is one";

[[noreturn]] void refuse_sideways(const detail::File& file, const TableHead& head) {
  const std::string names = fmt::to_string(fmt::join(head.names, ", "));
  throw NeedsTimeAxis(
      fmt::format(
          "{} looks like signals in {}{}; {}; --channels picks some columns", file.name().string(),
          counted(values_in(head), "column"),
          names.empty() ? "" : fmt::format(" ({:.200}{})", names, names.size() > 200 ? "..." : ""),
          both_flags),
      0);
}

/// A table with dates or text beside its numbers has no rows of signals, but may have columns.
TableHead head_of_rows(const detail::File& file, const Inputs& inputs) {
  try {
    return find_table_head(file, inputs);
  } catch (const Error& error) {
    if (inputs.time_axis || error.kind() != Error::Kind::invalid_data) throw;
    std::optional<TableHead> head;
    try {
      head = find_head_of_columns(file, inputs);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first cause is told
    }
    if (head && values_in(*head) > 1 && how_sideways(file, *head) == Sideways::likely)
      refuse_sideways(file, *head);
    throw;
  }
}

}  // namespace

std::unique_ptr<Reader> open_table(const std::filesystem::path& path, const Inputs& inputs) {
  const detail::File file(path);
  if (inputs.time_axis ? given_time_axis(path.string(), 2, inputs) == 0 : !inputs.channels.empty())
    return read_columns(file, find_head_of_columns(file, inputs), inputs);
  TableHead head = head_of_rows(file, inputs);
  if (values_in(head) == 0) head.padding = 0;
  if (values_in(head) <= 1) return read_columns(file, std::move(head), inputs);
  const Sideways sideways = inputs.time_axis ? Sideways::no : how_sideways(file, head);
  if (sideways == Sideways::likely) refuse_sideways(file, head);
  if (sideways == Sideways::perhaps)
    head.warnings.push_back(
        fmt::format("{}: each row is read as a signal; {}", path.string(), both_flags));
  return read_rows(file, std::move(head), inputs);
}

Format table_format() {
  return {.extensions = {".csv", ".tsv", ".txt"}, .open = open_table, .named_extensions = {"*"}};
}

}  // namespace planeflow::datasets
