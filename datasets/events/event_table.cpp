#include "events/event_table.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <fstream>

#include <planeflow/detail/text.hpp>

#include "readers/reader.hpp"
#include "readers/tables/table_head.hpp"
#include "readers/tables/time_stamps.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_events = 10'000'000;
constexpr std::size_t most_event_columns = 1000;
constexpr std::string_view start_names =
    "seconds start_s start_seconds time_s onset onset_s start start_sample start_samples sample "
    "start* onset* begin* time*";

/// The first of the names that the header has. After a name with a *, a unit may follow.
std::optional<std::size_t> find_column(const Fields& cells, std::string_view names) {
  Fields each;
  split(names, ' ', each);
  for (const std::string_view name : each) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::string own = plain_name(cells[column]);
      if (own == name) return column;
      if (!name.ends_with('*') || !own.starts_with(name.substr(0, name.size() - 1))) continue;
      std::string rest = plain_name(own.substr(name.size() - 1));
      if (rest.starts_with("time")) rest = plain_name(rest.substr(4));
      if (rest.empty() || is_among(rest, "sample samples") || unit_of_time(rest)) return column;
    }
  }
  return std::nullopt;
}

std::string_view without_unit(std::string_view cell) {
  return cell.ends_with('s') ? detail::trimmed(cell.substr(0, cell.size() - 1)) : cell;
}
bool is_position(std::string_view cell) { return is_number(without_unit(cell)); }
bool names_the_starts(const Fields& cells) {
  return find_column(cells, start_names) && std::ranges::none_of(cells, is_position);
}
constexpr EventLayout event_layout{names_the_starts, is_position};

class EventParser {
 public:
  EventParser(const OpenFile& file, const std::string& unit)
      : head_(find_table_head(file, {}, &event_layout)), line_(head_.header_line) {
    read_header(unit);
    for_each_row(file, head_, head_.first, file.size(), [this](const TableRow& row) {
      line_ = row.line.number;
      if (!row.fields.empty()) add_row(row);
      return true;
    });
    if (table.rows.empty()) throw NoEvents(head_.file + " lists no event");
    marks_.check(head_.file);
    for (const std::size_t column : labels_) table.label_names.push_back(head_.name(column));
    for (EventTable::Row& row : table.rows) row.labels.resize(labels_.size());
  }

  EventTable table;

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    refuse_data("{}:{}: {}", head_.file, line_, cause);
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
      refuse(start ? "the starts have no unit; call their column \"seconds\", or give `time_unit`"
                   : "call the column of starts \"seconds\", or \"start\" if it counts samples");
    }
    if (start && std::ranges::count(cells, plain_name(cells[start_]), plain_name) > 1)
      refuse(fmt::format("two columns are called {:?}", cells[start_]));
    file_ = find_column(cells, "file filename file_name path source");
    channel_ = find_column(cells, "row channel");
    duration_ = find_column(cells, "duration* dur*");
    const bool is_onset = plain_name(head_.name(start_)).starts_with("onset");
    end_ = find_column(cells, is_onset ? "end* stop* offset*" : "end* stop*");
    if (end_ && !duration_ && !stated_unit(*end_) &&
        find_column(cells, "start").value_or(start_) != start_)
      refuse("the end may belong to either start; give its name a unit, as in \"end_s\"");
    // A column without a name numbers the rows.
    for (std::size_t i = 0; i < std::min(cells.size(), most_event_columns); ++i) {
      if (i != start_ && i != file_ && i != channel_ && !cells[i].empty()) labels_.push_back(i);
    }
  }

  void add_row(const TableRow& row) {
    if (table.rows.size() == most_events || row.fields.size() > most_event_columns)
      refuse(fmt::format("the limit is {} events of {} columns", most_events, most_event_columns));
    if (!head_.names.empty()) head_.require_width(row, head_.width);
    while (head_.names.empty() && labels_.size() + 1 < row.fields.size())
      labels_.push_back(labels_.size() + 1);
    if (has_open_quote(row.fields)) refuse("a quoted text has a line break in it");

    EventTable::Row& event = table.rows.emplace_back();
    event.line = line_;
    event.start = read_position(row[start_], start_unit_);
    // "1,5" may be one and a half, and "10,11" a start and an end.
    const bool has_comma = head_.separator == ',' && head_.width == 2 && !event.start.in_seconds;
    if (head_.names.empty() && table.rows.size() == 1 && is_position(row[1]) &&
        (has_comma || parse_value(without_unit(row[1])) > parse_value(without_unit(row[0]))))
      refuse("a header must say what the two numbers are, such as \"seconds,end\"");
    read_length(row, event);
    if (file_) event.file = unquoted(row[*file_]);
    if (file_ && event.file.empty()) refuse("the row names no file");
    if (channel_) event.channel = read_count(row[*channel_], "a row or channel");
    for (const std::size_t column : labels_) event.labels.push_back(unquoted(row[column]));
  }

  void read_length(const TableRow& row, TimedEvent& event) {
    const std::optional<std::size_t> column = duration_ ? duration_ : end_;
    if (!column || !starts_with_digit(row[*column])) return;
    const auto own = stated_unit(*column);
    const auto of_start = event.start.in_seconds ? start_unit_.value_or(1) : start_unit_;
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
    // Without a header, "1.0" is more likely a second than a sample.
    if (head_.names.empty() && !unit && cell.find_first_of(".,") < cell.size() && !has_letter(cell))
      refuse("the starts may be seconds; call their column \"seconds\", or give `time_unit=s`");
    return read_count(cell, "samples; a column \"seconds\" has seconds");
  }

  [[nodiscard]] std::size_t read_count(std::string_view cell, std::string_view what) const {
    const double value = parse_value(cell).value_or(NAN);
    const bool may_have_thousands = cell.size() > 4 && cell.find_last_of(".,") == cell.size() - 4;
    if (!(value >= 0 && value <= 0x1p53) || value != std::floor(value) || may_have_thousands)
      refuse(
          fmt::format("{:?} is not a whole number without marks for {}", cell.substr(0, 40), what));
    return static_cast<std::size_t>(value);
  }

  TableHead head_;
  std::size_t line_, start_ = 0;
  std::optional<double> start_unit_;
  std::optional<std::size_t> file_, channel_, duration_, end_;
  std::vector<std::size_t> labels_;
  DecimalMarks marks_;
};

}  // namespace

EventTable read_event_table(const std::filesystem::path& path, const std::string& unit) {
  try {
    return EventParser(OpenFile(Location(path)), unit).table;
  } catch (const UnrelatedFile& error) {
    const std::string cause = fmt::format(
        R"({}; events need a row each, and a column "seconds" or "start")", error.what());
    std::ifstream text(path);
    std::string line;
    std::getline(text >> std::ws, line);
    // A single line with a number in it is an event that could not be read, and no header.
    const auto starts_number = [](unsigned char before, unsigned char letter) {
      return std::isdigit(letter) != 0 && std::isalnum(before) == 0 && before != '_';
    };
    line.insert(0, 1, ' ');
    if ((text >> std::ws).eof() && std::ranges::adjacent_find(line, starts_number) == line.end())
      throw NoEvents(cause);
    refuse_data("{}", cause);
  }
}

}  // namespace planeflow::datasets
