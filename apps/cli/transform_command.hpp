#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include <planeflow/datasets.hpp>

#include "chain_flags.hpp"

namespace planeflow::cli {

/// The subcommand of one transform, by itself or under `tune`. CLI11 refers to its members.
class TransformCommand {
 public:
  /// `transform` is as for `ChainFlags`. Without one it is `run`, which takes a recipe.
  TransformCommand(CLI::App& parent, const Declaration* transform, bool tunes);
  TransformCommand(const TransformCommand&) = delete;
  TransformCommand& operator=(const TransformCommand&) = delete;

  [[nodiscard]] bool is_chosen() const { return command_->parsed(); }
  /// Returns the exit status.
  int execute();

 private:
  void add_events_flag();
  void add_run_flags();
  [[nodiscard]] int run(const Chain& chain, const Config& config) const;

  CLI::App* command_;
  bool tunes_;
  ChainFlags chain_flags_;
  datasets::Inputs inputs_;
  datasets::Outputs outputs_;
  std::string dtype_ = "float32";
  std::string format_ = "npy";
  double seconds_ = 8;
};

}  // namespace planeflow::cli
