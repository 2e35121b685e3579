#include "timeline/name_format.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include <planeflow/detail/text.hpp>

#include "refuse.hpp"
#include "timeline/time_zone.hpp"

namespace planeflow::datasets {
namespace {

/// The number of each field, by its letter.
using NameNumbers = std::map<char, std::int64_t>;

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// From 1, or 0.
std::int64_t month_named(std::string_view text) {
  constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec ";
  const std::size_t at = months.find(detail::lower_case(std::string(text)) + ' ');
  return at % 4 == 0 ? static_cast<std::int64_t>(at / 4 + 1) : 0;
}

std::optional<DateTime> valid_time(NameNumbers numbers) {
  namespace chrono = std::chrono;
  const chrono::microseconds fraction(numbers['f']);
  if (numbers.contains('s')) return DateTime(chrono::seconds(numbers['s']) + fraction);
  // As POSIX has it.
  if (!numbers.contains('Y')) numbers['Y'] = numbers['y'] + (numbers['y'] < 69 ? 2000 : 1900);
  const chrono::year year(static_cast<int>(numbers['Y']));
  chrono::year_month_day date =
      year / static_cast<int>(numbers['m']) / static_cast<int>(numbers['d']);
  if (numbers.contains('j')) date = chrono::sys_days(year / 1 / 1) + chrono::days(numbers['j'] - 1);
  if (!date.ok() || date.year() != year || numbers['H'] > 23 || numbers['M'] > 59 ||
      numbers['S'] > 59)
    return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(numbers['H']) + chrono::minutes(numbers['M']) +
         chrono::seconds(numbers['S']) + fraction;
}

}  // namespace

NameFormat::NameFormat(std::string format) : format_(std::move(format)) {
  add_fields(format_);
  const auto has = [&](std::string_view letters) {
    return std::ranges::any_of(fields_, [&](const Field& field) {
      return field.width > 0 && letters.find(field.letter) != std::string_view::npos;
    });
  };
  if (has("s") ? has("YymbdjHMSz") : !has("Yy") || !(has("j") || (has("mb") && has("d")))) {
    refuse_usage(
        "`time_from_name` is {:?}, and needs a year with a month and a day or with %j, or else %s "
        "alone, as in `time_from_name=%Y%m%d_%H%M%S`",
        format_);
  }
  if ((has("M") && !has("H")) || (has("S") && !has("M")) || (has("f") && !has("Ss")))
    refuse_usage("`time_from_name` is {:?}, and leaves out a larger part of the time", format_);
}

void NameFormat::add_fields(std::string_view format) {
  static const std::map<char, std::size_t> widths{{'Y', 4}, {'y', 2}, {'m', 2}, {'b', 3},
                                                  {'d', 2}, {'j', 3}, {'H', 2}, {'M', 2},
                                                  {'S', 2}, {'f', 6}, {'z', 5}, {'s', 10}};
  while (!format.empty()) {
    const bool has_width = format.size() > 2 && format[1] >= '1' && format[1] <= '6';
    const std::size_t size = format[0] != '%' ? 1 : has_width && format[2] == 'f' ? 3 : 2;
    const std::string_view field = format.substr(0, size);
    format.remove_prefix(field.size());
    if (size == 1 || field == "%%") {
      fields_.push_back({field[0], 0});
    } else if (field == "%F" || field == "%T") {
      add_fields(field == "%F" ? "%Y-%m-%d" : "%H:%M:%S");
    } else if (size == 3) {
      fields_.push_back({'f', static_cast<std::size_t>(field[1] - '0')});
    } else if (widths.contains(field.back())) {
      fields_.push_back({field.back(), widths.at(field.back())});
    } else {
      refuse_usage(
          "`time_from_name` has {:?}; allowed: %Y %y %m %b %d %j %H %M %S %f %3f %z %s %F %T and "
          "%%",
          field);
    }
  }
}

std::optional<NameFormat::Match> NameFormat::match_at(std::string_view text) const {
  NameNumbers numbers;
  Match match;
  for (auto [letter, width] : fields_) {
    if (width > 0 && letter == 'z' && text.starts_with('Z')) width = 1;
    const std::string_view own = text.substr(0, std::max<std::size_t>(width, 1));
    text.remove_prefix(own.size());
    if (own.size() < std::max<std::size_t>(width, 1) || (width == 0 && own[0] != letter))
      return std::nullopt;
    if (width == 0) continue;
    std::int64_t number = 0;
    if (letter == 'z') {
      match.offset = parse_utc_offset(own);
      if (!match.offset) return std::nullopt;
    } else if (letter == 'b') {
      number = month_named(own);
    } else if (own.find_first_not_of("0123456789") == std::string_view::npos) {
      number = std::stoll(std::string(own) + std::string(letter == 'f' ? 6 - width : 0, '0'));
    } else {
      return std::nullopt;
    }
    // A path may spell a field twice, as in 2021/20210610.wav.
    if (numbers.try_emplace(letter == 'b' ? 'm' : letter, number).first->second != number)
      return std::nullopt;
  }
  const std::optional<DateTime> time = valid_time(std::move(numbers));
  if (!time || (fields_.back().width > 0 && starts_with_digit(text))) return std::nullopt;
  match.time = *time;
  return match;
}

NameFormat::Match NameFormat::find(const std::filesystem::path& path) const {
  const std::string name = format_.find('/') == std::string::npos ? path.filename() : path;
  const std::string_view text = name;
  std::optional<Match> found;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at > 0 && fields_[0].width > 0 && starts_with_digit(text.substr(at - 1))) continue;
    const std::optional<Match> next = match_at(text.substr(at));
    if (next && found) {
      refuse_data(
          "the name of {} has the format {:?} more than once, as {} and {}; add the characters "
          "around the start to `time_from_name`",
          path.string(), format_, short_text(found->time), short_text(next->time));
    }
    if (next) found = next;
  }
  if (found) return *found;
  refuse_data(
      "the name of {} has no date of the format {:?} that `time_from_name` gives, with no further "
      "digit on either side",
      path.string(), format_);
}

}  // namespace planeflow::datasets
