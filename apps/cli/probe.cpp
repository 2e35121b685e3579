#include <fmt/format.h>

#include <planeflow/probe.hpp>

#include "cli/request.hpp"

namespace planeflow::cli {

void run_probe(const Config& config, bool as_json) {
  const ProbeResult machine = probe(config);
  fmt::print("{}", as_json ? machine.json() : machine.text());
}

}  // namespace planeflow::cli
