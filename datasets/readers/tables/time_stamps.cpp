#include "readers/tables/time_stamps.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <utility>

#include "readers/tables/fields.hpp"

namespace planeflow::datasets {
namespace {

/// Each step takes something from the text's start, or takes nothing and says so.
class StampParser {
 public:
  explicit StampParser(std::string_view text) : rest_(text) {}

  std::optional<TimeStamp> parse(DateOrder order) {
    TimeStamp stamp;
    const std::string_view whole = rest_;
    if (const auto days = date(order)) {
      stamp = {.seconds = *days * 86'400, .has_date = true};
      if (rest_.empty()) return stamp;
      if (!take("T") && !take(", ") && !take(" ") && !take("_")) return std::nullopt;
    } else {
      rest_ = whole;
    }
    return clock(stamp) && zone(stamp) && rest_.empty() ? std::optional(stamp) : std::nullopt;
  }

 private:
  bool take(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  [[nodiscard]] bool is_at_digit() const {
    return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
  }

  /// -1 if there is no digit.
  int number(int most_digits) {
    if (!is_at_digit()) return -1;
    int value = 0;
    for (; most_digits > 0 && is_at_digit(); --most_digits, rest_.remove_prefix(1))
      value = 10 * value + (rest_[0] - '0');
    return value;
  }

  int month_name() {
    constexpr std::string_view names = "JanFebMarAprMayJunJulAugSepOctNovDec";
    for (int month = 0; month < 12; ++month) {
      if (take(names.substr(3 * static_cast<std::size_t>(month), 3))) return month + 1;
    }
    return -1;
  }

  /// In days since 1970.
  std::optional<std::int64_t> date(DateOrder order) {
    const int first = number(4);
    const std::string_view mark = rest_.substr(0, 1);
    if (first < 0 || mark.find_first_of("-/. ") != 0 || !take(mark)) return std::nullopt;
    const bool is_named = !is_at_digit();
    const int second = is_named ? month_name() : number(2);
    const int third = take(mark) ? number(4) : -1;
    if (second < 0 || third < 0 || (mark == " " && !is_named)) return std::nullopt;
    const auto days = [](int year, int month, int day) -> std::optional<std::int64_t> {
      using namespace std::chrono;
      if (month > 12 || day > 31) return std::nullopt;
      const year_month_day civil = std::chrono::year(year < 100 ? year + 2000 : year) / month / day;
      if (!civil.ok()) return std::nullopt;
      return sys_days(civil).time_since_epoch().count();
    };
    if (first > 31) return days(first, second, third);
    if (is_named || mark == "." || order == DateOrder::day_first) return days(third, second, first);
    const auto month_first = days(third, first, second);
    return month_first || order == DateOrder::month_first ? month_first
                                                          : days(third, second, first);
  }

  bool clock(TimeStamp& stamp) {
    int hours = number(2);
    const int minutes = take(":") ? number(2) : -1;
    const bool has_seconds = take(":");
    const int seconds = has_seconds ? number(2) : 0;
    if (hours < 0 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 60) return false;
    if (take(".") || take(",")) {
      if (!is_at_digit()) return false;
      for (double digit = 0.1; is_at_digit(); digit /= 10) stamp.fraction += digit * number(1);
      // A stopwatch's "01:02.5" has minutes and seconds.
      if (!has_seconds) {
        stamp.seconds += 60L * hours + minutes;
        return true;
      }
    }
    if (take(" AM") || take(" am")) hours %= 12;
    if (take(" PM") || take(" pm")) hours = hours % 12 + 12;
    stamp.seconds += 3600L * hours + 60L * minutes + seconds;
    return true;
  }

  bool zone(TimeStamp& stamp) {
    if (take("Z") || take(" UTC")) return true;
    const bool is_east = take("+") || take(" +");
    if (!is_east && !take("-") && !take(" -")) return true;
    const int hours = number(2);
    take(":");
    stamp.seconds += (is_east ? -60L : 60L) * (60 * hours + std::max(number(2), 0));
    return hours >= 0;
  }

  std::string_view rest_;
};

constexpr auto time_units = std::to_array<std::pair<std::string_view, double>>({
    {" s sec secs second seconds ", 1},
    {" ms msec millis millisecond milliseconds ", 1e-3},
    {" us \u00b5s \u03bcs usec micros microsecond microseconds ", 1e-6},
    {" ns nsec nanos nanosecond nanoseconds ", 1e-9},
    {" min mins minute minutes ", 60},
    {" h hr hrs hour hours ", 3600},
    {" d day days ", 86'400},
});

std::optional<double> unit_of_word(const std::string& word) {
  for (const auto& [words, seconds] : time_units) {
    if (words.find(' ' + word + ' ') != std::string_view::npos) return seconds;
  }
  return std::nullopt;
}

}  // namespace

std::optional<TimeStamp> parse_stamp(std::string_view cell, DateOrder order) {
  return StampParser(cell).parse(order);
}

bool names_time(std::string_view name) {
  const std::string plain = plain_name(name);
  const std::string first = plain.substr(0, plain.find('_'));
  const bool is_short = first == "t" || first == "ts";
  return plain.find("time") != std::string::npos || first == "date" || first == "elapsed" ||
         first == "zeit" || first == "temps" ||
         (is_short && (first == plain || seconds_per_unit(name))) ||
         (first.size() > 1 && unit_of_word(first));
}

std::optional<double> seconds_per_unit(std::string_view name) {
  std::string plain = plain_name(name);
  // As in "timeMs".
  for (const std::string_view start : {"timestamp", "time"}) {
    if (plain.starts_with(start) && plain.size() > start.size() + 1) plain.erase(0, start.size());
  }
  // A unit comes last, as in "time of day (s)".
  for (;;) {
    const std::size_t mark = plain.rfind('_');
    if (plain.ends_with("of_day")) return std::nullopt;
    if (const auto unit = unit_of_word(plain.substr(mark + 1))) return unit;
    if (mark == std::string::npos) return std::nullopt;
    plain.resize(mark);
  }
}

}  // namespace planeflow::datasets
