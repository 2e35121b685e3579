// The command line's subcommands.

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <deque>
#include <span>

#include <planeflow/probe.hpp>

#include "config_flags.hpp"
#include "input_flags.hpp"
#include "spelling.hpp"
#include "terminal.hpp"
#include "transform_command.hpp"

namespace planeflow::cli {
namespace {

[[noreturn]] void refuse_usage(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

/// CLI11 would only list all the words that it did not expect.
void require_known_command(const CLI::App& parent, std::span<char*> words) {
  const std::vector<const CLI::App*> commands = parent.get_subcommands({});
  if (commands.empty() || words.empty() || words[0][0] == '-') return;
  std::vector<std::string> names;
  for (const CLI::App* command : commands) {
    if (command->get_name() == words[0]) return require_known_command(*command, words.subspan(1));
    names.push_back(command->get_name());
  }
  refuse_usage(fmt::format("unknown command \"{}\"; the commands{} are {}", words[0],
                           parent.get_parent() != nullptr ? " after " + parent.get_name() : "",
                           fmt::join(names, ", ")));
}

int execute(int argc, char** argv) {
  CLI::App app("Turns many 1D signals into 2D planes, on a GPU if there is one.", "planeflow");
  app.set_version_flag("--version", PLANEFLOW_HAS_CUDA ? "planeflow " PLANEFLOW_VERSION
                                                       : "planeflow " PLANEFLOW_VERSION
                                                         " (host only)");
  app.require_subcommand(0, 1);
  std::deque<TransformCommand> commands;
  const auto add_transforms = [&](CLI::App& parent, bool tunes) {
    for (const Declaration& each : built_in_declarations()) {
      if (each.kind == Declaration::Kind::transform) commands.emplace_back(parent, &each, tunes);
    }
    const Declaration filter{.name = "filter",
                             .help = "Only the steps before a transform, which give signals"};
    commands.emplace_back(parent, &filter, tunes);
    commands.emplace_back(parent, nullptr, tunes);
  };
  add_transforms(app, false);
  CLI::App& tune = *app.add_subcommand(
      "tune", "Find the fastest config for a transform, on a sample of the input");
  tune.require_subcommand(1);
  add_transforms(tune, true);
  CLI::App& inspect = *app.add_subcommand("inspect",
                                          "Show each file's signals, lengths, rates, names and "
                                          "units, and what is passed over; or what OUT.zarr lacks");
  datasets::Inputs inputs;
  add_input_flags(inspect, inputs);
  CLI::App& probe =
      *app.add_subcommand("probe", "Measure the rates that bound a job on this machine");
  bool as_json = false;
  probe.add_flag("--json", as_json, "Print JSON");
  add_config_flags(probe);
  note_flags(app);
  if (argc > 0) require_known_command(app, std::span(argv + 1, argv + argc));

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& wish) {
    return launcher_rank() == 0 ? app.exit(wish) : 0;
  } catch (const CLI::ParseError& error) {
    refuse_usage(fmt::format("{}; --help lists the options", error.what()));
  }
  for (TransformCommand& command : commands) {
    if (command.is_chosen()) return command.execute();
  }
  if (inspect.parsed()) {
    const datasets::Inspection inspection = datasets::inspect(inputs);
    fmt::print("{}", for_terminal(inspection.text));
    return inspection.is_readable ? 0 : 1;
  }
  if (!probe.parsed()) refuse_usage("a subcommand is needed\n\n" + app.help());
  if (acts_for_all_ranks(probe)) {
    const ProbeResult result = planeflow::probe(read_config(probe));
    fmt::print("{}", as_json ? result.json() : result.text());
  }
  return 0;
}

}  // namespace
}  // namespace planeflow::cli

int main(int argc, char** argv) {
  try {
    planeflow::cli::handle_signals();
    return planeflow::cli::execute(argc, argv);
  } catch (...) {
    return planeflow::cli::report_failure(std::current_exception());
  }
}
