#include "events/event_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>
#include <utility>

#include <planeflow/detail/text.hpp>

#include "readers/tables/fields.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using Cells = std::vector<std::string_view>;
using Names = std::span<const std::string_view>;

constexpr std::size_t most_events = 10'000'000;
constexpr std::size_t most_event_columns = 1000;

/// Of a column's names, the first that the header has counts.
constexpr auto seconds_names = std::to_array<std::string_view>(
    {"seconds", "start_s", "start_seconds", "time_s", "onset", "onset_s"});
constexpr auto samples_names =
    std::to_array<std::string_view>({"start", "start_sample", "start_samples", "sample"});
constexpr auto file_names =
    std::to_array<std::string_view>({"file", "filename", "file_name", "path", "source"});
constexpr auto signal_names = std::to_array<std::string_view>({"row", "channel"});

std::optional<std::size_t> find_column(const Cells& cells, Names names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(cells, name, plain_name);
    if (found != cells.end()) return static_cast<std::size_t>(found - cells.begin());
  }
  return std::nullopt;
}

bool names_the_starts(const Cells& cells) {
  return find_column(cells, seconds_names) || find_column(cells, samples_names);
}

std::string_view without_unit(std::string_view cell) {
  return cell.ends_with('s') ? detail::trimmed(cell.substr(0, cell.size() - 1)) : cell;
}

bool is_position(std::string_view cell) {
  return std::isfinite(parse_value(without_unit(cell)).value_or(NAN));
}

/// Not if it starts with what a spreadsheet shows for an error, such as #N/A or #DIV/0!.
bool may_be_comment(std::string_view line) {
  const std::string_view first = line.substr(0, line.find_first_of(",;\t "));
  return first.starts_with('#') && first != "#N/A" && !first.ends_with('!') &&
         !first.ends_with('?');
}

class EventParser {
 public:
  explicit EventParser(std::string name) : name_(std::move(name)) {}

  void take(const Line& line) {
    line_ = line.number;
    if (line.text.find('\0') != std::string_view::npos)
      refuse("it is UTF-16 or not text at all; save the table as UTF-8");
    if (line.text.find_first_not_of(" \t,;\"") == std::string::npos) return;
    if (table_.rows.empty() && take_header(line.text)) return;
    if (line.text.starts_with("# ") || (!separator_ && !begins_without_header(line.text))) return;
    split(line.text, *separator_, cells_);
    if (cells_.empty()) return;
    // A label in the first column may start with # too.
    if (may_be_comment(line.text) && (start_ == 0 || start_ >= cells_.size())) return;
    add_row();
  }

  EventTable finish() {
    if (table_.rows.empty()) refuse_data("{} lists no event", name_);
    marks_.check(name_);
    for (EventTable::Row& row : table_.rows) row.labels.resize(table_.label_names.size());
    return std::move(table_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    refuse_data("{}:{}: {}", name_, line_, cause);
  }

  /// The last line above the rows that names their starts is the header, since a title may have
  /// such a word too. NumPy writes it as a comment.
  bool take_header(std::string_view text) {
    const bool is_comment = text.starts_with('#');
    if (is_comment && has_plain_header_) return false;
    if (text.starts_with("# ")) text.remove_prefix(2);
    std::string separators = separators_of(text);
    // "Start (s)" is one name, not two.
    if (separators == " " && names_the_starts({text})) separators.front() = '\t';
    for (const char separator : separators) {
      split(text, separator, cells_);
      if (!names_the_starts(cells_) || std::ranges::any_of(cells_, is_position)) continue;
      separator_ = separator;
      has_plain_header_ = !is_comment;
      read_header();
      return true;
    }
    return false;
  }

  /// Whether this line is the first row, rather than a title.
  bool begins_without_header(std::string_view text) {
    if (may_be_comment(text)) return false;
    const std::string separators = separators_of(text);
    split(text, separators[0], cells_);
    if (!has_title_ && !cells_.empty() && (is_position(cells_[0]) || text.starts_with('#'))) {
      separator_ = separators[0];
      return true;
    }
    if (separators[0] == ' ' ? cells_.size() < 3 && !cells_.empty() && is_position(cells_[0])
                             : std::ranges::any_of(cells_, is_position)) {
      refuse(
          "no header above this row names the column of starts; call it \"start\" if it counts "
          "samples, or \"seconds\"");
    }
    has_title_ = true;
    return false;
  }

  void read_header() {
    width_ = cells_.size();
    label_columns_.clear();
    table_.label_names.clear();
    const auto seconds = find_column(cells_, seconds_names);
    in_seconds_ = seconds.has_value();
    start_ = seconds ? *seconds : find_column(cells_, samples_names).value_or(0);
    file_ = find_column(cells_, file_names);
    signal_ = find_column(cells_, signal_names);
    if (std::ranges::count(cells_, plain_name(cells_[start_]), plain_name) > 1)
      refuse(fmt::format("two columns are called {:?}", cells_[start_]));
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      // A column without a name numbers the rows.
      if (column != start_ && column != file_ && column != signal_ && !cells_[column].empty())
        add_label(column, unquoted(cells_[column]));
    }
  }

  void add_label(std::size_t column, std::string name) {
    if (column >= most_event_columns)
      refuse(fmt::format("the table passes the limit of {} columns", most_event_columns));
    label_columns_.push_back(column);
    table_.label_names.push_back(std::move(name));
  }

  void add_row() {
    if (table_.rows.size() == most_events)
      refuse(fmt::format("the table passes the limit of {} events", most_events));
    if (width_ && cells_.size() > *width_) {
      refuse(
          fmt::format("the row has {} cells, but the header has {}; put quotes around a cell "
                      "with a separator in it",
                      cells_.size(), *width_));
    }
    while (!width_ && label_columns_.size() + 1 < cells_.size())
      add_label(label_columns_.size() + 1, "");
    cells_.resize(width_.value_or(label_columns_.size() + 1));
    if (std::ranges::any_of(cells_, [](auto cell) {
          return cell.starts_with('"') && std::ranges::count(cell, '"') % 2 != 0;
        }))
      refuse("a quoted text goes on over the line's end; take the line break out of it");

    EventTable::Row row{.line = line_, .start = read_start(cells_[start_])};
    if (file_) row.file = unquoted(cells_[*file_]);
    if (file_ && row.file.empty()) refuse("the row names no file");
    if (signal_) row.signal = read_count(cells_[*signal_], "a row or channel is a number from 0");
    for (const std::size_t column : label_columns_) row.labels.push_back(unquoted(cells_[column]));
    table_.rows.push_back(std::move(row));
  }

  Duration read_start(std::string_view cell) {
    const std::string_view number = without_unit(cell);
    if (!is_position(cell) || number.starts_with('-'))
      refuse(fmt::format("the start is {:?}, which is not a number from 0 up", cell.substr(0, 40)));
    if (in_seconds_ || number.size() < cell.size()) {
      marks_.see(number, line_);
      return Duration::seconds(parse_value(number).value_or(0));
    }
    // Without a header, "1,5" may be one and a half, or sample 1 with the label 5.
    if (!width_ && separator_ == ',' && cells_.size() == 2 && parse_value(cells_[1]))
      refuse("a header must say what the two numbers are, such as \"start,label\"");
    const bool may_be_seconds = !width_ && cell.find_first_of(".,") != std::string_view::npos &&
                                cell.find_first_of("eE") == std::string_view::npos;
    return read_count(cell,
                      "a start is a whole number of samples without marks; for seconds, call the "
                      "column \"seconds\" or write 2.5s",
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
  std::size_t line_ = 0;
  Cells cells_;
  bool has_title_ = false;
  bool has_plain_header_ = false;
  /// Known from the header or the first row on.
  std::optional<char> separator_;
  /// The header's.
  std::optional<std::size_t> width_;
  std::size_t start_ = 0;
  bool in_seconds_ = false;
  std::optional<std::size_t> file_;
  std::optional<std::size_t> signal_;
  std::vector<std::size_t> label_columns_;
  DecimalMarks marks_;
  EventTable table_;
};

}  // namespace

EventTable read_event_table(const std::filesystem::path& path) {
  const detail::File file(path);
  EventParser parser(path.string());
  for_each_line(file, 0, file.size(), [&](const Line& line) {
    parser.take(line);
    return true;
  });
  return parser.finish();
}

}  // namespace planeflow::datasets
