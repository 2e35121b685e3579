#pragma once

#include <CLI/CLI.hpp>

#include <planeflow/chain.hpp>

namespace planeflow::cli {

/// The flags of one transform and of all steps, from their declarations; or --recipe.
class ChainFlags {
 public:
  /// Without a transform, the chain comes from a recipe. One that has no `make` stands for none,
  /// and leaves the steps on the signal.
  ChainFlags(CLI::App& command, const Declaration* transform);

  /// The steps stand in the order of `built_in_declarations`, however they were typed. Flags
  /// change and add to the links of a preset.
  [[nodiscard]] Chain read() const;

 private:
  void add_links(const Declaration& transform);
  [[nodiscard]] Chain read_links() const;
  void add_presets(const Declaration& transform);
  void add_step(const Declaration& step);
  CLI::Option* add_parameter(const Parameter& parameter);

  CLI::App* command_;
  Declaration transform_;
};

}  // namespace planeflow::cli
