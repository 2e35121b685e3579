#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "readers/date_time.hpp"

namespace planeflow::datasets {

struct DateTick {
  DateTime time;
  /// Such as "06:00" or "2021-06-10". A time has its date below, where that is new.
  std::string text;
  std::string below{};
};

/// Round times of the clock and the calendar from `first` to `last`: at most `most`, which is 3 or
/// more. There is at least one.
std::vector<DateTick> date_ticks(DateTime first, DateTime last, std::size_t most);

}  // namespace planeflow::datasets
