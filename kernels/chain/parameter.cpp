#include <planeflow/parameter.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include <planeflow/detail/text.hpp>

#include "common/refuse.hpp"

namespace planeflow {
namespace {

using detail::refuse_parameter;
using Type = Parameter::Type;

constexpr std::size_t longest_list = 1'000'000;

/// By `Type`.
constexpr std::array<const char*, 7> type_names{
    "unset",
    "true or false",
    "a whole number of 0 or more",
    "a number",
    "a text",
    "a list of numbers",
    "a number of samples, or a time such as 25ms, 2.5s, 1min or 1h"};

const char* name_of(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

[[noreturn]] void refuse_text(const std::string& name, std::string_view text, const char* wanted) {
  refuse_parameter(fmt::format("{}: \"{}\" is not {}", name, text, wanted));
}

template <class Number>
std::optional<Number> read_number(std::string_view text) {
  text = detail::trimmed(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class Number>
Number parse_as(const std::string& name, std::string_view text, Type wanted) {
  const auto value = read_number<Number>(text);
  if (!value) refuse_text(name, detail::trimmed(text), name_of(wanted));
  return *value;
}

std::vector<double> whole_numbers(const std::string& name, std::string_view text) {
  const std::size_t dots = text.find("..");
  const auto first = parse_as<std::size_t>(name, text.substr(0, dots), Type::count);
  const auto last = parse_as<std::size_t>(name, text.substr(dots + 2), Type::count);
  if (last < first || last - first >= longest_list) {
    refuse_text(name, text, "MIN..MAX with 1 to 1000000 numbers from MIN up to MAX");
  }
  std::vector<double> numbers(last - first + 1);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(first + i);
  return numbers;
}

std::vector<double> parse_numbers(const std::string& name, std::string_view text, bool is_range) {
  if (!is_range && text.find("..") != std::string_view::npos) return whole_numbers(name, text);
  const char separator = text.find(':') == std::string_view::npos ? ',' : ':';
  std::vector<std::string_view> fields;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    fields.push_back(text.substr(start, end - start));
  }
  const auto number = [&](std::string_view field) {
    return parse_as<double>(name, field, Type::number);
  };
  if (separator == ',' || is_range) {
    std::vector<double> numbers(fields.size());
    std::ranges::transform(fields, numbers.begin(), number);
    return numbers;
  }
  if (fields.size() != 3) refuse_text(name, text, "MIN:MAX:COUNT");
  const double first = number(fields[0]);
  const double last = number(fields[1]);
  const auto count = parse_as<std::size_t>(name, fields[2], Type::count);
  try {
    return geometric(first, last, count);
  } catch (const Error& error) {
    refuse_parameter(name + " " + error.what());
  }
}

Duration parse_duration(const std::string& name, std::string_view text) {
  text = detail::trimmed(text);
  if (const auto samples = read_number<std::int64_t>(text))
    return Duration::samples(static_cast<double>(*samples));
  struct Unit {
    std::string_view name;
    double seconds;
    double parts;
  };
  for (const auto& [unit, seconds, parts] :
       {Unit{"us", 1, 1e6}, {"ms", 1, 1e3}, {"s", 1, 1}, {"min", 60, 1}, {"h", 3600, 1}}) {
    if (!text.ends_with(unit)) continue;
    if (const auto amount = read_number<double>(text.substr(0, text.size() - unit.size())))
      return Duration::seconds(*amount * seconds / parts);
  }
  refuse_text(name, text, name_of(Type::duration));
}

Value parse_unchecked(const Parameter& parameter, std::string_view text) {
  const std::string& name = parameter.name;
  if (parameter.optional && text == parameter.rules.unset) return {};
  if (parameter.rules.automatic && text == "auto") return automatic_number;
  switch (parameter.type) {
    case Type::boolean:
      if (!text.empty() && text != "true" && text != "false") {
        refuse_text(name, text, name_of(Type::boolean));
      }
      return text != "false";
    case Type::count:
      return parse_as<std::size_t>(name, text, Type::count);
    case Type::number:
      return parse_as<double>(name, text, Type::number);
    case Type::numbers:
      return parse_numbers(name, text, parameter.rules.is_range);
    case Type::duration:
      return parse_duration(name, text);
    case Type::text:
      break;
  }
  return std::string(text);
}

Value widened(const Value& value, Type type) {
  if (const auto* count = std::get_if<std::size_t>(&value)) {
    if (type == Type::duration) return Duration(*count);
    if (type != Type::count) return widened(static_cast<double>(*count), type);
  }
  const auto* number = std::get_if<double>(&value);
  if (number != nullptr && type == Type::duration && *number == std::floor(*number))
    return Duration::samples(*number);
  return number != nullptr && type == Type::numbers ? Value(std::vector{*number}) : value;
}

std::string listed(const std::vector<std::string>& choices) {
  if (choices.size() == 1) return choices[0];
  return fmt::format("{} or {}", fmt::join(choices.begin(), choices.end() - 1, ", "),
                     choices.back());
}

void check_bounds(const Parameter& parameter, double number, const std::string& shown) {
  const auto [least, most] = std::pair(parameter.rules.least, parameter.rules.most);
  if (number >= least && number <= most) return;
  std::string allowed = fmt::format("{} to {}", least, most);
  if (std::isinf(most)) allowed = std::isinf(least) ? "a number" : fmt::format("{} or more", least);
  refuse_parameter(fmt::format("{} is {}; allowed: {}", parameter.name, shown, allowed));
}

void check_rules(const Parameter& parameter, const Value& value) {
  const std::vector<std::string>& choices = parameter.rules.choices;
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
    if (numbers->size() > longest_list) {
      refuse_parameter(fmt::format("{} has more than {} numbers", parameter.name, longest_list));
    }
    if (parameter.rules.is_range && (numbers->size() != 2 || numbers->front() >= numbers->back())) {
      refuse_text(parameter.name, parameter.format(value), "MIN:MAX with MIN below MAX");
    }
    for (const double number : *numbers) {
      if (number >= parameter.rules.least && number <= parameter.rules.most) continue;
      check_bounds(parameter, number, fmt::format("a list with {}", number));
    }
  } else if (const auto* count = std::get_if<std::size_t>(&value)) {
    check_bounds(parameter, static_cast<double>(*count), parameter.format(value));
  } else if (const auto* number = std::get_if<double>(&value)) {
    check_bounds(parameter, *number, parameter.format(value));
  } else if (const auto* duration = std::get_if<Duration>(&value)) {
    // A time is held against the bounds once the rate is known.
    const bool may_be_negative = parameter.rules.least < 0;
    if (!duration->in_seconds ||
        !(duration->amount >= 0 || (may_be_negative && duration->amount < 0)))
      check_bounds(parameter, duration->amount, parameter.format(value));
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    if (choices.empty() || std::ranges::count(choices, *text) > 0) return;
    refuse_parameter(
        fmt::format("{} is \"{}\"; allowed: {}", parameter.name, *text, listed(choices)));
  }
}

}  // namespace

std::vector<double> geometric(double first, double last, std::size_t count) {
  if (!(first > 0 && last > 0 && std::isfinite(first * last)) || count < 1 ||
      count > longest_list) {
    refuse_parameter(fmt::format("{}:{}:{} need positive ends and a count from 1 to {}", first,
                                 last, count, longest_list));
  }
  // NumPy's steps, in its order: a scale's last bit can move a tap.
  std::vector<double> numbers(count);
  const double step = (std::log10(last) - std::log10(first)) / static_cast<double>(count - 1);
  for (std::size_t i = 1; i + 1 < count; ++i) {
    numbers[i] = std::pow(10.0, static_cast<double>(i) * step + std::log10(first));
  }
  numbers.back() = last;
  numbers.front() = first;
  return numbers;
}

Value Parameter::parse(std::string_view text) const { return checked(std::string(text)); }

std::string Parameter::format(const Value& value) const {
  if (is_automatic(value)) return "auto";
  return std::visit(
      [&]<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return rules.unset;
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          return fmt::format("{}", fmt::join(held, rules.is_range ? ":" : ","));
        } else if constexpr (std::is_same_v<T, Duration>) {
          return held.in_seconds ? fmt::format("{}s", held.amount)
                                 : fmt::format("{:.0f}", held.amount);
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

Value Parameter::checked(const Value& value) const {
  const auto* text = std::get_if<std::string>(&value);
  Value result = text != nullptr ? parse_unchecked(*this, *text) : widened(value, type);
  if (result.index() == 0 && !optional) refuse_parameter(name + " is required");
  if (result.index() != 0 && result.index() != static_cast<std::size_t>(type)) {
    refuse_text(name, format(value), name_of(type));
  }
  if (!is_automatic(result)) check_rules(*this, result);
  return result;
}

bool Parameter::is_automatic(const Value& value) const {
  const auto* number = std::get_if<double>(&value);
  return rules.automatic && number != nullptr && *number == automatic_number;
}

bool Parameter::has_effect(const Values& values) const {
  return rules.needs.holds == nullptr || rules.needs.holds(values);
}

void Parameter::require_effect(const Values& values) const {
  if (!has_effect(values))
    refuse_parameter(fmt::format("{} has no effect without {}", name, rules.needs.text));
}

std::string Parameter::flag() const {
  std::string text = "--" + (rules.flag.empty() ? name : rules.flag);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::string Parameter::placeholder() const {
  constexpr std::array<const char*, 7> by_type{"", "", "N", "X", "NAME", "LIST", "N|TIME"};
  return rules.placeholder.empty() ? by_type.at(static_cast<std::size_t>(type)) : rules.placeholder;
}

std::string Parameter::description() const {
  std::string text = help;
  if (!rules.choices.empty()) text += (text.empty() ? "" : ": ") + listed(rules.choices);
  if (default_value.index() == 0 || default_value == Value(false) || is_automatic(default_value))
    return text;
  const std::string shown = format(default_value);
  return shown.empty() ? text : fmt::format("{} [{}]", text, shown);
}

}  // namespace planeflow
