#pragma once

#include <CLI/CLI.hpp>

#include <planeflow/config.hpp>

namespace planeflow::cli {

/// `--config`, a flag for each of its keys, and `--no-mpi`.
void add_config_flags(CLI::App& command);

/// The file's settings, with the flags' over them.
Config read_config(const CLI::App& command);

/// Whether this process does what only one of a launcher's processes should, such as printing.
bool acts_for_all_ranks(const CLI::App& command);

}  // namespace planeflow::cli
