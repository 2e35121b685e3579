#include "readers/tables/table_head.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>

#include "readers/reader.hpp"
#include "readers/tables/time_stamps.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_lines_above = 1000;
/// So far a table is looked for below too many lines, to tell it from a text that has none.
constexpr std::size_t farthest_table = std::size_t{1} << 22U;

constexpr std::string_view digits = "0123456789";

/// Without the symbols beyond ASCII, such as a typeset minus, a no-break space or a currency sign.
/// A full-width digit becomes 0, and a letter of another script x.
std::string outline_of(std::string_view field) {
  std::string outline;
  for (; !field.empty(); field.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(field.front());
    // UTF-8 has its symbols under these first bytes.
    const bool is_symbol = byte <= 0xc2 || byte == 0xe2 || byte == 0xef;
    if (byte < 0x80) {
      outline += field.front();
    } else if (field >= "\uff10" && field < "\uff1a") {
      outline += '0';
    } else if (!is_symbol) {
      outline += 'x';
    }
  }
  return outline;
}

/// Also a number that is mistyped, or a date.
bool looks_numeric(std::string_view field) {
  const std::string outline = outline_of(field);
  return outline.find_first_of(digits) != std::string::npos &&
         outline.find_first_not_of("0123456789+-.,:/ eE") == std::string::npos &&
         outline.find_first_of("eE") != 0;
}

/// Whether a digit comes before any letter, as in a value with a unit.
bool starts_with_number(std::string_view field) {
  const std::string outline = outline_of(field);
  const auto first = std::ranges::find_if(outline, [](char c) { return std::isalnum(c) != 0; });
  return first != outline.end() && digits.find(*first) != std::string_view::npos;
}

bool is_value(std::string_view field) { return parse_value(field).has_value(); }

bool is_known_value(std::string_view field) {
  return !std::isnan(parse_value(field).value_or(NAN));
}

bool has_letter(std::string_view field) {
  return std::ranges::any_of(outline_of(field), [](char c) { return std::isalpha(c) != 0; });
}

void require_text(const std::string& name, std::string_view line) {
  if (line.find('\0') == std::string_view::npos) return;
  const std::string cause = fmt::format(
      "cannot read {}: it is UTF-16 or not text at all; save a table as UTF-8, and give --raw for "
      "samples without a header",
      name);
  // What starts with this mark is text, and may well be a table that should not be passed over.
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) refuse_data("{}", cause);
  throw UnrelatedFile(cause);
}

/// Whether they count up from this number, as the names that programs give columns.
bool counts_up(const Fields& values, std::size_t from) {
  return values.size() >= 3 &&
         std::ranges::all_of(values, [&](auto field) { return field == std::to_string(from++); });
}

Fields values_of(const TableHead& head, const Fields& fields) {
  Fields values;
  for (std::size_t column = 0; column < fields.size(); ++column) {
    if (head.holds_value(column, fields.size())) values.push_back(fields[column]);
  }
  return values;
}

class HeadFinder {
 public:
  HeadFinder(const detail::File& file, const Inputs& inputs)
      : file_(&file), name_(file.name().string()) {
    head_.labels = LabelColumns(inputs);
  }

  /// Learns the separator and the columns of text from the rows that lie below any title.
  void study_rows() {
    std::deque<std::string> last;
    for_each_line(*file_, 0, file_->size(), [&](const Line& line) {
      require_text(name_, line.text);
      if (!line.text.starts_with('#') && line.text.find_first_of(digits) != std::string::npos)
        last.emplace_back(line.text);
      if (last.size() > 16) last.pop_front();
      return line.number < most_lines_above + 32;
    });
    if (last.empty()) return;
    // The very last may be a footer, or cut short.
    const std::string& model = last[last.size() - (last.size() > 2 ? 2 : 1)];
    std::ptrdiff_t most = -1;
    for (const char separator : separators_of(model)) {
      const std::size_t cells = split(model, separator, fields_);
      const auto numbers = std::ranges::count_if(fields_, is_known_value);
      if (numbers <= most) continue;
      most = numbers;
      head_.separator = separator;
      body_cells_ = cells;
    }
    head_.text_columns.assign(body_cells_, true);
    dates_.assign(body_cells_, false);
    std::size_t alike = 0;
    for (const std::string& line : last) {
      if (split(line, head_.separator, fields_) != body_cells_) continue;
      ++alike;
      for (std::size_t column = 0; column < fields_.size(); ++column) {
        if (is_known_value(fields_[column])) head_.text_columns[column] = false;
        if (&line == &model) dates_[column] = parse_stamp(fields_[column]).has_value();
      }
    }
    // Sentences have words between their numbers too.
    if (2 * alike <= last.size() || head_.separator == ' ') head_.text_columns = dates_;
    if (2 * alike <= last.size()) body_cells_ = 0;
  }

  TableHead find() {
    for_each_line(*file_, 0, file_->size(), [this](const Line& line) { return take(line); });
    head_.cells = split(first_row_, head_.separator, fields_);
    width_ = fields_.size();
    if (const auto name = head_.labels.unplaced(); name && has_numbers()) {
      refuse_data("{} has no column {:?} for --label-columns{}", name_, *name,
                  above_.empty() ? ""
                                 : fmt::format("; line {} is {:?}", above_[0].number,
                                               above_[0].text.substr(0, 200)));
    }
    if (head_.line > 0) read_names();
    // Whatever stands above the names of columns that are signals is about the recording.
    const bool has_preamble = body_cells_ > 0 && !head_.names.empty();
    for (const KeptLine& line : above_) {
      if (!has_preamble || &line == &above_.back()) check_line_above(line);
    }
    if (head_.line == 0) refuse_no_table();
    if (!above_.empty()) check_header(above_.back());
    head_.lines_above = lines_above_;
    head_.padding = head_.cells - std::min(head_.cells, std::max(width_, head_.names.size()));
    if (first_empty_ && head_.cells == 1) std::tie(head_.offset, head_.line) = *first_empty_;
    return std::move(head_);
  }

 private:
  struct KeptLine {
    std::string text;
    std::size_t number = 0;
  };

  /// Returns whether the next line is needed.
  bool take(const Line& line) {
    require_text(name_, line.text);
    const char separator = split_best(line.text);
    if (fields_.empty()) {
      if (head_.line == 0 && !first_empty_ && line.text == "\"\"")
        first_empty_.emplace(line.offset, line.number);
      return true;
    }
    if (head_.is_comment(line.text, fields_)) {
      if (head_.line == 0) take_comment(line);
      return true;
    }
    if (head_.line > 0) {
      if (separator == ' ') return false;
      // What looked like a label and a value was a title, such as "Sensor 3".
      head_.line = 0;
    }
    const bool has_names = head_.labels.find_names(fields_);
    Fields values = values_of(head_, fields_);
    const bool has_unnamed_column = fields_[0].empty();
    if (has_unnamed_column && head_.holds_value(0, fields_.size())) values.erase(values.begin());
    const bool is_header = has_names || (has_unnamed_column && counts_up(values, 0));
    if (is_header || !is_first_row()) return keep_above(line, is_header);
    if (lines_above_ > most_lines_above) return take_past_limit(line);
    if (above_.empty()) check_numbering(line, values);
    head_.offset = line.offset;
    head_.line = line.number;
    head_.separator = separator;
    first_row_ = line.text;
    return separator == ' ' && head_.labels.count() > 0 && body_cells_ == 0;
  }

  /// NumPy writes a header as a comment.
  void take_comment(const Line& line) {
    comment_ = {std::string(line.text.substr(1)), line.number};
    split(comment_.text, body_cells_ > 0 ? head_.separator : separators_of(comment_.text)[0],
          fields_);
    if (head_.labels.unplaced()) head_.labels.find_names(fields_);
  }

  bool keep_above(const Line& line, bool is_header) {
    first_empty_.reset();
    follows_header_ = cells_ == body_cells_ && fields_.size() == cells_;
    if (is_header) sure_header_ = line.number;
    if (++lines_above_ <= most_lines_above) above_.push_back({std::string(line.text), line.number});
    return lines_above_ <= most_lines_above || line.offset < farthest_table;
  }

  /// A long text may have a number on a line of its own, but hardly two in a row.
  bool take_past_limit(const Line& line) {
    if (std::exchange(late_row_, line.number) + 1 != line.number) return true;
    refuse_data("{}:{}: the table passes the limit of {} lines above its first row", name_,
                line.number - 1, most_lines_above);
  }

  /// Splits at the first separator that makes the line a row, since a label may hold another.
  char split_best(std::string_view line) {
    const std::string candidates =
        body_cells_ > 0 ? std::string(1, head_.separator) : separators_of(line);
    for (const char separator : candidates) {
      cells_ = split(line, separator, fields_);
      if (candidates.size() == 1 || head_.is_row(fields_)) return separator;
    }
    cells_ = split(line, candidates[0], fields_);
    return candidates[0];
  }

  [[nodiscard]] bool is_first_row() const {
    // A date with an empty cell after it begins a single column with a missing value.
    if (body_cells_ == 0) {
      return head_.is_row(fields_) || (fields_.size() == head_.labels.skipped() &&
                                       cells_ == fields_.size() + 1 && parse_stamp(fields_[0]));
    }
    if (cells_ != body_cells_ && !follows_header_) return false;
    const auto date = static_cast<std::size_t>(std::ranges::find(dates_, true) - dates_.begin());
    if (date == dates_.size()) return head_.is_row(fields_);
    return date < fields_.size() && parse_stamp(fields_[date]) &&
           (fields_.size() > 1 || follows_header_);
  }

  void check_numbering(const Line& line, const Fields& values) {
    constexpr std::string_view advice =
        "and so on may be the columns' names or a signal; start the line with \"# \" if it is a "
        "header, or write";
    if (counts_up(values, 0))
      refuse_data("{}:{}: 0, 1, 2 {} 0.0 if it is not", name_, line.number, advice);
    if (counts_up(values, 1)) {
      head_.warnings.push_back(fmt::format(
          "{}:{}: 1, 2, 3 {} 1.0 if it is not. It is read as samples", name_, line.number, advice));
    }
  }

  [[nodiscard]] bool has_numbers() const {
    return head_.line > 0 || std::ranges::any_of(above_, [](const KeptLine& line) {
             Fields fields;
             split(line.text, separators_of(line.text)[0], fields);
             return 2 * std::ranges::count_if(fields, is_known_value) >= std::ssize(fields);
           });
  }

  /// Empty unless the line has a cell for each column.
  [[nodiscard]] std::vector<std::string> names_in(const KeptLine& line) const {
    Fields fields;
    split(line.text, head_.separator, fields);
    std::vector<std::string> names;
    if (fields.size() < width_ || fields.size() > head_.cells) return names;
    for (const std::string_view field : fields) names.push_back(unquoted(field));
    return names;
  }

  void read_names() {
    if (!above_.empty()) head_.names = names_in(above_.back());
    if (head_.names.empty() && comment_.number + 1 == head_.line) head_.names = names_in(comment_);
    if (above_.size() >= 2 && width_ >= 2) read_units();
  }

  /// A line of units may stand below the names. Unlike names, units repeat or are left empty.
  void read_units() {
    std::vector<std::string> upper = names_in(above_[above_.size() - 2]);
    std::vector<std::string> lower = head_.names;
    if (Fields fields;
        lower.empty() && split(above_.back().text, head_.separator, fields) == head_.cells) {
      lower.assign(fields.begin(), fields.end());
      lower.resize(upper.size());
    }
    if (upper.empty() || upper.size() != lower.size()) return;
    std::vector<std::string> sorted = lower;
    std::ranges::sort(sorted);
    const auto has_time = [](const auto& names) { return std::ranges::any_of(names, names_time); };
    if (std::ranges::adjacent_find(sorted) == sorted.end() &&
        !(has_time(upper) && !has_time(lower) && (lower[0].empty() || seconds_per_unit(lower[0]))))
      return;
    head_.names = std::move(upper);
    head_.units = std::move(lower);
  }

  [[noreturn]] void refuse_header(const KeptLine& line, std::size_t column,
                                  std::string_view field) const {
    refuse_field(*file_, line.number, column, field,
                 "; if the line is a header, start it with \"# \"");
  }

  /// Refuses the first of the line's values that is none, if there is one.
  void require_values(const KeptLine& line, const Fields& fields) const {
    for (std::size_t column = 0; column < fields.size(); ++column) {
      if (head_.holds_value(column, fields.size()) && !is_value(fields[column]))
        refuse_header(line, column, fields[column]);
    }
  }

  /// A line above the table that has so many numbers is more likely a row with a mistake.
  void check_line_above(const KeptLine& line) const {
    if (line.number == sure_header_) return;
    Fields fields;
    split(line.text, head_.line > 0 ? head_.separator : separators_of(line.text)[0], fields);
    const Fields values = values_of(head_, fields);
    const auto numbers = static_cast<std::size_t>(std::ranges::count_if(values, looks_numeric));
    if (2 * numbers <= values.size() &&
        (numbers == 0 || fields.size() != width_ || !looks_numeric(values[0])))
      return;
    require_values(line, fields);
    if (std::ranges::count(line.text, '"') % 2 != 0) {
      refuse_data("{}:{}: a quoted text goes on over the line's end; take the line break out of it",
                  name_, line.number);
    }
    if (body_cells_ > 0 && line.number != sure_header_) {
      refuse_data(
          "{}:{}: the line has numbers, but is not like the rows below; mend it, or start "
          "it with \"# \"",
          name_, line.number);
    }
  }

  /// The line just above the first row may also be a row that has gone wrong in a quieter way.
  void check_header(const KeptLine& line) {
    Fields fields;
    split(line.text, head_.separator, fields);
    const Fields values = values_of(head_, fields);
    if (fields.empty()) return;
    if (head_.holds_value(0, width_) && fields.size() == width_ && fields[0].empty() &&
        body_cells_ == 0) {
      refuse_data(
          "{}:{}: the first column has no name, as one that numbers the rows; add --skip-columns "
          "1, "
          "or name it",
          name_, line.number);
    }
    if (line.number == sure_header_) return;
    const std::string_view only = values.empty() ? fields.back() : values.back();
    const std::string_view last_word = only.substr(only.rfind(' ') + 1);
    const bool ends_in_fraction =
        is_value(last_word) && last_word.find_first_of(".,") != std::string_view::npos;
    const std::string_view value =
        head_.separator == ' ' && head_.labels.count() == 0 ? line.text : only;
    if (width_ == head_.labels.count() + 1) {
      if (only.starts_with('#') || ends_in_fraction || starts_with_number(value))
        refuse_header(line, head_.labels.skipped(), value);
      if (!has_letter(line.text)) {
        head_.warnings.push_back(fmt::format(
            "{}:{}: {:?} is taken for a header; if it stands for a missing value, write NaN", name_,
            line.number, value.substr(0, 40)));
      }
    }
    // "10Hz,20Hz" names columns, but "$1.50,$2" or "(1.5),2V,3" is a row.
    if (fields.size() == width_ &&
        std::ranges::all_of(
            values, [](auto field) { return is_value(field) || starts_with_number(field); }) &&
        (std::ranges::any_of(values, is_value) || std::ranges::none_of(values, has_letter)))
      require_values(line, fields);
  }

  [[noreturn]] void refuse_no_table() const {
    if (lines_above_ > most_lines_above) {
      throw UnrelatedFile(
          fmt::format("{} holds no row of numbers within the limit of {} lines above a table",
                      name_, most_lines_above));
    }
    throw UnrelatedFile(name_ + (head_.labels.count() > 0
                                     ? " holds no row of numbers beside the columns of labels"
                                     : " holds no row of numbers; if its first columns have labels "
                                       "or dates, add --skip-columns"));
  }

  const detail::File* file_;
  std::string name_;
  TableHead head_;
  /// Of the line at hand.
  Fields fields_;
  std::size_t cells_ = 0;

  /// From `study_rows`: the cells of most rows, or 0, and which columns hold dates.
  std::size_t body_cells_ = 0;
  std::vector<bool> dates_;

  std::vector<KeptLine> above_;
  std::size_t lines_above_ = 0;
  KeptLine comment_;
  bool follows_header_ = false;
  /// The numbers of a line that cannot be a row, and of the latest row past the limit.
  std::size_t sure_header_ = 0;
  std::size_t late_row_ = 0;
  /// The offset and the number of the first line below the header that is one empty cell.
  std::optional<std::pair<std::size_t, std::size_t>> first_empty_;
  std::string first_row_;
  std::size_t width_ = 0;
};

}  // namespace

bool TableHead::is_row(const Fields& fields) const {
  const Fields values = values_of(*this, fields);
  return !values.empty() && std::ranges::all_of(values, is_value);
}

bool TableHead::has_mostly_numbers(const Fields& fields) const {
  const Fields values = values_of(*this, fields);
  return 2 * std::ranges::count_if(values, is_known_value) > std::ssize(values);
}

bool TableHead::is_comment(std::string_view text, const Fields& fields) const {
  if (!text.starts_with('#')) return false;
  if (text.starts_with("# ")) return true;
  if (fields[0] == "#N/A" || fields[0].ends_with('!') || fields[0].ends_with('?')) return false;
  if (holds_value(0, fields.size())) return true;
  const Fields values = values_of(*this, fields);
  const bool has_its_cells = fields.size() + padding == cells && separator != ' ';
  return !is_row(fields) && !has_mostly_numbers(fields) &&
         !(has_its_cells && std::ranges::any_of(values, is_known_value));
}

void refuse_field(const detail::File& file, std::size_t line, std::size_t column,
                  std::string_view field, std::string_view advice) {
  refuse_data(
      "{}:{}: column {} holds {:?}, which is not a number; if that column has labels or "
      "dates, add {}{}",
      file.name().string(), line, column + 1, field.substr(0, 40),
      column < 4 ? fmt::format("--skip-columns {} or --label-columns {}", column + 1, column)
                 : fmt::format("--label-columns {}", column),
      advice);
}

TableHead find_table_head(const detail::File& file, const Inputs& inputs) {
  return HeadFinder(file, inputs).find();
}

TableHead find_head_of_columns(const detail::File& file, const Inputs& inputs) {
  HeadFinder finder(file, inputs);
  finder.study_rows();
  return finder.find();
}

}  // namespace planeflow::datasets
