#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/date_time.hpp"

namespace planeflow::datasets {

/// Reads "Z", "+2", "+0200" or "-03:30". East of Greenwich is positive.
std::optional<std::chrono::minutes> parse_utc_offset(std::string_view text);

/// The offsets from UTC that a clock has had. GCC 12 has no `std::chrono::tzdb`, and the library
/// `date` ignores the rule at the end of a zone's file, which may hold all recent changes.
class TimeZone {
 public:
  /// Such as "Europe/Berlin", from the system's database, or a fixed offset such as "+02:00" or
  /// "UTC-8". Empty stands for UTC. Throws if it is unknown.
  explicit TimeZone(const std::string& name);
  /// From the contents of a file of that database, in the format of RFC 8536. Empty if damaged.
  static std::optional<TimeZone> parse(std::string_view bytes);

  /// The moments at which the clock showed this time: none or two where it was set forward or back.
  [[nodiscard]] std::vector<DateTime> moments(DateTime shown) const;

 private:
  struct Change {
    /// In seconds since 1970, in UTC.
    std::int64_t at;
    std::chrono::seconds offset;
  };

  /// A change that comes each year: on a weekday of a month, at a time of the clock before it.
  struct YearlyChange {
    std::chrono::month month{};
    /// From 1, and 5 for the last.
    unsigned week = 0;
    std::chrono::weekday weekday{};
    std::chrono::seconds time{};
    std::chrono::seconds before{};
    std::chrono::seconds after{};

    [[nodiscard]] std::chrono::sys_seconds in(std::chrono::year year) const;
  };

  TimeZone() = default;
  /// Such as "CET-1CEST,M3.5.0,M10.5.0/3". Returns false for any other form.
  bool read_rule(std::string_view rule);
  [[nodiscard]] std::chrono::seconds offset_at(DateTime moment) const;

  std::chrono::seconds first_offset_{};
  std::vector<Change> changes_;
  /// Those that follow the last of `changes_`.
  std::vector<YearlyChange> yearly_;
};

}  // namespace planeflow::datasets
