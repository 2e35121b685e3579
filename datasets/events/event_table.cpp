#include "events/event_table.hpp"

#include <algorithm>
#include <cmath>

#include <planeflow/detail/text.hpp>

#include "readers/reader.hpp"
#include "readers/tables/table_head.hpp"
#include "readers/tables/time_stamps.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_events = 10'000'000;
constexpr std::size_t most_event_columns = 1000;

/// Of a column's names, the first that the header has counts. A * stands for a unit or nothing.
using Names = std::initializer_list<std::string_view>;
const Names start_names = {"seconds", "start_s", "start_seconds", "time_s",        "onset",
                           "onset_s", "start",   "start_sample",  "start_samples", "sample",
                           "start*",  "onset*",  "begin*",        "time*"};

std::optional<std::size_t> find_column(const Fields& cells, Names names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find_if(cells, [&](std::string_view cell) {
      const std::string plain = plain_name(cell);
      if (!name.ends_with('*') || !plain.starts_with(name.substr(0, name.size() - 1)))
        return plain == name;
      std::string rest = plain_name(plain.substr(name.size() - 1));
      if (rest.starts_with("time")) rest = plain_name(rest.substr(4));
      return rest.empty() || rest == "sample" || rest == "samples" || unit_of_time(rest);
    });
    if (found != cells.end()) return static_cast<std::size_t>(found - cells.begin());
  }
  return std::nullopt;
}

std::string_view without_unit(std::string_view cell) {
  return cell.ends_with('s') ? detail::trimmed(cell.substr(0, cell.size() - 1)) : cell;
}

TableHead head_of_events(const detail::File& file) {
  const auto is_position = [](auto cell) { return is_number(without_unit(cell)); };
  try {
    return find_table_head(
        file, {.is_header =
                   [&](const Fields& cells) {
                     return find_column(cells, start_names) &&
                            std::ranges::none_of(cells, is_position);
                   },
               .is_number = [&](std::size_t column,
                                auto cell) { return column == 0 && is_position(cell); }});
  } catch (const UnrelatedFile& error) {
    refuse_data("{}; events need a row each, and a column \"seconds\" or \"start\"", error.what());
  }
}

class EventParser {
 public:
  EventParser(const detail::File& file, const std::string& unit)
      : name_(file.name()), head_(head_of_events(file)), line_(head_.header_line) {
    read_header(unit);
    for_each_row(file, head_, head_.first, file.size(), [this](const TableRow& row) {
      line_ = row.line.number;
      if (!row.fields.empty()) add_row(row);
      return true;
    });
    if (table.rows.empty()) refuse_data("{} lists no event", name_);
    marks_.check(name_);
    table.label_names.resize(labels_.size());
    for (EventTable::Row& row : table.rows) row.labels.resize(labels_.size());
  }

  EventTable table;

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    refuse_data("{}:{}: {}", name_, line_, cause);
  }

  /// The seconds in 1 of a column, or 0 for samples, if its name states that.
  [[nodiscard]] std::optional<double> stated_unit(std::size_t column) const {
    const std::string name = plain_name(head_.name(column));
    if (name.ends_with("sample") || name.ends_with("samples")) return 0;
    return name == "onset" ? 1 : unit_in_name(head_.name(column));
  }

  void read_header(const std::string& unit) {
    const Fields cells(head_.names.begin(), head_.names.end());
    const std::optional<std::size_t> start = find_column(cells, start_names);
    start_ = start.value_or(0);
    const std::optional<double> given = unit == "samples" ? 0 : unit_of_time(unit);
    start_unit_ = stated_unit(start_) ? stated_unit(start_) : given;
    if (!cells.empty() && (!start || (!start_unit_ && plain_name(cells[start_]) != "start"))) {
      refuse("call the column of starts \"seconds\", or \"start\" if it counts samples" +
             std::string(start ? ", or give `time_unit`" : ""));
    }
    if (start && std::ranges::count(cells, plain_name(cells[start_]), plain_name) > 1)
      refuse(fmt::format("two columns are called {:?}", cells[start_]));
    file_ = find_column(cells, {"file", "filename", "file_name", "path", "source"});
    channel_ = find_column(cells, {"row", "channel"});
    duration_ = find_column(cells, {"duration*", "dur*"});
    end_ = find_column(cells, {"end*", "stop*"});
    if (!end_ && plain_name(head_.name(start_)).starts_with("onset"))
      end_ = find_column(cells, {"offset*"});
    for (std::size_t column = 0; column < cells.size(); ++column) {
      // A column without a name numbers the rows.
      if (column == start_ || column == file_ || column == channel_ || cells[column].empty())
        continue;
      labels_.push_back(column);
      table.label_names.emplace_back(cells[column]);
    }
  }

  void add_row(const TableRow& row) {
    if (table.rows.size() == most_events ||
        std::max(row.fields.size(), head_.width) > most_event_columns)
      refuse(
          fmt::format("the limits are {} events and {} columns", most_events, most_event_columns));
    if (!head_.names.empty() && row.fields.size() > head_.width) {
      refuse(
          fmt::format("the row has {} cells, but the header has {}; put quotes around a cell "
                      "with a separator in it",
                      row.fields.size(), head_.width));
    }
    while (head_.names.empty() && labels_.size() + 1 < row.fields.size())
      labels_.push_back(labels_.size() + 1);
    if (has_open_quote(row.fields)) refuse("a quoted text has a line break in it");

    EventTable::Row& event = table.rows.emplace_back();
    event.line = line_;
    event.start = read_position(row[start_], start_unit_);
    // "1,5" may be one and a half, and "10,11" a start and an end.
    if (head_.names.empty() && is_number(without_unit(row[1])) &&
        ((head_.separator == ',' && row.fields.size() == 2 && !event.start.in_seconds) ||
         parse_value(without_unit(row[1])) > parse_value(without_unit(row[0]))) &&
        table.rows.size() == 1)
      refuse(
          "a header must say what the two numbers are, such as \"start,label\" or \"seconds,end\"");
    read_length(row, event);
    if (file_) event.file = unquoted(row[*file_]);
    if (file_ && event.file.empty()) refuse("the row names no file");
    if (channel_) event.channel = read_count(row[*channel_], "a row or channel is a number from 0");
    for (const std::size_t column : labels_) event.labels.push_back(unquoted(row[column]));
  }

  void read_length(const TableRow& row, TimedEvent& event) {
    const std::optional<std::size_t> column = duration_ ? duration_ : end_;
    if (!column || std::isnan(parse_value(row[*column]).value_or(0))) return;
    const std::optional<double> own = stated_unit(*column);
    const std::optional<double> of_start =
        event.start.in_seconds ? start_unit_.value_or(1) : start_unit_;
    event.length = read_position(row[*column], own ? own : of_start);
    table.is_unit_in_doubt = table.is_unit_in_doubt || (!of_start && own != 0);
    if (duration_) return;
    event.length.amount -= event.start.amount;
    if (event.length.amount < 0 || event.length.in_seconds != event.start.in_seconds)
      refuse("the end lies before the start, or has another unit");
  }

  Duration read_position(std::string_view cell, std::optional<double> unit) {
    const std::string_view number = without_unit(cell);
    const double value = parse_value(number).value_or(NAN);
    if (!std::isfinite(value) || number.starts_with('-'))
      refuse(fmt::format("{:?} is not a number from 0 up", cell.substr(0, 40)));
    if (unit > 0 || number.size() < cell.size()) {
      marks_.see(number, line_);
      return Duration::seconds(number.size() < cell.size() ? value : value * *unit);
    }
    const bool may_be_seconds = head_.names.empty() && !unit &&
                                cell.find_first_of(".,") < cell.size() &&
                                cell.find_first_of("eE") == std::string_view::npos;
    return read_count(cell,
                      "samples are a whole number without marks; for seconds, call the "
                      "column \"seconds\", write 2.5s, or give `time_unit=s`",
                      may_be_seconds);
  }

  [[nodiscard]] std::size_t read_count(std::string_view cell, std::string_view rule,
                                       bool is_unclear = false) const {
    const double value = parse_value(cell).value_or(NAN);
    const bool may_have_thousands = cell.size() > 4 && cell.find_last_of(".,") == cell.size() - 4;
    if (!(value >= 0 && value <= 0x1p53) || value != std::floor(value) || may_have_thousands ||
        is_unclear)
      refuse(fmt::format("{:?} does not fit: {}", cell.substr(0, 40), rule));
    return static_cast<std::size_t>(value);
  }

  std::string name_;
  TableHead head_;
  std::size_t line_;
  std::size_t start_ = 0;
  std::optional<double> start_unit_;
  std::optional<std::size_t> file_, channel_, duration_, end_;
  std::vector<std::size_t> labels_;
  DecimalMarks marks_;
};

}  // namespace

EventTable read_event_table(const std::filesystem::path& path, const std::string& unit) {
  return EventParser(detail::File(path), unit).table;
}

}  // namespace planeflow::datasets
