#include "readers/fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/detail/text.hpp>
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using detail::trimmed;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Where the field that starts at `at` ends. Only a quote at its start opens a quoted text.
std::size_t field_end(std::string_view line, std::size_t at, char separator) {
  while (at < line.size() && line[at] == ' ') ++at;
  while (at < line.size() && line[at] == '"') {
    const std::size_t closing = line.find('"', at + 1);
    if (closing == std::string_view::npos) break;
    at = closing + 1;
  }
  while (at < line.size() && line[at] != separator && (separator != ' ' || line[at] != '\t')) ++at;
  return at;
}

}  // namespace

void for_each_line(const detail::File& file, std::size_t begin, std::size_t end,
                   const std::function<bool(const Line&)>& visit) {
  std::string buffer;
  Line line{.offset = begin};
  bool after_cr = false;
  for (std::size_t next = begin; next < end;) {
    // What is left in the buffer is the start of a line.
    const std::size_t kept = buffer.size();
    buffer.resize(kept + std::min(end - next, std::max(kept, 256 * detail::KiB)));
    file.read(next, std::as_writable_bytes(std::span(buffer).subspan(kept)));
    next += buffer.size() - kept;
    std::string_view rest = buffer;
    const auto skip = [&](std::size_t bytes) {
      rest.remove_prefix(bytes);
      line.offset += bytes;
    };
    if (line.offset == 0 && rest.starts_with(byte_order_mark)) skip(byte_order_mark.size());
    while (!rest.empty()) {
      if (std::exchange(after_cr, false) && rest.front() == '\n') {
        skip(1);
        continue;
      }
      const auto* stop = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; });
      line.text = {rest.begin(), stop};
      if (line.text.size() > longest_line) {
        refuse_data("{}:{}: the line passes the limit of {}", file.name().string(), line.number + 1,
                    detail::exact_size(longest_line));
      }
      if (stop == rest.end() && next < end) break;
      ++line.number;
      if (!visit(line)) return;
      after_cr = stop != rest.end() && *stop == '\r';
      skip(std::min(line.text.size() + 1, rest.size()));
    }
    buffer.erase(0, buffer.size() - rest.size());
  }
}

std::string separators_of(std::string_view line) {
  std::string outside;
  bool quoted = false;
  for (const char letter : trimmed(line)) {
    quoted = quoted != (letter == '"');
    if (!quoted && (letter == '\t' || letter == ';' || letter == ',')) outside += letter;
  }
  std::string found = "\t;,";
  std::erase_if(found,
                [&](char candidate) { return outside.find(candidate) == std::string::npos; });
  return found.empty() ? " " : found;
}

void split(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  for (std::size_t at = 0, end = 0; at < line.size(); at = end + 1) {
    end = field_end(line, at, separator);
    std::string_view field = trimmed(line.substr(at, end - at));
    if (field.empty() && separator == ' ') continue;
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"') {
      field = trimmed(field.substr(1, field.size() - 2));
    }
    fields.push_back(field);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::optional<double> parse_value(std::string_view field) {
  constexpr std::array<std::string_view, 8> missing{"",     "NA",   "N/A",  "n/a",
                                                    "#N/A", "null", "NULL", "None"};
  if (std::ranges::find(missing, field) != missing.end()) return NAN;
  if (field.size() > 1 && field[0] == '+' && field[1] != '-') field.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (end == field.end()) {
    // Beyond double's range, `strtod` says whether that is towards zero or infinity.
    return error == std::errc{} ? value : std::strtod(std::string(field).c_str(), nullptr);
  }
  if (*end != ',' || end == field.begin() || end + 1 == field.end() ||
      std::ranges::count(field, ',') > 1)
    return std::nullopt;
  std::string with_point(field);
  std::ranges::replace(with_point, ',', '.');
  return parse_value(with_point);
}

std::string unquoted(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); i += field.substr(i).starts_with("\"\"") ? 2U : 1U)
    text += field[i];
  return text;
}

void DecimalMarks::see(std::string_view field, std::size_t line) {
  if (field.find('.') != std::string_view::npos) point_line_ = line;
  const std::size_t comma = field.find(',');
  if (comma == std::string_view::npos) return;
  const std::string_view whole = field.substr(0, comma).substr(field.find_first_not_of("+-"));
  proven_ = proven_ || field.size() - comma != 4 || whole.size() > 3 || whole.starts_with('0');
  if (comma_line_ > 0) return;
  comma_line_ = line;
  example_ = field.substr(0, 40);
}

void DecimalMarks::check(const std::string& file) const {
  if (comma_line_ == 0 || (proven_ && point_line_ == 0)) return;
  refuse_data(
      "{}:{}: the comma in {:?} may be a decimal mark or may separate thousands{}; save the "
      "table with "
      "decimal points and no other marks",
      file, comma_line_, example_,
      point_line_ > 0 ? fmt::format(", and line {} has a point", point_line_) : "");
}

}  // namespace planeflow::datasets
