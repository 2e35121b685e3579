#include "readers/table_head.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "readers/reader.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using Fields = std::vector<std::string_view>;

constexpr std::size_t most_lines_above = 1000;

struct KeptLine {
  std::string text;
  std::size_t number;
};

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

[[noreturn]] void refuse_header(const detail::File& file, const KeptLine& line, std::size_t column,
                                std::string_view field) {
  refuse_field(file, line.number, column, field, "; if the line is a header, start it with \"# \"");
}

/// Refuses the first of the line's `values` that is none, if there is one.
void require_values(const detail::File& file, const KeptLine& line, std::size_t skip,
                    std::span<const std::string_view> values) {
  const auto bad = std::ranges::find_if_not(values, is_value);
  if (bad != values.end())
    refuse_header(file, line, skip + static_cast<std::size_t>(bad - values.begin()), *bad);
}

std::span<const std::string_view> values_of(const Fields& fields, std::size_t skip) {
  return std::span(fields).subspan(std::min(skip, fields.size()));
}

bool is_row(const Fields& fields, std::size_t skip) {
  const auto values = values_of(fields, skip);
  return !values.empty() && std::ranges::all_of(values, is_value);
}

/// Whether the values count up from 0, as the names that pandas gives columns.
bool counts_up(std::span<const std::string_view> values) {
  std::size_t from = 0;
  return values.size() >= 3 &&
         std::ranges::all_of(values, [&](auto field) { return field == std::to_string(from++); });
}

/// A line above the table that has so many numbers is more likely a row with a mistake.
void check_line_above(const detail::File& file, const KeptLine& line, char separator,
                      std::size_t skip, std::size_t width) {
  Fields fields;
  split(line.text, separator, fields);
  const auto values = values_of(fields, skip);
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(values, looks_numeric));
  if (2 * numbers <= values.size() &&
      (numbers == 0 || fields.size() != width || !looks_numeric(values[0])))
    return;
  require_values(file, line, skip, values);
  if (std::ranges::count(line.text, '"') % 2 != 0) {
    refuse_data("{}:{}: a quoted text goes on over the line's end; take the line break out of it",
                file.name().string(), line.number);
  }
}

/// The line just above the first row may also be a row that has gone wrong in a quieter way.
void check_header(const detail::File& file, const KeptLine& line, char separator, std::size_t skip,
                  std::size_t width) {
  Fields fields;
  split(line.text, separator, fields);
  if (fields.empty()) return;
  if (skip == 0 && fields.size() == width && fields[0].empty()) {
    refuse_data(
        "{}:{}: the first column has no name, as one that numbers the rows; add --skip-columns 1, "
        "or name it",
        file.name().string(), line.number);
  }
  const std::string_view only = fields.back();
  const bool is_error_cell = only.starts_with('#');
  const std::string_view last_word = only.substr(only.rfind(' ') + 1);
  const bool ends_in_fraction =
      is_value(last_word) && last_word.find_first_of(".,") != std::string_view::npos;
  const std::string_view value = separator == ' ' && skip == 0 ? line.text : only;
  if (width == skip + 1 && (is_error_cell || ends_in_fraction || starts_with_number(value))) {
    refuse_header(file, line, skip, value);
  }
  // "10Hz,20Hz" names columns, but "$1.50,$2" or "(1.5),2V,3" is a row.
  const auto values = values_of(fields, skip);
  const auto has_letter = [](auto field) {
    return std::ranges::any_of(outline_of(field), [](char c) { return std::isalpha(c) != 0; });
  };
  if (fields.size() == width &&
      std::ranges::all_of(
          values, [](auto field) { return is_value(field) || starts_with_number(field); }) &&
      (std::ranges::any_of(values, is_value) || std::ranges::none_of(values, has_letter))) {
    require_values(file, line, skip, values);
  }
}

void require_text(const std::string& name, std::string_view line) {
  if (line.find('\0') == std::string_view::npos) return;
  const std::string cause = fmt::format(
      "cannot read {}: it is UTF-16 or not text at all; inputs are .npy, WAV, FLAC, or tables "
      "saved as UTF-8",
      name);
  // What starts with this mark is text, and may well be a table that should not be passed over.
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) refuse_data("{}", cause);
  throw UnrelatedFile(cause);
}

/// Splits at the first separator that makes the line a row, since a label may hold another.
char split_best(std::string_view line, std::size_t skip, Fields& fields) {
  const std::string candidates = separators_of(line);
  for (const char separator : candidates) {
    split(line, separator, fields);
    if (is_row(fields, skip)) return separator;
  }
  split(line, candidates[0], fields);
  return candidates[0];
}

}  // namespace

bool is_comment(std::string_view line, const Fields& fields, std::size_t skip) {
  if (!line.starts_with('#')) return false;
  if (line.starts_with("# ")) return true;
  return !is_row(fields, skip) && !fields[0].ends_with('!') && !fields[0].ends_with('?');
}

void refuse_field(const detail::File& file, std::size_t line, std::size_t column,
                  std::string_view field, std::string_view advice) {
  refuse_data(
      "{}:{}: column {} holds {:?}, which is not a number{}{}", file.name().string(), line,
      column + 1, field.substr(0, 40),
      column < 4
          ? fmt::format("; if that column has labels or dates, add --skip-columns {}", column + 1)
          : "",
      advice);
}

TableHead find_table_head(const detail::File& file, std::size_t skip) {
  const std::string name = file.name().string();
  std::vector<KeptLine> above;
  TableHead head;
  std::string first_row;
  Fields fields;
  for_each_line(file, 0, file.size(), [&](const Line& line) {
    require_text(name, line.text);
    const char separator = split_best(line.text, skip, fields);
    if (fields.empty() || is_comment(line.text, fields, skip)) return true;
    if (head.line > 0) {
      if (separator == ' ') return false;
      // What looked like a label and a value was a title, such as "Sensor 3".
      head = {};
    }
    const bool has_unnamed_column = fields[0].empty();
    const bool numbered =
        counts_up(values_of(fields, std::max<std::size_t>(skip, has_unnamed_column ? 1 : 0)));
    if (!is_row(fields, skip) || (numbered && has_unnamed_column)) {
      above.push_back({std::string(line.text), line.number});
      return above.size() < most_lines_above;
    }
    if (numbered && above.empty()) {
      refuse_data(
          "{}:{}: 0, 1, 2 and so on may be the columns' names or a signal; start the line with \"# "
          "\" if "
          "it is a header, or write 0.0 if it is not",
          name, line.number);
    }
    head = {line.offset, line.number, separator};
    first_row = line.text;
    return separator == ' ' && skip > 0;
  });

  split(first_row, head.separator, fields);
  for (const KeptLine& line : above) {
    check_line_above(file, line, head.line > 0 ? head.separator : separators_of(line.text)[0], skip,
                     fields.size());
  }
  if (head.line == 0) {
    throw UnrelatedFile(name + (skip > 0
                                    ? " holds no row of numbers after the skipped columns"
                                    : " holds no row of numbers; if its first columns have labels "
                                      "or dates, add --skip-columns"));
  }
  if (!above.empty()) check_header(file, above.back(), head.separator, skip, fields.size());
  return head;
}

}  // namespace planeflow::datasets
