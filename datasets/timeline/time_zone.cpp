#include "timeline/time_zone.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <planeflow/detail/file.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr const char* zone_folder = "/usr/share/zoneinfo";
constexpr std::size_t largest_zone_file = 1 << 20;

/// Takes the parts of a zone's file from its front. Beyond the end it gives zeros.
struct ZoneBytes {
  std::string_view take(std::size_t size) {
    is_short = is_short || size > rest.size();
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }
  /// Big-endian.
  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    for (const unsigned char byte : take(size)) value = value << 8U | byte;
    return value;
  }

  std::string_view rest;
  bool is_short = false;
};

/// The header of one of a file's two blocks.
struct ZoneCounts {
  explicit ZoneCounts(ZoneBytes& bytes)
      : is_sound(bytes.take(20).starts_with("TZif")),
        flags(bytes.number(4)),
        more_flags(bytes.number(4)),
        leaps(bytes.number(4)),
        changes(bytes.number(4)),
        types(bytes.number(4)),
        letters(bytes.number(4)) {}

  /// Of what follows the types, in a block whose times have this size.
  [[nodiscard]] std::size_t unused_bytes(std::size_t time_bytes) const {
    return letters + leaps * (time_bytes + 4) + flags + more_flags;
  }

  bool is_sound;
  std::size_t flags, more_flags, leaps, changes, types, letters;
};

/// Takes the parts of a zone's rule from its front.
struct ZoneRule {
  bool take(char letter) {
    const bool is_there = rest.starts_with(letter);
    rest.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }
  void skip_name() {
    const std::size_t end = take('<') ? rest.find('>') : rest.find_first_of("+-,0123456789");
    rest.remove_prefix(std::min(end, rest.size()));
    take('>');
  }
  /// Of up to three digits.
  unsigned number() {
    const std::size_t size =
        std::min({rest.find_first_not_of("0123456789"), rest.size(), std::size_t{3}});
    is_sound = is_sound && size > 0;
    unsigned value = 0;
    for (const char digit : rest.substr(0, size))
      value = 10 * value + static_cast<unsigned>(digit - '0');
    rest.remove_prefix(size);
    return value;
  }
  unsigned number_after(std::string_view letters) {
    for (const char letter : letters) is_sound = take(letter) && is_sound;
    return number();
  }
  std::chrono::seconds time() {
    const bool is_negative = !take('+') && take('-');
    std::chrono::seconds sum = std::chrono::hours(number());
    if (take(':')) sum += std::chrono::minutes(number());
    if (take(':')) sum += std::chrono::seconds(number());
    return is_negative ? -sum : sum;
  }

  std::string_view rest;
  bool is_sound = true;
};

}  // namespace

std::optional<std::chrono::minutes> parse_utc_offset(std::string_view text) {
  if (text == "Z") return std::chrono::minutes(0);
  if (text.size() < 2 || text.size() > 6 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  std::string digits(text.substr(1));
  if (digits.size() > 3 && digits[digits.size() - 3] == ':') digits.erase(digits.size() - 3, 1);
  if (digits.size() > 4 || digits.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  const int number = std::stoi(digits) * (digits.size() > 2 ? 1 : 100);
  if (number / 100 > 14 || number % 100 > 59) return std::nullopt;
  return std::chrono::minutes((text[0] == '-' ? -1 : 1) * (number / 100 * 60 + number % 100));
}

TimeZone::TimeZone(const std::string& name) {
  const bool names_utc =
      name.starts_with("UTC") || name.starts_with("utc") || name.starts_with("GMT");
  const std::string rest = name.substr(names_utc ? 3 : 0);
  if (rest.empty()) return;
  if (const auto offset = parse_utc_offset(rest)) {
    first_offset_ = *offset;
    return;
  }
  const std::filesystem::path path = fmt::format("{}/{}", zone_folder, name);
  std::optional<TimeZone> found;
  // The zones below right/ count leap seconds, which no date here does.
  if (std::error_code absent; name.find('.') == std::string::npos && !name.starts_with("right/") &&
                              std::filesystem::is_regular_file(path, absent))
    found = parse(detail::read_text(path, largest_zone_file));
  if (!found) {
    refuse_usage(
        "`time_zone` is {:?}; allowed: a zone in {}, such as Europe/Berlin, or an offset from UTC, "
        "such as +02:00",
        name, zone_folder);
  }
  *this = std::move(*found);
}

std::optional<TimeZone> TimeZone::parse(std::string_view text) {
  ZoneBytes bytes{text};
  // The first block has times of 32 bits, for old readers.
  const ZoneCounts narrow(bytes);
  bytes.take(narrow.changes * 5 + narrow.types * 6 + narrow.unused_bytes(4));
  const ZoneCounts counts(bytes);
  ZoneBytes times{bytes.take(counts.changes * 8)};
  const std::string_view type_of_change = bytes.take(counts.changes);
  const std::string_view types = bytes.take(counts.types * 6);
  bytes.take(counts.unused_bytes(8));
  if (!narrow.is_sound || !counts.is_sound || bytes.is_short || types.empty()) return std::nullopt;
  const auto offset_of = [&](std::size_t type) {
    return std::chrono::seconds(
        static_cast<std::int32_t>(ZoneBytes{types.substr(6 * type)}.number(4)));
  };
  TimeZone zone;
  zone.first_offset_ = offset_of(0);
  for (const unsigned char type : type_of_change) {
    if (type >= counts.types) return std::nullopt;
    zone.changes_.push_back({static_cast<std::int64_t>(times.number(8)), offset_of(type)});
  }
  if (!std::ranges::is_sorted(zone.changes_, {}, &Change::at)) return std::nullopt;
  // Without summer time, the last change holds.
  const bool has_summer = bytes.rest.find(',') != std::string_view::npos;
  if (has_summer && !zone.read_rule(bytes.rest.substr(1))) return std::nullopt;
  return zone;
}

bool TimeZone::read_rule(std::string_view rule) {
  ZoneRule text{rule};
  text.skip_name();
  // POSIX counts westwards.
  std::chrono::seconds before = -text.time();
  text.skip_name();
  std::chrono::seconds after =
      text.rest.starts_with(',') ? before + std::chrono::hours(1) : -text.time();
  for (YearlyChange& change : yearly_ = std::vector<YearlyChange>(2)) {
    change = {std::chrono::month(text.number_after(",M")),
              text.number_after("."),
              std::chrono::weekday(text.number_after(".")),
              text.take('/') ? text.time() : std::chrono::hours(2),
              before,
              after};
    if (!change.month.ok() || !change.weekday.ok() || change.week < 1 || change.week > 5)
      return false;
    std::swap(before, after);
  }
  return text.is_sound && text.rest == "\n";
}

std::chrono::sys_seconds TimeZone::YearlyChange::in(std::chrono::year year) const {
  using std::chrono::sys_days;
  const sys_days day = week == 5 ? sys_days(year / month / weekday[std::chrono::last])
                                 : sys_days(year / month / weekday[week]);
  return day + time - before;
}

std::chrono::seconds TimeZone::offset_at(DateTime moment) const {
  const auto second = std::chrono::floor<std::chrono::seconds>(moment);
  const auto next =
      std::ranges::upper_bound(changes_, second.time_since_epoch().count(), {}, &Change::at);
  if (next != changes_.end() || yearly_.empty())
    return next == changes_.begin() ? first_offset_ : next[-1].offset;
  const std::chrono::year year =
      std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(second)).year();
  // In the south, summer ends earlier in the year than it begins.
  const auto [first, last] =
      std::ranges::minmax(yearly_, {}, [&](const auto& each) { return each.in(year); });
  return second >= first.in(year) && second < last.in(year) ? first.after : last.after;
}

std::vector<DateTime> TimeZone::moments(DateTime shown) const {
  std::vector<DateTime> found;
  for (const std::chrono::days away : {std::chrono::days(-1), std::chrono::days(1)}) {
    const std::chrono::seconds offset = offset_at(shown + away);
    if (offset_at(shown - offset) == offset && (found.empty() || found[0] != shown - offset))
      found.push_back(shown - offset);
  }
  return found;
}

}  // namespace planeflow::datasets
