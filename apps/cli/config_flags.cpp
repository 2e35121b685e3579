#include "config_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include <planeflow/error.hpp>
#include <planeflow/ranks.hpp>

namespace planeflow::cli {
namespace {

std::string flag_of(const Setting& setting) {
  std::string flag = "--" + std::string(setting.key);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace

void add_config_flags(CLI::App& command) {
  const std::string group = "The machine (flags override the file)";
  command.add_option("--config", "A TOML file with any of the settings below")
      ->type_name("FILE")
      ->group(group);
  for (const Setting& setting : Config::settings()) {
    const std::string help = fmt::format("{}: {}", setting.meaning, setting.allowed);
    CLI::Option* option = command.add_option(flag_of(setting), help)->type_name("")->group(group);
    if (setting.type == Setting::Type::flag) option->expected(0, 1)->default_str("true");
  }
  command.add_flag("--no-mpi")
      ->description("Work alone, even under a launcher such as mpirun")
      ->disable_flag_override()
      ->group(group);
}

Config read_config(const CLI::App& command) {
  const CLI::Option& file = *command.get_option("--config");
  Config config = file ? Config::load(file.as<std::string>()) : Config();
  for (const Setting& setting : Config::settings()) {
    const CLI::Option& option = *command.get_option(flag_of(setting));
    try {
      if (option) config.set(setting.key, option.as<std::string>(), flag_of(setting));
    } catch (const Error& error) {
      throw Error(Error::Kind::invalid_argument, error.what());
    }
  }
  return config;
}

bool acts_for_all_ranks(const CLI::App& command) {
  return command.count("--no-mpi") > 0 || launcher_rank() == 0;
}

}  // namespace planeflow::cli
