#include "cli/inputs/table_head.hpp"

#include <algorithm>
#include <cmath>

#include "cli/failure.hpp"

namespace planeflow::cli {
namespace {

using Fields = std::vector<std::string_view>;

constexpr std::size_t most_lines_above = 1000;

struct KeptLine {
  std::string text;
  std::size_t number;
};

/// Also a number that is mistyped, or a date.
bool looks_numeric(std::string_view field) {
  return field.find_first_of("0123456789") != std::string_view::npos &&
         field.find_first_not_of("0123456789+-.,:/ eE") == std::string_view::npos &&
         field.find_first_of("eE") != 0;
}

std::span<const std::string_view> values_of(const Fields& fields, std::size_t skip) {
  return std::span(fields).subspan(std::min(skip, fields.size()));
}

bool is_row(const Fields& fields, std::size_t skip) {
  const auto values = values_of(fields, skip);
  return !values.empty() &&
         std::ranges::all_of(values, [](auto field) { return parse_value(field).has_value(); });
}

/// Whether the values count up in whole numbers from `from`, as the names that pandas gives
/// columns.
bool counts_up(std::span<const std::string_view> values, std::size_t from) {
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
  const auto bad = std::ranges::find_if(values, [](auto field) { return !parse_value(field); });
  if (bad != values.end())
    refuse_field(file, line.number, skip + static_cast<std::size_t>(bad - values.begin()), *bad);
}

}  // namespace

bool is_comment(std::string_view line, const Fields& fields, std::size_t skip) {
  if (!line.starts_with('#')) return false;
  if (line.starts_with("# ")) return true;
  return !is_row(fields, skip) && !fields[0].ends_with('!') && !fields[0].ends_with('?');
}

void refuse_field(const detail::File& file, std::size_t line, std::size_t column,
                  std::string_view field) {
  refuse_data(
      "{}:{}: column {} holds {:?}, which is not a number{}", file.name().string(), line,
      column + 1, field.substr(0, 40),
      column < 4
          ? fmt::format("; if that column has labels or dates, add --skip-columns {}", column + 1)
          : "");
}

TableHead find_table_head(const detail::File& file, std::size_t skip) {
  const std::string name = file.name().string();
  std::vector<KeptLine> above;
  TableHead head;
  Fields fields;
  std::size_t width = 0;
  std::size_t most_fields = 0;
  for_each_line(file, 0, file.size(), [&](const Line& line) {
    if (line.text.find('\0') != std::string_view::npos) {
      const std::string cause =
          "it is UTF-16 or not text at all; inputs are .npy, WAV, FLAC, or tables saved as UTF-8";
      // What starts with this mark is text, and may well be a table that should not be passed over.
      if (line.text.starts_with("\xff\xfe") || line.text.starts_with("\xfe\xff"))
        refuse_data("cannot read {}: {}", name, cause);
      throw NotATable(fmt::format("cannot read {}: {}", name, cause));
    }
    const char separator = separator_of(line.text);
    split(line.text, separator, fields);
    if (fields.empty() || is_comment(line.text, fields, skip)) return true;
    most_fields = std::max(most_fields, fields.size());
    const bool numbered =
        counts_up(values_of(fields, std::max<std::size_t>(skip, fields[0].empty() ? 1 : 0)), 0);
    if (is_row(fields, skip) && !(numbered && fields[0].empty())) {
      if (numbered && above.empty()) {
        refuse_data(
            "{}:{}: 0, 1, 2 and so on may be the columns' names or a signal; start the line with "
            "\"# \" if "
            "it is a header, or write 0.0 if it is not",
            name, line.number);
      }
      head = {line.offset, line.number, separator};
      width = fields.size();
      return false;
    }
    above.push_back({std::string(line.text), line.number});
    return above.size() < most_lines_above;
  });

  for (const KeptLine& line : above) {
    check_line_above(file, line, head.line > 0 ? head.separator : separator_of(line.text), skip,
                     width);
  }
  if (head.line == 0) {
    if (skip > 0 && most_fields > 0 && most_fields <= skip)
      throw NotATable(fmt::format("{}: --skip-columns {} leaves nothing", name, skip));
    throw NotATable(fmt::format(
        "{} holds no row of numbers; if its first columns have labels or dates, add --skip-columns",
        name));
  }
  if (!above.empty() && skip == 0) {
    split(above.back().text, head.separator, fields);
    if (fields.size() == width && fields[0].empty()) {
      refuse_data(
          "{}:{}: the first column has no name, as one that numbers the rows; add --skip-columns "
          "1, or name it",
          name, above.back().number);
    }
  }
  return head;
}

}  // namespace planeflow::cli
