#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

#include <planeflow/config.hpp>
#include <planeflow/detail/file.hpp>
#include <planeflow/detail/sizes.hpp>
#include <planeflow/error.hpp>

#include "config/settings.hpp"

namespace planeflow {
namespace detail {
namespace {

using Type = Setting::Type;

constexpr std::size_t largest_file = MiB;

[[noreturn]] void refuse_config(const std::string& cause) {
  throw Error(Error::Kind::invalid_config, cause);
}

/// The value as a flag would give it; empty if the setting cannot have its TOML type.
std::optional<std::string> as_text(const toml::node& node, Type type) {
  if (type == Type::flag) {
    return node.is_boolean() ? std::optional(fmt::to_string(*node.value<bool>())) : std::nullopt;
  }
  if (node.is_string()) return node.value<std::string>();
  if (node.is_integer() && type != Type::word) return fmt::to_string(*node.value<std::int64_t>());
  // Such as 16e6.
  if (node.is_floating_point() && type == Type::size) return fmt::to_string(*node.value<double>());
  const toml::array* list = node.as_array();
  if (type != Type::list || list == nullptr || !list->is_homogeneous<std::int64_t>()) return {};
  std::vector<std::int64_t> numbers;
  for (const toml::node& entry : *list) numbers.push_back(*entry.value<std::int64_t>());
  return fmt::format("{}", fmt::join(numbers, ", "));
}

void apply_entry(const toml::key& key, const toml::node& value, const std::string& file,
                 Config& config) {
  const std::string place = fmt::format("{}:{}", file, key.source().begin.line);
  const auto setting = std::ranges::find(Config::settings(), key.str(), &Setting::key);
  if (setting == Config::settings().end()) {
    std::vector<std::string_view> keys;
    for (const Setting& known : Config::settings()) keys.push_back(known.key);
    refuse_config(fmt::format("{}: unknown {} \"{}\"; allowed: {}", place,
                              value.is_table() ? "table" : "key", key.str(),
                              fmt::join(keys, ", ")));
  }
  const std::string where = fmt::format("{}: {}", place, key.str());
  const auto text = as_text(value, setting->type);
  if (!text) {
    std::ostringstream type;
    type << value.type();
    refuse_config(
        fmt::format("{} cannot be this {}; allowed: {}", where, type.str(), setting->allowed));
  }
  config.set(setting->key, *text, where);
}

/// The line itself shows what a syntax error is about, such as a size without its quotes.
std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && text.find('\n') != std::string_view::npos; --number) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return text.substr(0, std::min<std::size_t>(text.find_first_of({"\r\n\0", 3}), 100));
}

}  // namespace
}  // namespace detail

std::string Config::toml(std::string_view comment) const {
  using detail::Type;
  detail::validate(*this);
  std::string text;
  bool line_starts = true;
  for (const char letter : comment) {
    if (std::exchange(line_starts, letter == '\n')) text += letter == '\n' ? "#" : "# ";
    // A comment may hold no control character.
    const bool control = letter != '\n' && std::iscntrl(static_cast<unsigned char>(letter)) != 0;
    text += control ? ' ' : letter;
  }
  if (!comment.empty()) text += line_starts ? "\n" : "\n\n";
  for (const Setting& setting : Config::settings()) {
    const std::string value = get(setting.key);
    const bool is_number = std::isdigit(static_cast<unsigned char>(value.front())) != 0;
    std::string quoted = '"' + value + '"';
    if (setting.type == Type::flag || (is_number && setting.type == Type::number)) quoted = value;
    if (is_number && setting.type == Type::list) quoted = '[' + value + ']';
    text += fmt::format("{} = {}\n", setting.key, quoted);
  }
  return text;
}

Config Config::load(const FileName& file) {
  const std::filesystem::path path = file.text;
  const std::string text = detail::read_text(path, detail::largest_file);
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    detail::refuse_config(fmt::format(
        "{}:{}: {}\n  {}\n  A config is UTF-8 TOML, with words and sizes in quotes: chunk_size = "
        "\"16 MiB\"",
        path.string(), line, error.description(), detail::line_of(text, line)));
  }
  Config config;
  for (const auto& [key, value] : table) detail::apply_entry(key, value, path.string(), config);
  return config;
}

void Config::save(const FileName& file) const { detail::write_text(file.text, toml()); }

}  // namespace planeflow
