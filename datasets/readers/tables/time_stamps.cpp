#include "readers/tables/time_stamps.hpp"

#include <date/date.h>

#include <array>
#include <charconv>
#include <sstream>

#include <planeflow/detail/text.hpp>

#include "readers/tables/fields.hpp"

namespace planeflow::datasets {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The seconds since 1970 that all of the text stands for.
std::optional<std::int64_t> parse_with(const std::string& text, const std::string& format) {
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  date::sys_seconds time;
  date::from_stream(stream, format.c_str(), time);
  if (stream.fail() || stream.peek() != EOF) return std::nullopt;
  return time.time_since_epoch().count();
}

/// The shape of the date's three parts gives its format.
std::optional<std::int64_t> parse_date(std::string text, bool month_first) {
  if (text.size() > 20) return std::nullopt;
  const char separator = text[std::min(text.find_first_of("-/. "), text.size())];
  std::erase(text, ',');
  Fields parts;
  if (split(text, separator, parts) != 3 || parts.size() != 3 || std::ranges::count(parts, "") > 0)
    return std::nullopt;
  const bool is_named = !is_digit(parts[0][0]) || !is_digit(parts[1][0]);
  const bool is_year_first = is_digit(parts[0][0]) && parts[0].size() == 4;
  if ((!is_named && separator == ' ') || (!is_year_first && parts[2].size() % 2 != 0)) return {};
  const bool has_month_first = is_named ? !is_digit(parts[0][0]) : month_first && separator != '.';
  std::string format = is_year_first ? "%Y %m %d" : has_month_first ? "%m %d %Y" : "%d %m %Y";
  if (is_named) std::ranges::replace(format, 'm', 'b');
  if (!is_year_first && parts[2].size() == 2) format.back() = 'y';
  std::ranges::replace(format, ' ', separator);
  return parse_with(text, format);
}

/// What the zone adds to a local time to make it UTC.
std::optional<std::int64_t> parse_zone(const std::string& text) {
  if (text.empty() || is_among(text, "Z UTC GMT")) return 0;
  if (text[0] != '+' && text[0] != '-') return std::nullopt;
  // The library overflows on a minus sign without valid hours, so the sign is applied here.
  const std::optional<std::int64_t> east = parse_with(
      "1970-01-01 +" + text.substr(1), text.find(':') < text.size() ? "%F %Ez" : "%F %z");
  return east && text[0] == '-' ? -*east : east;
}

/// Takes "3:04", "03:04:05,25" or "3:04:05 PM" from the text's start.
bool take_clock(std::string_view& text, TimeStamp& stamp) {
  std::array<unsigned, 3> parts{};
  std::size_t count = 0;
  do {
    text.remove_prefix(count > 0 ? 1 : 0);
    const char* const end = text.begin() + std::min<std::size_t>(text.size(), 2);
    const auto [stop, error] = std::from_chars(text.begin(), end, parts[count]);
    if (error != std::errc{} || (count > 0 && parts[count] > 60)) return false;
    text = {stop, text.end()};
  } while (++count < 3 && text.starts_with(':'));
  const bool has_fraction = text.size() > 1 && (text[0] == '.' || text[0] == ',');
  if (has_fraction) {
    double digit = 1;
    for (text.remove_prefix(1); !text.empty() && is_digit(text[0]); text.remove_prefix(1))
      stamp.fraction += (digit *= 0.1) * (text[0] - '0');
    // A stopwatch's "01:02.5" has minutes and seconds.
    if (count == 2) parts = {0, parts[0], parts[1]};
  }
  text = detail::trimmed(text);
  const std::string_view half = text.substr(0, 2);
  const bool has_half = half.size() == 2 && is_among(half, "AM PM am pm");
  if (has_half) parts[0] = parts[0] % 12 + (is_among(half, "PM pm") ? 12 : 0);
  if (has_half) text = detail::trimmed(text.substr(2));
  stamp.is_ambiguous = count == 2 && !has_fraction && !has_half && !stamp.has_date;
  stamp.seconds += 3600L * parts[0] + 60L * parts[1] + parts[2];
  return true;
}

constexpr auto time_units = std::to_array<std::pair<std::string_view, double>>({
    {"s sec secs second seconds", 1},
    {"ms msec millis millisecond milliseconds", 1e-3},
    {"us \u00b5s \u03bcs \xb5s usec micros microsecond microseconds", 1e-6},
    {"ns nsec nanos nanosecond nanoseconds", 1e-9},
    {"min mins minute minutes", 60},
    {"h hr hrs hour hours", 3600},
    {"d day days", 86'400},
});

}  // namespace

std::optional<TimeStamp> StampReader::read(std::string_view cell) {
  const std::size_t colon = cell.find(':');
  std::size_t clock = std::min(colon, cell.size());
  while (colon < cell.size() && clock > 0 && is_digit(cell[clock - 1])) --clock;

  std::string_view day = cell.substr(0, clock);
  while (colon < cell.size() && !day.empty() && !is_digit(day.back())) day.remove_suffix(1);
  TimeStamp stamp{.has_date = clock > 0 || colon > cell.size()};
  if (stamp.has_date) {
    if (day != date_text_) date_ = parse_date(date_text_ = day, month_first_);
    if (!date_) return std::nullopt;
    stamp.seconds = *date_;
  }
  std::string_view rest = cell.substr(clock);
  if (!rest.empty() && !take_clock(rest, stamp)) return std::nullopt;
  if (rest != zone_text_) zone_ = parse_zone(zone_text_ = rest);
  if (!zone_) return std::nullopt;
  stamp.seconds += *zone_;
  stamp.has_zone = !rest.empty();
  return stamp;
}

bool is_stamp(std::string_view cell) {
  return StampReader(false).read(cell) || StampReader(true).read(cell);
}

bool names_time(std::string_view name) {
  const std::string plain = plain_name(name), first = plain.substr(0, plain.find('_'));
  return plain.find("time") != std::string::npos || is_among(first, "date elapsed") ||
         ((first == "t" || first == "ts") && (first == plain || unit_in_name(name))) ||
         (first.size() > 1 && unit_of_time(first));
}

std::optional<double> unit_of_time(std::string_view unit) {
  for (const auto& [words, seconds] : time_units) {
    if (is_among(plain_name(unit), words)) return seconds;
  }
  return std::nullopt;
}

std::optional<double> unit_in_name(std::string_view name) {
  // "Time (10 ms)" has a factor, and "Time (1/s)" no unit of time.
  const std::size_t inside = name.find_first_of("([") + 1;
  if (inside > 0 && inside < name.size() && is_digit(name[inside])) return std::nullopt;
  std::string plain = plain_name(name);
  for (const std::string_view start : {"timestamp", "time"}) {
    if (plain.starts_with(start)) plain.erase(0, start.size());
  }
  // A unit comes last, as in "time of day (s)", or first, as in "seconds since boot".
  if (plain.ends_with("of_day")) plain.resize(plain.size() - 6);
  const std::optional<double> last = unit_of_time(plain.substr(plain.rfind('_') + 1));
  return last ? last : unit_of_time(plain.substr(0, plain.find('_', 1)));
}

}  // namespace planeflow::datasets
