#include "writers/date_ticks.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace planeflow::datasets {
namespace {

/// The texts are parts of "2021-06-10 03:36:55.5": up to `split` below, and from there up to `end`.
struct DateParts {
  std::size_t split;
  std::size_t end;
};

std::vector<DateTick> labelled_dates(const std::vector<DateTime>& times, DateParts parts) {
  std::vector<DateTick> ticks;
  std::string last;
  for (const DateTime time : times) {
    const std::string text = short_text(time).substr(0, parts.end);
    std::string below = text.substr(0, parts.split > 0 ? parts.split - 1 : 0);
    ticks.push_back({time, text.substr(parts.split), below == last ? "" : below});
    last = std::move(below);
  }
  return ticks;
}

/// Of the calendar's days from `first` to `last`, up to `most` + 1 that `is_round`.
template <class IsRound>
std::vector<DateTime> round_days(DateTime first, DateTime last, std::size_t most,
                                 const IsRound& is_round) {
  std::vector<DateTime> times;
  for (auto day = std::chrono::ceil<std::chrono::days>(first); day <= last && times.size() <= most;
       ++day) {
    if (is_round(std::chrono::year_month_day(day))) times.emplace_back(day);
  }
  return times;
}

}  // namespace

std::vector<DateTick> date_ticks(DateTime first, DateTime last, std::size_t most) {
  using std::chrono::microseconds, std::chrono::year_month_day;
  std::vector<std::int64_t> steps;
  for (std::int64_t power = 1; power < 1'000'000; power *= 10)
    steps.insert(steps.end(), {power, 2 * power, 5 * power});
  for (const std::int64_t unit : {1, 60}) {
    for (const std::int64_t count : {1, 2, 5, 10, 15, 30})
      steps.push_back(1'000'000 * unit * count);
  }
  for (const std::int64_t hours : {1, 2, 3, 6, 12}) steps.push_back(3'600'000'000 * hours);
  for (const std::int64_t count : steps) {
    const microseconds step(count);
    if (std::cmp_greater_equal((last - first) / step, most)) continue;
    std::vector<DateTime> times;
    for (DateTime time = first + (step - first.time_since_epoch() % step) % step; time <= last;
         time += step)
      times.push_back(time);
    return labelled_dates(times, {11, step < std::chrono::minutes(1) ? std::string::npos : 16});
  }
  for (const unsigned step : {1U, 2U, 5U, 10U, 15U}) {
    // The end of a month would come too near to the next one's start.
    const auto times = round_days(first, last, most, [&](const year_month_day& date) {
      const unsigned day{date.day()};
      return step == 1 ||
             (step == 2 ? day % 2 == 1 && day < 31 : day == 1 || (day % step == 0 && day < 30));
    });
    if (times.size() <= most) return labelled_dates(times, {0, 10});
  }
  for (const int months : {1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400}) {
    const auto times = round_days(first, last, most, [&](const year_month_day& date) {
      const int month = 12 * int{date.year()} + static_cast<int>(unsigned{date.month()}) - 1;
      return date.day() == std::chrono::day(1) && month % months == 0;
    });
    if (times.size() <= most) return labelled_dates(times, {0, months < 12 ? 7U : 4U});
  }
  return labelled_dates({first}, {0, 10});
}

}  // namespace planeflow::datasets
