#include "readers/tables/table_head.hpp"

#include <map>
#include <set>

#include "readers/reader.hpp"
#include "readers/sniff.hpp"
#include "readers/tables/time_stamps.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_lines_above = 1000;
/// So many lines at the end of the file's top show what a row is like.
constexpr std::size_t typical_rows = 32;

bool is_datum(char kind) { return kind == 'n' || kind == 'd'; }
long data_in(std::string_view kinds) { return std::ranges::count_if(kinds, is_datum); }
bool has_digit(std::string_view text) { return text.find_first_of("0123456789") < text.size(); }

/// Such as #N/A or #DIV/0!.
bool is_spreadsheet_error(std::string_view cell) {
  return cell.starts_with('#') && (cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?'));
}

/// A line that starts with # is one, unless it goes on as a row does.
bool is_comment(std::string_view text, const Fields& cells, std::size_t width) {
  if (!text.starts_with('#') || is_spreadsheet_error(cells[0])) return false;
  const long numbers = std::ranges::count_if(cells, is_number) + is_number(cells[0].substr(1));
  return text.starts_with("# ") || 2 * std::size_t(numbers) < std::max(cells.size(), width / 2);
}

[[noreturn]] void refuse_nuls(const std::string& file, std::size_t line) {
  refuse_data("{}:{}: the table has NUL bytes, as after a power cut; remove them", file, line);
}

/// Whether the numbers among three or more cells are 0, 1, 2... or 1, 2, 3...
bool counts_up(Fields cells) {
  const std::size_t others = std::erase_if(cells, std::not_fn(is_number));
  std::size_t next = !cells.empty() && cells[0] == "1" ? 1 : 0;
  return cells.size() > (others > 0 ? 1 : 2) &&
         std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(next++); });
}

/// Whether five or more cells rise in equal steps, as times or wavelengths in a header do.
bool is_progression(const Fields& cells) {
  const auto step = [&](auto i) { return *parse_value(cells[i]) - *parse_value(cells[i - 1]); };
  for (std::size_t i = 2; i < cells.size(); ++i) {
    if (!(std::abs(step(i) - step(1U)) < 0.01 * step(1U))) return false;
  }
  return cells.size() >= 5;
}

/// Unlike names, units repeat, are left empty or a dash, or stand in brackets.
bool are_units(const Fields& lower, const Fields& upper) {
  const auto is_time_name = [](auto cell) { return names_time(cell) && !unit_of_time(cell); };
  const auto is_bracketed = [](auto cell) { return cell.find_first_of("([-") == 0; };
  return lower.size() > 1 && std::ranges::none_of(lower, is_time_name) &&
         (std::set(lower.begin(), lower.end()).size() < lower.size() ||
          std::ranges::any_of(lower, is_bracketed) ||
          (names_time(upper[0]) && (lower[0].empty() || unit_of_time(lower[0]))));
}

class HeadFinder {
 public:
  HeadFinder(const OpenFile& file, const Inputs& inputs, const EventLayout* events)
      : skipped_(inputs.skip_rows), events_(events) {
    head = {file.name(), file.size(), LabelColumns(inputs)};
    read_top(file);
    if (events == nullptr || !find_header_of_events()) {
      choose_separator();
      for (std::size_t i = 0; i < lines_.size() && head.labels.unplaced(); ++i) {
        if (head.labels.find_names(header_cells(lines_[i]))) head.header_line = lines_[i].at.line;
      }
      find_pattern();
      find_first_row();
      find_header();
      if (head.names.empty() && events == nullptr) check_first_row(lines_[first_]);
    }
    if (const auto name = head.labels.unplaced())
      refuse_data("{} has no column {:?} for `label_columns`", head.file, *name);
    head.first = lines_[first_].at;
    Fields fields;
    const std::size_t cells = split(lines_[first_].text, head.separator, fields);
    head.width = head.names.empty() ? std::max(head.width, fields.size()) : head.names.size();
    head.padding = cells - std::min(cells, std::max(fields.size(), head.width));
  }

  TableHead head;

 private:
  struct TopLine {
    std::string text;
    RowMark at;
  };

  /// Keeps the lines that are not empty, and of comments that follow one another the last.
  void read_top(const OpenFile& file) {
    std::size_t bytes = 0;
    for_each_line(file, 0, head.end, [&](const Line& line) {
      const bool is_empty = line.text.find_first_not_of(" \t,;\"") == std::string::npos;
      if (line.number <= skipped_ || (is_empty && line.text != "\"\"")) return true;
      if (line.text.find('\0') < line.text.size()) refuse_binary(line);
      const bool is_remark = line.text.starts_with("# ");
      if (is_remark && !lines_.empty() && lines_.back().text.starts_with("# ")) lines_.pop_back();
      lines_.push_back({std::string(line.text), {line.offset, line.number}});
      if (is_remark || lines_.size() < 4) return true;
      bytes += line.text.size();
      if (!has_digit(line.text)) return bytes < 4 * detail::MiB;
      return lines_.size() < most_lines_above + typical_rows && bytes < 256 * detail::KiB;
    });
    for (std::size_t i = lines_.size(), size = 0; i-- > 0 && last_.size() < typical_rows;) {
      if (lines_[i].text.starts_with("# ") || !has_digit(lines_[i].text)) continue;
      size += last_.emplace_back(lines_[i].text).size();
      if (size > 32 * detail::KiB && last_.size() > 2) break;
    }
  }

  [[noreturn]] void refuse_binary(const Line& line) const {
    const std::size_t nul = line.text.find('\0');
    if ((!lines_.empty() || line.text.find_first_not_of('\0', nul) > line.text.size()) &&
        is_text(line.text.substr(0, nul)) && std::ranges::all_of(lines_, is_text, &TopLine::text))
      refuse_nuls(head.file, line.number);
    const std::string cause = head.file +
                              " is UTF-16 or not text at all; save a table as UTF-8, "
                              "and give `raw` for samples without a header";
    // What starts with this mark is text, and may well be a table that should not be passed over.
    if (is_among(line.text.substr(0, 2), "\xff\xfe \xfe\xff")) refuse_data("{}", cause);
    throw UnrelatedFile(cause);
  }

  [[noreturn]] void refuse(const TopLine& line, std::string_view cause) const {
    refuse_data(
        "{}:{}: the line {:?} {}; {}", head.file, line.at.line, line.text.substr(0, 60), cause,
        events_ != nullptr
            ? "a line that starts with \"# \" is left out"
            : fmt::format("if the table starts below it, give `skip_rows={}`", line.at.line));
  }

  [[nodiscard]] Fields cells_of(std::string_view text) const {
    Fields fields;
    split(text, head.separator, fields);
    return fields;
  }
  /// NumPy writes a header as a comment.
  [[nodiscard]] Fields header_cells(const TopLine& line) const {
    const bool has_hash = line.text.starts_with('#') && line.text.find_first_of(",;\t") != 1;
    return cells_of(std::string_view(line.text).substr(has_hash ? 1 : 0));
  }
  [[nodiscard]] bool is_remark(const TopLine& line) const {
    return line.text.starts_with('#') && is_comment(line.text, cells_of(line.text), head.width);
  }

  /// In the letters of `TableHead::pattern`.
  [[nodiscard]] std::string kinds_of(std::string_view text) const {
    const Fields cells = cells_of(text);
    std::string kinds;
    for (const std::string_view cell : cells) {
      const char other = parse_value(cell) ? '-' : is_stamp(cell) ? 'd' : 't';
      const bool is_label =
          events_ != nullptr ? !kinds.empty() : head.labels.has(kinds.size(), cells.size());
      kinds += is_label                                                     ? 'l'
               : (events_ != nullptr ? events_->is_start : is_number)(cell) ? 'n'
                                                                            : other;
    }
    return kinds;
  }

  void take_names(const TopLine& line, const Fields& cells) {
    head.header_line = line.at.line;
    head.names.resize(cells.size());
    std::ranges::transform(cells, head.names.begin(), unquoted);
    head.labels.find_names(cells);
  }

  /// The last line above the rows that names the starts, since a title may do so too.
  bool find_header_of_events() {
    for (bool is_plain = false; first_ < lines_.size(); ++first_) {
      const TopLine& line = lines_[first_];
      const std::string own = separators_of(line.text);
      const char known = head.names.empty() ? own[0] : head.separator;
      for (const char separator : own == " " ? "\n " : own) {
        head.separator = separator;
        if ((is_plain && line.text[0] == '#') || !events_->is_header(header_cells(line))) continue;
        take_names(line, header_cells(line));
        is_plain = line.text[0] != '#';
        break;
      }
      if (head.header_line == line.at.line) continue;
      head.separator = known;
      const std::string kinds = is_remark(line) ? "" : kinds_of(line.text);
      if (!kinds.empty() && !head.names.empty()) return true;
      if (kinds.starts_with('n') && (known != ' ' || kinds.size() < 3)) return false;
    }
    if (!head.names.empty()) throw UnrelatedFile(head.file + " holds no row below its header");
    return false;
  }

  /// Each line votes for the separator that gives it the most numbers and the least text. Blanks
  /// need more numbers than words, which a sentence lacks.
  void choose_separator() {
    std::map<char, long> votes{{'\n', 0}};
    for (const std::string_view text : last_) {
      const std::string own = separators_of(text.substr(0, 512));
      long best = -512, weight = 0;
      char chosen = '\n';
      for (const char separator : own + ' ') {
        head.separator = separator;
        const std::string kinds = kinds_of(text.substr(0, 512));
        const long data = data_in(kinds), words = std::ranges::count(kinds, 't');
        const bool may_be_blank =
            kinds.size() > 1 && (own == " " ? words < data : words == 0 && best < weight);
        if ((separator != ' ' || may_be_blank) && data - words > best)
          std::tie(best, weight, chosen) = std::tuple(data - words, data, separator);
      }
      votes[chosen] += chosen == '\n' ? 0 : 1 + 8 * weight;
    }
    head.separator = std::ranges::max_element(votes, {}, [](auto& of) { return of.second; })->first;
  }

  /// The pattern that accounts for the most lines and numbers.
  void find_pattern() {
    std::map<std::string, long> weights;
    std::set<std::size_t> widths;
    long most = 0;
    head.width = 0;
    for (const std::string_view text : last_) {
      const std::string kinds = kinds_of(text),
                        pattern = kinds.substr(0, kinds.find_last_of("nd") + 1);
      if (pattern.empty()) continue;
      if (!widths.insert(kinds.size()).second) head.width = std::max(head.width, kinds.size());
      weights[pattern] += 1 + data_in(pattern);
      if (weights[pattern] <= most) continue;
      most = weights[head.pattern = pattern];
      const Fields cells = cells_of(text);
      head.typical.assign(cells.begin(), cells.end());
    }
    const long words = std::ranges::count_if(lines_, has_letter, &TopLine::text);
    if (most == 0 && 2 * words < std::ssize(lines_) && !last_.empty())
      refuse(lines_[0], "has no plain number");
    if (most == 0) throw UnrelatedFile(head.file + " holds no row of numbers");
    head.width = std::max(head.width, head.typical.size());
    if (head.separator == ',' && head.pattern == "nn" && has_decimal_commas()) {
      head.separator = '\n';
      find_pattern();
    }
  }

  /// Rows such as "1,5" are one column if a leading zero shows it, and two under two names.
  [[nodiscard]] bool has_decimal_commas() const {
    std::size_t first = 0;
    bool has_zero = false;
    for (const TopLine& line : lines_) {
      const Fields cells = header_cells(line);
      if (line.text[0] == '#' || std::ranges::none_of(cells, is_number)) {
        if (first == 0 && cells.size() == 2) return false;
        continue;
      }
      if (cells.size() > 2 ||
          std::min(line.text.find_first_of(". \""), line.text.find(",-")) < line.text.size())
        return false;
      if (first == 0) first = line.at.line;
      has_zero = has_zero || (cells.size() == 2 && cells[1].size() > 1 && cells[1][0] == '0');
    }
    if (has_zero || first == 0 || skipped_ == first - 1) return has_zero;
    refuse_data(
        "{}:{}: these may be decimal commas; write points, or for two columns give `skip_rows={}`",
        head.file, first, first - 1);
  }

  /// A whole row has all the pattern's numbers, and no text where the pattern has nothing.
  [[nodiscard]] bool is_row(const TopLine& line, bool whole) const {
    const std::string kinds = kinds_of(line.text);
    if (line.text.starts_with("# ") || line.at.line <= head.header_line) return false;
    for (std::size_t i = 0; const char due : head.pattern) {
      const char kind = i < kinds.size() ? kinds[i++] : '-';
      const bool is_absent = kind == 'l' || (kind == '-' && !whole);
      if (is_datum(due) ? kind != due && !is_absent : whole && due == '-' && kind == 't')
        return false;
    }
    // A line without a separator, such as a count or a rate, is no row of several columns.
    if (kinds.size() < 2 && line.text.back() != head.separator) return head.pattern.size() == 1;
    return kinds.find_first_of("nd-") < kinds.size() || starts_with_digit(line.text);
  }

  /// From the first whole row upwards, over rows with missing values.
  void find_first_row() {
    for (first_ = 0; first_ + 1 < lines_.size() && !is_row(lines_[first_], true);) ++first_;
    for (std::size_t i = first_; i-- > 0;) {
      if (is_remark(lines_[i])) continue;
      const Fields cells = cells_of(lines_[i].text);
      // pandas gives the column that numbers the rows no name.
      if (!is_row(lines_[i], false) || (counts_up(cells) && cells[0].empty())) break;
      first_ = i;
    }
    if (first_ > most_lines_above)
      refuse(lines_[first_ - 1], fmt::format("passes the limit of {} lines", most_lines_above));
  }

  /// Whether a cell that stands where the rows have numbers is more like one than like a name.
  [[nodiscard]] bool has_values(const Fields& cells) const {
    const bool is_single = data_in(head.pattern) == 1;
    for (std::size_t i = 0; i < std::min(cells.size(), head.pattern.size()); ++i) {
      const std::string_view cell = cells[i], word = cell.substr(cell.rfind(' ') + 1);
      if (!is_datum(head.pattern[i]) || cell.empty()) continue;
      if (is_number(cell) || is_stamp(cell) || is_spreadsheet_error(cell)) return true;
      if (!has_letter(cell) && !cell.ends_with('%') && (is_single || has_digit(cell))) return true;
      // In a single column, no other cell shows that "15 V" or "about 1.5" is a name.
      const bool has_fraction = is_number(word) && word.find_first_of(".,") < word.size();
      if (is_single && (starts_with_digit(cell) || has_fraction)) return true;
    }
    return false;
  }

  [[nodiscard]] bool has_all_columns(const Fields& cells) const {
    return head.separator == ' ' ? cells.size() == head.typical.size()
                                 : cells.size() >= head.pattern.size();
  }
  [[nodiscard]] bool is_header(const Fields& cells) const {
    return has_all_columns(cells) &&
           (!has_values(cells) || counts_up(cells) || names_time(cells[0]) ||
            LabelColumns(head.labels).find_names(cells));
  }

  /// The last line above the rows has the names, or the units below them.
  void find_header() {
    std::vector<TopLine> above(lines_.begin(), lines_.begin() + long(first_));
    if (first_ > 0 && has_open_quote(cells_of(above.back().text)))
      refuse(above.back(), "has a quoted text with a line break in it");
    std::erase_if(above, [&](const TopLine& line) { return is_remark(line); });
    if (Fields lower; above.size() > 1) {
      const std::size_t cells = split(above.back().text, head.separator, lower);
      const Fields upper = cells_of(above.end()[-2].text);
      lower.resize(std::min(cells, std::max(lower.size(), upper.size())));
      if (is_header(lower) && is_header(upper) && are_units(lower, upper)) {
        head.units.assign(lower.begin(), lower.end());
        above.pop_back();
      }
    }
    const bool has_header = !above.empty() && is_header(cells_of(above.back().text));
    if (has_header) {
      take_names(above.back(), cells_of(above.back().text));
      above.pop_back();
    } else if (first_ > 0 && is_remark(lines_[first_ - 1])) {
      const Fields cells = header_cells(lines_[first_ - 1]);
      if (cells.size() == head.typical.size()) take_names(lines_[first_ - 1], cells);
    }
    head.titles = above.size();
    // Above a header, numbers are settings of the recording, unless they are a table themselves.
    for (int others = 0; const TopLine& line : above) {
      const Fields cells = cells_of(line.text);
      const bool is_numeric = 2 * std::ranges::count_if(cells, is_number) > std::ssize(cells);
      if (is_numeric && is_number(cells[0]) && ++others == 8) refuse(line, "is in another table");
      if ((has_header && head.width > 1) || !(is_numeric || has_all_columns(cells))) continue;
      const std::size_t bad = kinds_of(line.text).find('t', head.pattern.find('n'));
      if (has_values(cells) && bad > cells.size()) refuse(line, "is not like the rows below");
      if (has_values(cells)) refuse(line, fmt::format("has {:?}, not a number", cells[bad]));
    }
  }

  /// Without a header, the first row may be one, or may hold a start time or a rate.
  void check_first_row(const TopLine& line) const {
    const auto numbers_in = [&](std::string_view text) {
      Fields cells = cells_of(text), numbers;
      for (std::size_t i = 0; const char kind : kinds_of(text)) {
        if (++i; kind == 'n') numbers.push_back(cells[i - 1]);
      }
      return numbers;
    };
    const auto size = [&](std::size_t i) {
      const Fields cells = cells_of(lines_[std::min(i, lines_.size() - 1)].text);
      return cells.empty() ? NAN : std::abs(parse_value(cells[0]).value_or(NAN));
    };
    const Fields own = numbers_in(line.text);
    const bool is_pair = own == Fields{"0", "1"} && last_[0].find('.') < last_[0].size();
    const bool rises = is_progression(own) && !is_progression(numbers_in(last_[0]));
    const double top = std::max(size(first_), size(first_ + 1));
    const bool is_date =
        top > 1e8 && top > 1000 * (size(first_ + 2) + size(first_ + 3) + size(lines_.size()));
    if (!(counts_up(own) || is_pair || rises || is_date) || skipped_ == line.at.line - 1) return;
    const char* kind = is_date ? "a start time or a rate, as may the next" : "a header of numbers";
    refuse_data("{}:{}: this may be {}; give `skip_rows` the last such line, or {} to read it",
                head.file, line.at.line, kind, line.at.line - 1);
  }

  std::optional<std::size_t> skipped_;
  const EventLayout* events_;
  std::vector<TopLine> lines_;
  /// The last of them that have digits, from the end, as long as they are few and short.
  Fields last_;
  /// The first row among `lines_`.
  std::size_t first_ = 0;
};

}  // namespace

std::string TableHead::unit(std::size_t column) const {
  const std::string text = column < units.size() ? units[column] : name(column);
  const std::size_t open = text.ends_with(']')   ? text.rfind('[')
                           : text.ends_with(')') ? text.rfind('(')
                                                 : text.size();
  if (open < text.size()) return text.substr(open + 1, text.size() - open - 2);
  return column < units.size() ? text : "";
}

std::string TableHead::describe(std::size_t column) const {
  return name(column).empty() ? fmt::format("column {}", column)
                              : fmt::format("column {:?}", name(column).substr(0, 60));
}

std::size_t TableHead::values() const {
  std::size_t count = 0;
  for (std::size_t column = 0; column < width; ++column) count += is_label(column) ? 0U : 1U;
  return count;
}

void TableHead::require_labels(std::size_t line, std::size_t cells) const {
  for (std::size_t label = labels.skipped(); label < labels.count(); ++label) {
    if (labels.column(label, cells) >= cells)
      refuse_data("{}:{}: `label_columns` names a column beyond the row's {}", file, line, cells);
  }
}

void TableHead::require_width(const TableRow& row, std::size_t cells) const {
  if (row.fields.size() <= cells) return;
  refuse_data("{}:{}: the row has {} cells, but the table has {}", file, row.line.number,
              row.fields.size(), counted(cells, "column"));
}

void TableHead::refuse_changed() const { refuse_data("{} has changed during the run", file); }

TableHead find_table_head(const OpenFile& file, const Inputs& inputs, const EventLayout* events) {
  return HeadFinder(file, inputs, events).head;
}

void for_each_row(const OpenFile& file, const TableHead& head, RowMark from, std::size_t end,
                  const std::function<bool(const TableRow&)>& visit) {
  TableRow row;
  for_each_line(file, from.offset, end, [&](const Line& line) {
    row.line = {line.text, line.offset, line.number + from.line - 1};
    row.is_plain = split_plain(line.text, head.separator, row.fields);
    const std::size_t cells = row.is_plain ? 0 : split(line.text, head.separator, row.fields);
    row.width = std::max(row.fields.size(), cells - std::min(cells, head.padding));
    if (row.is_plain) return visit(row);
    if (line.text.find('\0') < line.text.size()) refuse_nuls(head.file, row.line.number);
    return is_comment(line.text, row.fields, head.width) || visit(row);
  });
}

}  // namespace planeflow::datasets
