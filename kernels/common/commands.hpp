#pragma once

// How a transform appears on the command line, said without any command-line library.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/transform.hpp"

namespace planeflow::detail {

/// The flags that were given, by their names with dashes. Readers throw an `Error` that names
/// the flag.
struct Arguments {
  std::map<std::string, std::string> values;
  /// The one rate of all inputs, from their files or from --sample-rate. Throws if there is none.
  std::function<double()> sample_rate{};

  [[nodiscard]] std::optional<std::string> text(const std::string& flag) const;
  [[nodiscard]] std::optional<std::size_t> count(const std::string& flag) const;
  [[nodiscard]] std::optional<double> number(const std::string& flag) const;
};

std::size_t parse_count(std::string_view text, const std::string& flag);
double parse_number(std::string_view text, const std::string& flag);

struct Command {
  struct Flag {
    std::string name;
    /// What stands for the value in the help; empty for a flag that takes none.
    std::string value;
    std::string help;
    bool required = false;
  };

  std::string name;
  std::string help;
  std::vector<Flag> flags;
  std::function<std::shared_ptr<const Transform>(const Arguments&)> compile;
  /// Whether a picture of a plane has row 0 at the bottom.
  bool rows_rise = false;
};

/// One for each `planeflow_transform(NAME)` in kernels/CMakeLists.txt, from its `NAME_command()`.
std::vector<Command> transform_commands();

}  // namespace planeflow::detail
