#include "spelling.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <planeflow/declaration.hpp>
#include <planeflow/printable.hpp>

namespace planeflow::cli {
namespace {

std::set<std::string> known_flags;

/// Empty if `name` is no parameter.
std::string flag_for(std::string name) {
  static const std::map<std::string, std::string> irregular{{"Decibels", "db"},
                                                            {"FixLength", "length"},
                                                            {"FixColumns", "columns"},
                                                            {"variables", "variable"},
                                                            {"path", "output"}};
  const std::size_t dot = name.find('.');
  const std::string member = dot == std::string::npos ? "" : name.substr(dot + 1);
  name = name.substr(0, dot);
  if (const auto other = irregular.find(name); other != irregular.end()) name = other->second;
  for (char& letter : name) {
    letter =
        letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (member.empty()) return known_flags.contains(name) ? "--" + name : "";
  for (const Declaration& link : built_in_declarations()) {
    const auto parameter = std::ranges::find(link.parameters, member, &Parameter::name);
    if (link.name == name && parameter != link.parameters.end()) return parameter->flag();
  }
  return "";
}

/// What follows a flag, so that it can be typed into a shell as it is.
std::string typed_value(std::string_view value) {
  if (value == "true") return "";
  // A switch takes its value only after an equals sign.
  if (value == "false") return "=false";
  const bool needs_quotes = value.find_first_of(" *?$&;|<>()[]") != std::string_view::npos &&
                            value.find_first_of("'\"") == std::string_view::npos;
  return needs_quotes ? " '" + std::string(value) + "'" : ' ' + std::string(value);
}

}  // namespace

void note_flags(const CLI::App& app) {
  for (const CLI::Option* option : app.get_options())
    known_flags.insert(option->get_lnames().begin(), option->get_lnames().end());
  for (const CLI::App* command : app.get_subcommands({})) note_flags(*command);
}

std::string with_flags(std::string_view message) {
  std::string text;
  for (std::size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view quoted = message.substr(open + 1, close - open - 1);
    const std::size_t equals = quoted.find('=');
    const std::string flag = flag_for(std::string(quoted.substr(0, equals)));
    text += message.substr(0, flag.empty() ? close : open);
    text += flag;
    if (!flag.empty() && equals != std::string_view::npos)
      text += typed_value(quoted.substr(equals + 1));
    message.remove_prefix(flag.empty() ? close : close + 1);
  }
  return text += message;
}

std::string for_terminal(std::string_view message) {
  return printable(with_flags(message), "\n\t");
}

}  // namespace planeflow::cli
