#pragma once

#include <CLI/CLI.hpp>

#include <planeflow/datasets.hpp>

namespace planeflow::cli {

/// Adds the inputs, and the flags that say how to read them. Parsing writes to `inputs`.
void add_input_flags(CLI::App& command, datasets::Inputs& inputs);

}  // namespace planeflow::cli
