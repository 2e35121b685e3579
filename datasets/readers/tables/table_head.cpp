#include "readers/tables/table_head.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include <planeflow/detail/sizes.hpp>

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
std::ptrdiff_t data_in(std::string_view kinds) { return std::ranges::count_if(kinds, is_datum); }
bool has_digit(std::string_view text) { return text.find_first_of("0123456789") < text.size(); }

/// Such as #N/A or #DIV/0!.
bool is_spreadsheet_error(std::string_view cell) {
  return cell.starts_with('#') && (cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?'));
}

/// Of any script. UTF-8 has its symbols and full-width digits under the bytes that are left out.
bool is_letter(unsigned char byte) {
  return std::isalpha(byte) != 0 || (byte > 0xc2 && byte != 0xe2 && byte != 0xef);
}

/// A line that starts with # is one, unless it goes on as a row does.
bool is_comment(std::string_view text, const Fields& fields, std::size_t width) {
  if (!text.starts_with('#') || is_spreadsheet_error(fields[0])) return false;
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(fields, is_number)) +
                       (is_number(fields[0].substr(1)) ? 1 : 0);
  return text.starts_with("# ") || 2 * numbers < std::max(fields.size(), width / 2);
}

[[noreturn]] void refuse_nuls(const std::string& file, std::size_t line) {
  refuse_data("{}:{}: the table has NUL bytes, as after a power cut; remove them", file, line);
}

/// Whether the numbers among three or more cells are 0, 1, 2... or 1, 2, 3...
bool counts_up(const Fields& cells) {
  Fields numbers = cells;
  std::erase_if(numbers, std::not_fn(is_number));
  std::size_t next = !numbers.empty() && numbers[0] == "1" ? 1 : 0;
  return cells.size() > 2 && numbers.size() > 1 &&
         std::ranges::all_of(numbers, [&](auto cell) { return cell == std::to_string(next++); });
}

/// Whether five or more cells rise in equal steps, as times or wavelengths in a header do.
bool is_progression(const Fields& cells) {
  const auto at = [&](std::size_t i) { return parse_value(cells[i]).value_or(NAN); };
  for (std::size_t i = 2; i < cells.size(); ++i) {
    if (!(std::abs(at(i) - at(i - 1) - (at(1) - at(0))) < 0.01 * (at(1) - at(0)))) return false;
  }
  return cells.size() >= 5;
}

class HeadFinder {
 public:
  HeadFinder(const detail::File& file, const TableHints& hints)
      : name_(file.name().string()), hints_(&hints) {
    head_.labels = hints.labels;
    read_top(file);
  }

  TableHead find() {
    if (!find_known_header()) {
      choose_separator();
      for (std::size_t i = 0; i < lines_.size() && head_.labels.unplaced(); ++i) {
        if (head_.labels.find_names(header_cells(lines_[i]))) head_.header_line = lines_[i].number;
      }
      find_pattern();
      find_first_row();
      find_header();
      check_first_row();
    }
    if (const auto name = head_.labels.unplaced())
      refuse_data("{} has no column {:?} for `label_columns`", name_, *name);
    head_.first = {lines_[first_].offset, lines_[first_].number};
    Fields fields;
    const std::size_t cells = split(lines_[first_].text, head_.separator, fields);
    head_.width = head_.names.empty() ? std::max(head_.width, fields.size()) : head_.names.size();
    head_.padding = cells - std::min(cells, std::max(fields.size(), head_.width));
    return std::move(head_);
  }

 private:
  struct TopLine {
    std::string text;
    std::size_t offset = 0;
    std::size_t number = 0;
  };

  /// Keeps the lines that are not empty, and of comments that follow one another the last.
  void read_top(const detail::File& file) {
    std::size_t bytes = 0;
    for_each_line(file, 0, file.size(), [&](const Line& line) {
      if (line.number <= hints_->skip_rows.value_or(0)) return true;
      require_text(line);
      if (line.text.find_first_not_of(" \t,;\"") == std::string::npos && line.text != "\"\"")
        return true;
      const bool is_remark = line.text.starts_with("# ");
      if (is_remark && !lines_.empty() && lines_.back().text.starts_with("# ")) lines_.pop_back();
      lines_.push_back({std::string(line.text), line.offset, line.number});
      bytes += is_remark ? 0 : line.text.size();
      if (lines_.size() < 4) return true;
      if (is_remark || !has_digit(line.text)) return bytes < 4 * detail::MiB;
      return lines_.size() < most_lines_above + typical_rows && bytes < 256 * detail::KiB;
    });
  }

  void require_text(const Line& line) const {
    const std::size_t nul = line.text.find('\0');
    if (nul == std::string_view::npos) return;
    const bool has_only_nuls = line.text.find_first_not_of('\0', nul) == std::string_view::npos;
    if ((lines_.size() > 1 || has_only_nuls) && is_text(line.text.substr(0, nul)) &&
        std::ranges::all_of(lines_, is_text, &TopLine::text))
      refuse_nuls(name_, line.number);
    const std::string cause = fmt::format(
        "cannot read {}: it is UTF-16 or not text at all; save a table as UTF-8, and give `raw` "
        "for samples without a header",
        name_);
    // What starts with this mark is text, and may well be a table that should not be passed over.
    if (line.text.starts_with("\xff\xfe") || line.text.starts_with("\xfe\xff"))
      refuse_data("{}", cause);
    throw UnrelatedFile(cause);
  }

  [[nodiscard]] Fields cells_of(std::string_view text) const {
    Fields fields;
    split(text, head_.separator, fields);
    return fields;
  }
  /// NumPy writes a header as a comment.
  [[nodiscard]] Fields header_cells(const TopLine& line) const {
    const bool has_hash = line.text.starts_with('#') && line.text.find(head_.separator) != 1;
    return cells_of(std::string_view(line.text).substr(has_hash || line.text.starts_with("# ")));
  }
  [[nodiscard]] bool is_remark(const TopLine& line) const {
    return line.text.starts_with('#') && is_comment(line.text, cells_of(line.text), head_.width);
  }

  /// In the letters of `TableHead::pattern`.
  [[nodiscard]] std::string kinds_of(const Fields& cells) const {
    std::string kinds(cells.size(), 't');
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (head_.labels.has(i, cells.size())) {
        kinds[i] = 'l';
      } else if (hints_->is_number ? hints_->is_number(i, cells[i]) : is_number(cells[i])) {
        kinds[i] = 'n';
      } else if (parse_value(cells[i])) {
        kinds[i] = '-';
      } else if (!hints_->is_number && is_stamp(cells[i])) {
        kinds[i] = 'd';
      }
    }
    return kinds;
  }

  /// The last line above the rows that the hint takes for the header, since a title may fit too.
  bool find_known_header() {
    bool is_plain = false;
    for (first_ = 0; hints_->is_header && first_ < lines_.size(); ++first_) {
      const TopLine& line = lines_[first_];
      const char known = head_.separator;
      for (const char separator :
           separators_of(line.text) == " " ? "\n " : separators_of(line.text)) {
        head_.separator = separator;
        const Fields cells = header_cells(line);
        if ((is_plain && line.text.starts_with('#')) || !hints_->is_header(cells)) continue;
        take_names(line, cells);
        is_plain = !line.text.starts_with('#');
        break;
      }
      if (head_.header_line == line.number) continue;
      head_.separator = head_.header_line > 0 ? known : separators_of(line.text)[0];
      const Fields cells = cells_of(line.text);
      if (is_remark(line) || cells.empty()) continue;
      if (head_.header_line > 0) return true;
      if (hints_->is_number(0, cells[0]) && (head_.separator != ' ' || cells.size() < 3)) break;
    }
    if (head_.header_line > 0) throw UnrelatedFile(name_ + " holds no row below its header");
    return false;
  }

  /// The last lines with digits, as long as they are few and short.
  [[nodiscard]] std::vector<const TopLine*> last_lines() const {
    std::vector<const TopLine*> last;
    for (std::size_t i = lines_.size(), bytes = 0; i-- > 0 && last.size() < typical_rows;) {
      if (lines_[i].text.starts_with("# ") || !has_digit(lines_[i].text)) continue;
      last.push_back(&lines_[i]);
      if ((bytes += lines_[i].text.size()) > 32 * detail::KiB && last.size() >= 3) break;
    }
    return last;
  }

  /// Each line votes for the separator that gives it the most numbers and the least text.
  void choose_separator() {
    std::map<char, std::ptrdiff_t> votes{{'\n', 0}};
    for (const TopLine* line : last_lines()) {
      const std::string_view text = std::string_view(line->text).substr(0, 512);
      const std::string candidates = separators_of(text);
      std::tuple<std::ptrdiff_t, std::ptrdiff_t, char> best{PTRDIFF_MIN, 0, '\n'};
      for (const char separator : candidates + ' ') {
        head_.separator = separator;
        std::string kinds = kinds_of(cells_of(text));
        const std::ptrdiff_t words = std::ranges::count(kinds, 't');
        if (separator != candidates[0] && separator == ' ' && words > 0) continue;
        const bool is_alone = separator == ' ' && kinds.size() < 2;
        if (data_in(kinds) - words > std::get<0>(best) && !is_alone)
          best = {data_in(kinds) - words, data_in(kinds), separator};
      }
      if (std::get<2>(best) != '\n') votes[std::get<2>(best)] += 1 + 8 * std::get<1>(best);
    }
    head_.separator =
        std::ranges::max_element(votes, {}, [](auto& of) { return of.second; })->first;
  }

  /// The pattern that accounts for the most numbers.
  void find_pattern() {
    std::map<std::string, std::ptrdiff_t> weights;
    std::multiset<std::size_t> widths;
    std::ptrdiff_t most = 0;
    for (const TopLine* line : last_lines()) {
      const Fields cells = cells_of(line->text);
      std::string kinds = kinds_of(cells);
      // Sentences have numbers between their words too.
      if (head_.separator == ' ' && !hints_->is_number &&
          data_in(kinds) <= std::ranges::count(kinds, 't'))
        continue;
      kinds.erase(kinds.find_last_of("nd") + 1);
      if (kinds.empty()) continue;
      if (widths.insert(cells.size()); widths.count(cells.size()) > 1)
        head_.width = std::max(head_.width, cells.size());
      if ((weights[kinds] += 1 + data_in(kinds)) <= most) continue;
      most = weights[kinds];
      head_.pattern = kinds;
      head_.typical.assign(cells.begin(), cells.end());
    }
    if (most == 0) refuse_no_rows();
    head_.width = std::max(head_.width, head_.typical.size());

    if (head_.width == 1 && head_.separator == ' ') head_.separator = '\n';
    if (head_.separator == ',' && head_.pattern == "nn") resolve_decimal_commas();
  }

  [[noreturn]] void refuse_no_rows() const {
    const auto has_no_word = [](const TopLine& line) {
      return has_digit(line.text) && std::ranges::none_of(line.text, is_letter);
    };
    if (head_.labels.count() == 0 && !hints_->is_number &&
        2 * std::ranges::count_if(lines_, has_no_word) > std::ssize(lines_))
      refuse_line(*std::ranges::find_if(lines_, has_no_word), "has cells that are not numbers");
    throw UnrelatedFile(name_ + " holds no row of numbers" +
                        (head_.labels.count() > 0 ? " beside the columns of labels" : ""));
  }

  /// Rows such as "1,5" are one column if a leading zero shows it, and two under two names.
  void resolve_decimal_commas() {
    const TopLine* first = nullptr;
    bool is_one = false;
    for (const TopLine& line : lines_) {
      const Fields cells = header_cells(line);
      if (line.text.starts_with('#') || std::ranges::none_of(cells, is_number)) {
        if (first == nullptr && cells.size() == 2) return;
        continue;
      }
      if (cells.size() > 2 || line.text.find_first_of(". \"") < line.text.size() ||
          line.text.find(",-") < line.text.size())
        return;
      if (first == nullptr) first = &line;
      is_one = is_one || (cells.size() == 2 && cells[1].size() > 1 && cells[1][0] == '0');
    }
    if (first == nullptr || (!is_one && hints_->skip_rows == first->number - 1)) return;
    if (!is_one) {
      refuse_data(
          "{}:{}: the rows may be single numbers with decimal commas, or two columns; write "
          "decimal points, or give `skip_rows={}` for two columns",
          name_, first->number, first->number - 1);
    }
    head_.separator = '\n';
    head_.width = 0;
    find_pattern();
  }

  /// A whole row has all the pattern's numbers, and no text where the pattern has nothing.
  [[nodiscard]] bool is_row(const TopLine& line, bool whole) const {
    const std::string kinds = kinds_of(cells_of(line.text));
    if (line.text.starts_with("# ") || line.number <= head_.header_line ||
        (whole && kinds.size() < head_.pattern.size()))
      return false;
    for (std::size_t i = 0; i < std::min(kinds.size(), head_.pattern.size()); ++i) {
      const char due = head_.pattern[i];
      const bool is_absent = kinds[i] == 'l' || (kinds[i] == '-' && !whole);
      if (is_datum(due) ? kinds[i] != due && !is_absent : whole && due == '-' && kinds[i] == 't')
        return false;
    }
    // A line without a separator, such as a count or a rate, is no row of several columns.
    return head_.width == 1 || kinds.size() > std::max<std::size_t>(head_.labels.skipped(), 1) ||
           (!kinds.empty() && line.text.ends_with(head_.separator));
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
    if (first_ > most_lines_above) {
      refuse_data("{}:{}: the table passes the limit of {} lines above its first row{}", name_,
                  lines_[first_].number, most_lines_above, advice(lines_[first_].number - 1));
    }
  }

  /// The cells that stand where the rows have numbers, and that are more like numbers than names.
  [[nodiscard]] Fields suspect_cells(const Fields& cells) const {
    Fields found;
    for (std::size_t i = 0; i < std::min(cells.size(), head_.pattern.size()); ++i) {
      const std::string_view cell = cells[i];
      if (!is_datum(head_.pattern[i]) || cell.empty()) continue;
      const auto* const letter = std::ranges::find_if(cell, is_letter);
      const bool is_name = letter != cell.end() || cell.ends_with('%');
      const std::string_view last_word = cell.substr(cell.rfind(' ') + 1);
      // In a single column, no other cell shows that "15 V" or "about 1.5" is a name.
      const bool is_lone_value =
          data_in(head_.pattern) == 1 &&
          (!is_name || has_digit({cell.begin(), letter}) ||
           (is_number(last_word) && last_word.find_first_of(".,") < last_word.size()));
      if (is_number(cell) || is_stamp(cell) || is_spreadsheet_error(cell) || is_lone_value ||
          (has_digit(cell) && !is_name))
        found.push_back(cell);
    }
    return found;
  }

  [[nodiscard]] bool has_all_columns(const Fields& cells) const {
    return head_.separator == ' ' ? cells.size() == head_.typical.size()
                                  : cells.size() >= head_.pattern.size();
  }
  [[nodiscard]] bool is_header(const Fields& cells) const {
    return has_all_columns(cells) &&
           (suspect_cells(cells).empty() || counts_up(cells) || names_time(cells[0]) ||
            LabelColumns(hints_->labels).find_names(cells));
  }

  void take_names(const TopLine& line, const Fields& cells) {
    head_.header_line = line.number;
    head_.names.clear();
    for (const std::string_view cell : cells) head_.names.push_back(unquoted(cell));
    head_.labels.find_names(cells);
  }

  /// Unlike names, units repeat, are left empty or stand in brackets.
  static bool are_units(const Fields& lower, const Fields& upper) {
    const auto is_time_name = [](auto cell) { return names_time(cell) && !unit_of_time(cell); };
    const auto is_bracketed = [](auto cell) { return cell.find_first_of("([") == 0; };
    return lower.size() > 1 && std::ranges::none_of(lower, is_time_name) &&
           (std::set(lower.begin(), lower.end()).size() < lower.size() ||
            std::ranges::any_of(lower, is_bracketed) ||
            (names_time(upper[0]) && (lower[0].empty() || unit_of_time(lower[0]))));
  }

  /// The last line above the rows has the names, or the units below them.
  void find_header() {
    std::vector<const TopLine*> above;
    for (std::size_t i = 0; i < first_; ++i) {
      if (has_open_quote(cells_of(lines_[i].text)) && i + 1 == first_)
        refuse_line(lines_[i], "has a quoted text with a line break in it");
      if (!is_remark(lines_[i])) above.push_back(&lines_[i]);
    }
    Fields last;
    if (!above.empty()) {
      const std::size_t cells = split(above.back()->text, head_.separator, last);
      const Fields upper = above.size() > 1 ? cells_of(above.end()[-2]->text) : Fields();
      Fields lower = last;
      lower.resize(std::min(cells, std::max(last.size(), upper.size())));
      if (is_header(lower) && is_header(upper) && are_units(lower, upper)) {
        for (const std::string_view cell : lower) head_.units.push_back(unquoted(cell));
        above.pop_back();
        last = upper;
      }
    }
    if (is_header(last)) {
      take_names(*above.back(), last);
      above.pop_back();
    } else if (first_ > 0 && is_remark(lines_[first_ - 1])) {
      const Fields cells = header_cells(lines_[first_ - 1]);
      if (cells.size() == head_.typical.size()) take_names(lines_[first_ - 1], cells);
    }
    head_.titles = above.size();
    check_titles(above, is_header(last) && head_.width > 1);
  }

  /// Above a header, numbers are settings of the recording, unless they are a table themselves.
  void check_titles(const std::vector<const TopLine*>& titles, bool are_above_header) const {
    std::size_t only_numbers = 0;
    for (const TopLine* line : titles) {
      const Fields cells = cells_of(line->text);
      only_numbers += std::ranges::all_of(cells, is_number) ? 1U : 0U;
      if (only_numbers >= 8) refuse_line(*line, "belongs to another table than the rows below");
      const Fields suspects = suspect_cells(cells);
      if (are_above_header || suspects.empty() ||
          (!has_all_columns(cells) && std::ranges::none_of(suspects, is_number)))
        continue;
      const auto text = std::ranges::find_if_not(suspects, is_number);
      refuse_line(*line,
                  text == suspects.end()
                      ? "is not like the rows below"
                      : fmt::format("may be a row, but {:?} is not a number", text->substr(0, 40)));
    }
  }

  /// Without a header, the first row may be one, or may hold a start time or a rate.
  void check_first_row() const {
    const TopLine& line = lines_[first_];
    if (!head_.names.empty() || hints_->is_number || hints_->skip_rows == line.number - 1) return;
    const auto values_of = [&](const Fields& cells) {
      Fields values;
      const std::string kinds = kinds_of(cells);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (kinds[i] == 'n') values.push_back(cells[i]);
      }
      return values;
    };
    const Fields values = values_of(cells_of(line.text));
    const Fields last = values_of(cells_of(last_lines()[0]->text));
    const auto size_of = [](const Fields& cells) {
      return cells.empty() ? NAN : std::abs(parse_value(cells[0]).value_or(NAN));
    };
    const bool has_fractions = !last.empty() && last[0].find('.') < last[0].size();
    const char* cause = nullptr;
    if (counts_up(values) || (is_progression(values) && !is_progression(last)) ||
        (values == Fields{"0", "1"} && has_fractions))
      cause = "a header that numbers the columns";
    for (std::size_t i = first_; i < first_ + 2 && i + 4 < lines_.size(); ++i) {
      const auto size_at = [&](std::size_t at) { return size_of(cells_of(lines_[at].text)); };
      if (size_at(i) > 1e8 && size_at(i) > 1000 * (size_of(last) + size_at(i + 2) + size_at(i + 3)))
        cause = "a start time or a rate, and so may the next";
    }
    if (cause == nullptr) return;
    refuse_data(
        "{}:{}: the line {:?} may be {}; give `skip_rows` the number of lines above the samples, "
        "or `skip_rows={}` if it holds samples",
        name_, line.number, line.text.substr(0, 40), cause, line.number - 1);
  }

  [[nodiscard]] std::string advice(std::size_t line) const {
    if (hints_->is_header) return "; a line that starts with \"# \" is left out";
    return fmt::format("; if the table starts below line {0}, give `skip_rows={0}`", line);
  }

  [[noreturn]] void refuse_line(const TopLine& line, std::string_view cause) const {
    refuse_data("{}:{}: the line {:?} {}{}", name_, line.number, line.text.substr(0, 60), cause,
                advice(line.number));
  }

  std::string name_;
  const TableHints* hints_;
  std::vector<TopLine> lines_;
  /// The first row among `lines_`.
  std::size_t first_ = 0;

  TableHead head_;
};

}  // namespace

std::string TableHead::describe(std::size_t column) const {
  return name(column).empty() ? fmt::format("column {}", column)
                              : fmt::format("column {:?}", name(column).substr(0, 60));
}

TableHead find_table_head(const detail::File& file, const TableHints& hints) {
  return HeadFinder(file, hints).find();
}

void for_each_row(const detail::File& file, const TableHead& head, RowMark from, std::size_t end,
                  const std::function<bool(const TableRow&)>& visit) {
  TableRow row;
  for_each_line(file, from.offset, end, [&](const Line& line) {
    row.line = {line.text, line.offset, line.number + from.line - 1};
    row.is_plain = split_plain(line.text, head.separator, row.fields);
    const std::size_t cells = row.is_plain ? 0 : split(line.text, head.separator, row.fields);
    row.width = std::max(row.fields.size(), cells - std::min(cells, head.padding));
    if (row.is_plain) return visit(row);
    if (line.text.find('\0') < line.text.size()) refuse_nuls(file.name(), row.line.number);
    return is_comment(line.text, row.fields, head.width) || visit(row);
  });
}

}  // namespace planeflow::datasets
