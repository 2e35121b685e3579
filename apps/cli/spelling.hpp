#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

namespace planeflow::cli {

/// Notes the flags of all subcommands, so that `with_flags` knows them.
void note_flags(const CLI::App& app);

/// A library's message, with a flag for each parameter that it names: `time_axis=0` becomes
/// --time-axis 0. Other text in backquotes stays as it is.
std::string with_flags(std::string_view message);

/// The same, with escapes for what could steer a terminal.
std::string for_terminal(std::string_view message);

}  // namespace planeflow::cli
