#include "readers/tables/fields.hpp"

#include <cctype>
#include <charconv>
#include <cmath>

#include <planeflow/detail/text.hpp>
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using detail::trimmed;

constexpr std::size_t longest_line = 64 * detail::MiB;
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

void for_each_line(const OpenFile& file, std::size_t begin, std::size_t end,
                   const std::function<bool(const Line&)>& visit) {
  std::string buffer;
  Line line{.offset = begin};
  bool after_cr = false;
  for (std::size_t next = begin; next < end;) {
    // What is left in the buffer is the start of a line.
    const std::size_t kept = buffer.size();
    buffer.resize(kept + std::min(end - next, std::max(kept, 64 * detail::KiB)));
    file.read(next, std::as_writable_bytes(std::span(buffer).subspan(kept)));
    next += buffer.size() - kept;
    std::string_view rest = buffer;
    const auto skip = [&](std::size_t bytes) {
      rest.remove_prefix(bytes);
      line.offset += bytes;
    };
    if (line.offset == 0 && rest.starts_with(byte_order_mark)) skip(byte_order_mark.size());
    // The next of each kind of line end, so that no byte is searched twice.
    const char *lf = nullptr, *cr = nullptr;
    const auto advance = [&](const char*& found, char letter) {
      if (found == nullptr || found < rest.data())
        found = rest.data() + std::min(rest.find(letter), rest.size());
      return found;
    };
    while (!rest.empty()) {
      if (std::exchange(after_cr, false) && rest.front() == '\n') {
        skip(1);
        continue;
      }
      const auto* stop = std::min(advance(lf, '\n'), advance(cr, '\r'));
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
  std::string found = "\t;,";
  std::erase_if(found, [&](char separator) {
    bool quoted = false;
    return std::ranges::none_of(trimmed(line), [&](char letter) {
      return !(quoted = quoted != (letter == '"')) && letter == separator;
    });
  });
  return found.empty() ? " " : found;
}

std::size_t split(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  for (std::size_t at = 0, end = 0; at < line.size(); at = end + 1) {
    end = field_end(line, at, separator);
    std::string_view field = trimmed(line.substr(at, end - at));
    if (field.empty() && separator == ' ') continue;
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"')
      field = trimmed(field.substr(1, field.size() - 2));
    fields.push_back(field);
  }
  const std::size_t cells = fields.size() + (separator != ' ' && line.ends_with(separator) ? 1 : 0);
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return cells;
}

bool split_plain(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  const char* at = line.data();
  const char* const end = at + line.size();
  const auto skip = [&](char one, char other) {
    const bool found = at != end && (*at == one || *at == other);
    at += found ? 1 : 0;
    return found;
  };
  const auto skip_digits = [&] {
    const char* const first = at;
    while (at != end && *at >= '0' && *at <= '9') ++at;
    return at != first;
  };
  do {
    const char* const first = at;
    skip('-', '-');
    if (!skip_digits() || (skip('.', '.') && !skip_digits())) return false;
    if (skip('e', 'E')) {
      skip('-', '+');
      if (!skip_digits()) return false;
    }
    fields.emplace_back(first, at);
  } while (skip(separator, separator));
  return at == end;
}

std::string plain_name(std::string_view cell) {
  std::string name;
  for (const char letter : cell) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || byte > 127) {
      name += static_cast<char>(std::tolower(byte));
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t at = 0, end = 0; end < words.size(); at = end + 1) {
    end = words.find(' ', at);
    if (words.substr(at, end - at) == word) return true;
  }
  return false;
}

bool has_letter(std::string_view text) {
  // UTF-8 has its symbols and full-width digits under the first bytes that are left out.
  return std::ranges::any_of(text, [](unsigned char byte) {
    return std::isalpha(byte) != 0 || (byte > 0xc2 && byte != 0xe2 && byte != 0xef);
  });
}

bool starts_with_digit(std::string_view text) {
  const std::size_t digit = text.find_first_of("0123456789");
  return digit < text.size() && !has_letter(text.substr(0, digit));
}

std::optional<double> parse_value(std::string_view field) {
  const bool is_word = field.empty() || (field.size() < 5 && field.back() > '9');
  if (is_word && is_among(field, " NA N/A n/a #N/A null NULL None ? <NA>")) return NAN;
  if (field.size() > 1 && field[0] == '+' && field[1] != '-') field.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (end == field.end() && error == std::errc{}) return value;
  // Beyond double's range, `strtod` says whether that is towards zero or infinity.
  if (end == field.end()) return std::strtod(std::string(field).c_str(), nullptr);

  if (end == field.begin() || (*end != ',' && *end != '.') || field.back() < '0') return {};
  const std::size_t mark = field.find_last_of(".,");
  std::string plain(field);
  const char thousands = std::exchange(plain[mark], '.') == ',' ? '.' : ',';
  for (std::size_t at = mark; at > 4 && plain[at - 4] == thousands; at -= 4) plain.erase(at - 4, 1);
  const auto [stop, fault] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  return stop == &plain.back() + 1 && fault == std::errc{} ? std::optional(value) : std::nullopt;
}

bool is_number(std::string_view field) { return !std::isnan(parse_value(field).value_or(NAN)); }

bool has_open_quote(const Fields& fields) {
  return std::ranges::any_of(fields, [](std::string_view field) {
    return field.starts_with('"') && std::ranges::count(field, '"') % 2 != 0;
  });
}

std::string unquoted(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); i += field.substr(i).starts_with("\"\"") ? 2U : 1U)
    text += field[i];
  return text;
}

void DecimalMarks::see(std::string_view field, std::size_t line) {
  const std::size_t comma = field.rfind(','), point = field.rfind('.');
  // A mark that is absent wraps round to 0.
  has_point_ = has_point_ || point + 1 > comma + 1;
  if (comma + 1 <= point + 1) return;
  const std::string_view whole = field.substr(0, comma).substr(field.find_first_not_of("+-"));
  proven_ = proven_ || field.size() - comma != 4 || whole.size() > 3 || whole.starts_with('0');
  if (comma_line_ > 0) return;
  comma_line_ = line;
  example_ = field.substr(0, 40);
}

void DecimalMarks::add(const DecimalMarks& other) {
  has_point_ = has_point_ || other.has_point_;
  proven_ = proven_ || other.proven_;
  if (comma_line_ > 0) return;
  comma_line_ = other.comma_line_;
  example_ = other.example_;
}

void DecimalMarks::check(const std::string& file) const {
  if (comma_line_ == 0 || (proven_ && !has_point_)) return;
  refuse_data("{}:{}: the comma in {:?} may be decimal or for thousands; write only decimal points",
              file, comma_line_, example_);
}

}  // namespace planeflow::datasets
