#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <planeflow/config.hpp>
#include <planeflow/npy.hpp>

#include "cli/inputs/source.hpp"
#include "common/commands.hpp"
#include "ranks/team.hpp"

namespace planeflow::cli {

/// A transform's command line, parsed.
struct Request {
  detail::Command command;
  /// The transform's own flags.
  std::map<std::string, std::string> flags;
  std::vector<std::string> inputs;
  InputOptions reading;
  std::string dtype = "float32";
  Config config;

  std::filesystem::path output;
  /// Each is empty unless it was asked for.
  std::filesystem::path index, preview, report, trace;
  bool resume = false;
  bool force = false;

  [[nodiscard]] detail::NpyType type() const {
    if (dtype == "uint8") return {'u', 1};
    return {'f', dtype == "float16" ? 2U : 4U};
  }

  /// The outputs beside the planes that were asked for.
  [[nodiscard]] std::vector<std::filesystem::path> extras() const {
    std::vector all{index, preview, report, trace};
    std::erase(all, std::filesystem::path());
    return all;
  }
};

void run_transform(const Request& request, detail::Team& team);
void run_tuner(const Request& request, double seconds);
void run_probe(const Config& config, bool as_json);

}  // namespace planeflow::cli
