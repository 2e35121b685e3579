// A chain as TOML.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/migration.hpp>
#include <planeflow/detail/sizes.hpp>

#include "chain/built_chain.hpp"

namespace planeflow {
namespace {

constexpr std::int64_t format_version = 2;
/// Holds the longest list that a parameter may have.
constexpr std::size_t largest_recipe = 32 * detail::MiB;

[[noreturn]] void refuse_recipe(const std::string& cause) {
  throw Error(Error::Kind::invalid_config, cause);
}

[[noreturn]] void refuse_line(const toml::source_region& where, const std::string& cause) {
  refuse_recipe(fmt::format("line {}: {}", where.begin.line, cause));
}

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(text),
                              toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string as_toml(const Parameter& parameter, const Value& value) {
  std::string text = parameter.format(value);
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
    if (parameter.rules.is_row_values && numbers->size() == 1) return text;
    return fmt::format("[{}]", fmt::join(*numbers, ", "));
  }
  const auto* duration = std::get_if<Duration>(&value);
  const auto* count = std::get_if<std::size_t>(&value);
  const bool is_text = value.index() == 0 || std::holds_alternative<std::string>(value) ||
                       (duration != nullptr && duration->in_seconds) ||
                       (count != nullptr && *count > INT64_MAX) || parameter.is_automatic(value);
  return is_text ? toml_string(text) : text;
}

double as_number(const toml::node& node) {
  if (const auto* whole = node.as_integer()) return static_cast<double>(whole->get());
  return node.as_floating_point()->get();
}

Value from_toml(const toml::node& node, const Parameter& parameter) {
  if (node.is_boolean()) return *node.value<bool>();
  if (node.is_string()) return *node.value<std::string>();
  if (const auto* whole = node.as_integer(); whole != nullptr && whole->get() >= 0) {
    return static_cast<std::size_t>(whole->get());
  }
  if (node.is_number()) {
    const double number = as_number(node);
    const bool is_count = number >= 0 && number <= 0x1p53 && number == std::floor(number);
    return is_count ? Value(static_cast<std::size_t>(number)) : Value(number);
  }
  const toml::array* list = node.as_array();
  if (list == nullptr || !std::all_of(list->begin(), list->end(),
                                      [](const toml::node& entry) { return entry.is_number(); })) {
    refuse_recipe(parameter.name + " is not a number, a text, true, false or a list of numbers");
  }
  std::vector<double> numbers;
  for (const toml::node& entry : *list) numbers.push_back(as_number(entry));
  return numbers;
}

Link read_link(const toml::table& table, const std::vector<Declaration>& known) {
  const auto name = table["link"].value_exact<std::string>();
  const auto declaration = std::ranges::find(known, name.value_or(""), &Declaration::name);
  if (declaration == known.end()) {
    std::vector<std::string_view> names;
    for (const Declaration& each : known) names.emplace_back(each.name);
    refuse_line(table.source(), fmt::format("{}; allowed: {}",
                                            name ? "link is " + toml_string(*name)
                                                 : "[[chain]] needs link = \"NAME\"",
                                            fmt::join(names, ", ")));
  }
  Values values;
  for (const auto& [key, node] : table) {
    if (key.str() == "link") continue;
    try {
      const Parameter& parameter = declaration->parameter(key.str());
      values[parameter.name] = parameter.checked(from_toml(node, parameter));
    } catch (const Error& error) {
      refuse_line(key.source(), error.what());
    }
  }
  return Link(*declaration, values);
}

Chain read_chain(const toml::table& table, const std::vector<Declaration>& known) {
  const auto version = table["format_version"].value_exact<std::int64_t>();
  if (!version)
    refuse_recipe(fmt::format("a recipe starts with format_version = {}", format_version));
  if (*version < 1 || *version > format_version) {
    refuse_recipe(fmt::format("its format_version is {}, and this planeflow knows 1 to {}",
                              *version, format_version));
  }
  std::optional<double> sample_rate;
  bool takes_pcm = false;
  std::vector<Link> links;
  for (const auto& [key, node] : table) {
    if (key.str() == "sample_rate") {
      if (!node.is_number()) refuse_line(key.source(), "sample_rate is not a number");
      sample_rate = as_number(node);
    } else if (key.str() == "pcm") {
      if (!node.is_boolean()) refuse_line(key.source(), "pcm is neither true nor false");
      takes_pcm = *node.value<bool>();
    } else if (key.str() == "chain") {
      const bool is_empty = node.is_array() && node.as_array()->empty();
      if (!is_empty && !node.is_array_of_tables())
        refuse_line(key.source(), "each link starts with [[chain]]");
      for (const toml::node& link : *node.as_array())
        links.push_back(read_link(*link.as_table(), known));
    } else if (key.str() != "format_version") {
      refuse_line(
          key.source(),
          fmt::format("unknown key \"{}\"; allowed: format_version, sample_rate, pcm, [[chain]]",
                      key.str()));
    }
  }
  if (!table.contains("chain")) refuse_recipe("it has no [[chain]]");
  if (*version == 1) return detail::chain_of_format_1(std::move(links), sample_rate);
  const Chain chain(std::move(links), sample_rate);
  return takes_pcm ? chain.with_pcm() : chain;
}

}  // namespace

std::string Chain::recipe() const {
  std::string text = fmt::format("format_version = {}\n", format_version);
  if (sample_rate() && !built_->resamples)
    text += fmt::format("sample_rate = {}\n", *sample_rate());
  if (takes_pcm()) text += "pcm = true\n";
  if (links().empty()) text += "chain = []\n";
  for (const Link& link : links()) {
    text += fmt::format("\n[[chain]]\nlink = {}\n", toml_string(link.name()));
    for (const Parameter& parameter : link.declaration().parameters) {
      text += fmt::format("{} = {}\n", parameter.name,
                          as_toml(parameter, link.values().at(parameter.name)));
    }
  }
  return text;
}

Chain Chain::from_recipe(std::string_view text, const std::vector<Declaration>& known) {
  try {
    return read_chain(toml::parse(text), known);
  } catch (const toml::parse_error& error) {
    refuse_line(error.source(), fmt::format("{}. A recipe is UTF-8 TOML, with words and seconds in "
                                            "quotes: length = \"2.5s\"",
                                            error.description()));
  } catch (const Error& error) {
    refuse_recipe(error.what());
  }
}

void Chain::save(const FileName& file) const { detail::write_text(file.text, recipe()); }

Chain Chain::load(const FileName& file, const std::vector<Declaration>& known) {
  const std::string text = detail::read_text(file.text, largest_recipe);
  try {
    return from_recipe(text, known);
  } catch (const Error& error) {
    refuse_recipe(fmt::format("{}: {}", file.text, error.what()));
  }
}

}  // namespace planeflow
