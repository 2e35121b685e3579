#include "common/commands.hpp"

#include <fmt/format.h>

#include <charconv>

#include "trimmed.hpp"

namespace planeflow::detail {
namespace {

template <class Number>
Number parse(std::string_view text, const std::string& flag, const char* wanted) {
  text = trimmed(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) {
    refuse_parameter(fmt::format("{}: \"{}\" is not {}", flag, text, wanted));
  }
  return value;
}

}  // namespace

std::size_t parse_count(std::string_view text, const std::string& flag) {
  return parse<std::size_t>(text, flag, "a whole number of 0 or more");
}

double parse_number(std::string_view text, const std::string& flag) {
  return parse<double>(text, flag, "a number");
}

std::optional<std::string> Arguments::text(const std::string& flag) const {
  const auto found = values.find(flag);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> Arguments::count(const std::string& flag) const {
  const auto value = text(flag);
  return value ? std::optional(parse_count(*value, flag)) : std::nullopt;
}

std::optional<double> Arguments::number(const std::string& flag) const {
  const auto value = text(flag);
  return value ? std::optional(parse_number(*value, flag)) : std::nullopt;
}

#define PLANEFLOW_TRANSFORM(name) Command name##_command();
#include "transforms.inc"
#undef PLANEFLOW_TRANSFORM

std::vector<Command> transform_commands() {
  return {
#define PLANEFLOW_TRANSFORM(name) name##_command(),
#include "transforms.inc"  // NOLINT(readability-duplicate-include)
#undef PLANEFLOW_TRANSFORM
  };
}

}  // namespace planeflow::detail
