#include "readers/date_time.hpp"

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

}  // namespace planeflow::datasets
