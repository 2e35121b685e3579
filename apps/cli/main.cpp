// The command line's flags.

#include <CLI/CLI.hpp>
#include <deque>

#include "cli/ranks.hpp"
#include "cli/request.hpp"
#include "cli/terminal.hpp"
#include "settings.hpp"

namespace planeflow::cli {
namespace {

/// `--config`, and a flag for each of its keys.
class ConfigFlags {
 public:
  explicit ConfigFlags(CLI::App& command) : command_(&command) {
    const std::string group = "The machine (flags override the file)";
    command.add_option("--config", "A TOML file with any of the settings below")
        ->type_name("FILE")
        ->group(group);
    for (const detail::Setting& setting : detail::settings()) {
      const std::string help = fmt::format("{}: {}", setting.meaning, setting.allowed);
      CLI::Option* option = command.add_option(flag_of(setting), help)->type_name("")->group(group);
      if (setting.type == detail::Setting::Type::flag) option->expected(0, 1)->default_str("true");
    }
  }

  [[nodiscard]] Config read() const {
    const CLI::Option& file = *command_->get_option("--config");
    Config config = file ? Config::load(file.as<std::string>()) : Config();
    for (const detail::Setting& setting : detail::settings()) {
      const CLI::Option& option = *command_->get_option(flag_of(setting));
      try {
        if (option) apply(setting, option.as<std::string>(), flag_of(setting), config);
      } catch (const Error& error) {
        refuse_usage("{}", error.what());
      }
    }
    return config;
  }

 private:
  static std::string flag_of(const detail::Setting& setting) {
    std::string flag = "--" + std::string(setting.key);
    std::ranges::replace(flag, '_', '-');
    return flag;
  }

  CLI::App* command_;
};

/// The subcommand of one transform, by itself or under `tune`.
class TransformFlags {
 public:
  TransformFlags(CLI::App& parent, const detail::Command& transform, bool tunes)
      : command_(parent.add_subcommand(transform.name, transform.help)), request_{transform} {
    CLI::App& app = *command_;
    app.add_option("IN", request_.inputs,
                   ".npy, WAV or FLAC files, text tables, or folders of them")
        ->required()
        ->type_name("");
    app.add_option("-o,--output", request_.output,
                   tunes ? "The config file to write"
                         : "OUT.npy for one array, or OUT/ for a file for each plane")
        ->required()
        ->type_name("OUT");
    for (const detail::Command::Flag& flag : transform.flags) {
      if (flag.value.empty()) {
        app.add_flag(flag.name, flag.help)->disable_flag_override();
      } else {
        app.add_option(flag.name, flag.help)->type_name(flag.value)->required(flag.required);
      }
    }
    app.add_option("--dtype", request_.dtype,
                   "uint8 spreads each plane's own range over 0 to 255 [float32]")
        ->check(CLI::IsMember({"float32", "float16", "uint8"}))
        ->type_name("");
    app.add_flag("--force", request_.force, "Replace what exists");

    const std::string inputs = "Inputs";
    app.add_option("--length", "Cut each signal, or pad it with zeros, to N samples")
        ->type_name("N")
        ->group(inputs);
    app.add_flag("--mono", request_.reading.mono, "Take the mean of an audio file's channels")
        ->group(inputs);
    app.add_option("--skip-columns", "The first N columns are labels")
        ->type_name("N")
        ->group(inputs);
    app.add_flag("--trim-nan", request_.reading.trim_nan, "Drop the NaN at the end of each row")
        ->group(inputs);
    if (tunes) {
      app.add_option("--time-limit", seconds_, "Seconds to tune for [8]")
          ->check(CLI::PositiveNumber)
          ->type_name("");
    } else {
      add_outputs(app);
    }
    config_ = std::make_unique<ConfigFlags>(app);
  }

  [[nodiscard]] bool is_chosen() const { return command_->parsed(); }
  [[nodiscard]] double seconds() const { return seconds_; }

  [[nodiscard]] Request read() const {
    Request request = request_;
    for (const detail::Command::Flag& flag : request.command.flags) {
      const CLI::Option& option = *command_->get_option(flag.name);
      if (option) request.flags[flag.name] = flag.value.empty() ? "" : option.as<std::string>();
    }
    request.reading.length = count("--length", 1, longest_signal);
    request.reading.skip_columns = count("--skip-columns", 0, 1'000'000).value_or(0);
    request.config = config_->read();
    return request;
  }

 private:
  void add_outputs(CLI::App& app) {
    app.add_flag("--resume", request_.resume, "Go on with an unfinished run, if there is one");
    const auto add = [&](const char* flag, std::filesystem::path& path, const char* type,
                         const char* help) {
      app.add_option(flag, path, help)->type_name(type)->group("Further outputs");
    };
    add("--index", request_.index, "FILE.csv",
        "Each plane's source, row or channel, length and labels");
    add("--preview", request_.preview, "SHEET.png", "A contact sheet of up to 16 planes");
    add("--report", request_.report, "FILE.json", "Where the time went, and what bounds the job");
    add("--trace", request_.trace, "FILE.json", "A timeline that Perfetto opens");
  }

  [[nodiscard]] std::optional<std::size_t> count(const char* flag, std::size_t least,
                                                 std::size_t most) const {
    const CLI::Option& option = *command_->get_option(flag);
    if (!option) return std::nullopt;
    try {
      const std::size_t value = detail::parse_count(option.as<std::string>(), flag);
      detail::require_within(flag, value, least, most);
      return value;
    } catch (const Error& error) {
      refuse_usage("{}", error.what());
    }
  }

  CLI::App* command_;
  Request request_;
  double seconds_ = 8;
  std::unique_ptr<ConfigFlags> config_;
};

void run(int argc, char** argv, detail::Team& team) {
  CLI::App app("Turns many 1D signals into 2D planes, on a GPU if there is one.", "planeflow");
  app.set_version_flag("--version", PLANEFLOW_HAS_CUDA ? "planeflow " PLANEFLOW_VERSION
                                                       : "planeflow " PLANEFLOW_VERSION
                                                         " (host only)");
  app.require_subcommand(0, 1);
  std::deque<TransformFlags> transforms;
  for (const detail::Command& each : detail::transform_commands())
    transforms.emplace_back(app, each, false);
  CLI::App& tune = *app.add_subcommand(
      "tune", "Find the fastest config for a transform, on a sample of the input");
  tune.require_subcommand(1);
  std::deque<TransformFlags> tuned;
  for (const detail::Command& each : detail::transform_commands())
    tuned.emplace_back(tune, each, true);
  CLI::App& probe =
      *app.add_subcommand("probe", "Measure the rates that bound a job on this machine");
  bool as_json = false;
  probe.add_flag("--json", as_json, "Print JSON");
  const ConfigFlags probe_config(probe);

  std::optional<Request> request;
  together(team, [&] {
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& wish) {
      if (team.rank() == 0) app.exit(wish);
      return;
    } catch (const CLI::ParseError& error) {
      refuse_usage("{}; --help lists the options", error.what());
    }
    if (app.get_subcommands().empty()) refuse_usage("a subcommand is needed\n\n{}", app.help());
    for (const TransformFlags& each : transforms) {
      if (each.is_chosen()) request = each.read();
    }
    if (team.rank() > 0) return;
    for (const TransformFlags& each : tuned) {
      if (each.is_chosen()) run_tuner(each.read(), each.seconds());
    }
    if (probe.parsed()) run_probe(probe_config.read(), as_json);
  });
  if (request) run_transform(*request, team);
}

}  // namespace
}  // namespace planeflow::cli

int main(int argc, char** argv) {
  using namespace planeflow::cli;
  std::unique_ptr<planeflow::detail::Team> team;
  try {
    team = join_team();
    handle_signals();
    run(argc, argv, *team);
    return 0;
  } catch (const SharedExit& exit) {
    if (team->rank() == 0) std::cerr << "planeflow: " << exit.what() << '\n';
    return exit.status;
  } catch (...) {
    const Exit exit = as_exit(std::current_exception());
    const bool has_others = team && team->size() > 1;
    std::cerr << (has_others ? "planeflow, rank " + std::to_string(team->rank()) : "planeflow") +
                     ": " + exit.what() + '\n';
    if (has_others) team->abort(exit.status);
    return exit.status;
  }
}
