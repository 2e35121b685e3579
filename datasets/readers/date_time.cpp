#include "readers/date_time.hpp"

#include <fmt/format.h>

#include <planeflow/detail/text.hpp>

#include "readers/tables/time_stamps.hpp"

namespace planeflow::datasets {

std::optional<DateTime> parse_date_time(std::string_view text) {
  text = detail::trimmed(text);
  const std::optional<TimeStamp> stamp = StampReader(false).read(text);
  if (!stamp || !stamp->has_date || text.find('-') != 4) return std::nullopt;
  return seconds_after(DateTime(std::chrono::seconds(stamp->seconds)), stamp->fraction);
}

std::optional<DateTime> seconds_after(DateTime time, double seconds) {
  constexpr double earliest = -62'135'596'800;
  constexpr double latest = 253'402'300'799;
  const double since_1970 = seconds_between(DateTime(), time) + seconds;
  if (!(since_1970 >= earliest && since_1970 <= latest)) return std::nullopt;
  return time + std::chrono::round<DateTime::duration>(std::chrono::duration<double>(seconds));
}

std::string iso_text(DateTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::string short_text(DateTime time) {
  std::string text = iso_text(time);
  text[text.find('T')] = ' ';
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace planeflow::datasets
