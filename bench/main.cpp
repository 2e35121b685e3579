// planeflow-bench: the ceilings, the rivals and planeflow in one run.

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cases.hpp"
#include "device.hpp"
#include "io/file.hpp"

namespace {

using namespace bench;

struct Case {
  std::string name;
  void (*run)(Suite&);
  bool needs_gpu;
};

std::vector<Case> all_cases() {
  return {
#if PLANEFLOW_HAS_CUDA
      {"main", main_case, true},
      {"main-cpp", main_cpp_rivals, true},
      {"main-python", main_python_rivals, true},
      {"transforms", transforms, true},
      {"transforms-python", transform_rivals, true},
      {"vector", huge_vector, true},
      {"modes", transfer_modes, true},
      {"sparse", sparse_products, true},
      {"frame", one_frame, true},
      {"producers", producers, true},
      {"tiny", tiny_items, true},
      {"endless", endless, true},
      {"tuning", tuning, true},
#endif
      {"host", host_libraries, false},
      {"wav", wav_folder, false},
      {"file", large_file, false},
      {"ranks", two_ranks, false},
      {"growth", growth, false}};
}

/// Returns whether every case ran, and gave right results.
bool run_cases(Suite& suite, const std::vector<std::string>& names) {
  const pf::detail::Devices gpus = pf::detail::open_cuda_devices({});
  fmt::print("{}\n", gpus.list.empty() ? "no GPU: " + gpus.why_none : gpus.list[0]->name());
  bool all_ran = true;
  for (const Case& each : all_cases()) {
    const bool named = std::ranges::find(names, each.name) != names.end();
    if (!named && (!names.empty() || (each.needs_gpu && gpus.list.empty()))) continue;
    fmt::print("\n# {}\n", each.name);
    try {
      each.run(suite);
    } catch (const std::exception& error) {
      fmt::print("{} failed: {}\n", each.name, error.what());
      all_ran = false;
    }
  }
  return all_ran;
}

}  // namespace

int main(int argc, char** argv) try {
  Suite suite;
  suite.scripts = own_folder() / "bench";
  std::vector<std::string> known;
  for (const Case& each : all_cases()) known.push_back(each.name);
  std::vector<std::string> names;
  std::string json;
  std::filesystem::path parent = std::filesystem::temp_directory_path();
  bool cold = false;

  CLI::App app(
      "Measures the ceilings, the rivals and planeflow in one run, and checks every output");
  app.add_option("CASE", names, "Without one, all that this machine can run")
      ->check(CLI::IsMember(known));
  app.add_option("--json", json, "Write the results here too");
  app.add_option("--runs", suite.runs, "The fewest runs behind a median [5]")
      ->check(CLI::Range(1, 1000));
  app.add_option("--scale", suite.scale, "Shrink every job, to try things out [1]")
      ->check(CLI::PositiveNumber);
  app.add_option("--python", suite.python, "The interpreter for the Python rivals [python3]");
  app.add_option("--folder", parent, "Where temporary files go; the case `file` needs 30 GB")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--cold", cold)->group("");
  CLI11_PARSE(app, argc, argv);
  if (cold) {
    cold_process(suite);
    return 0;
  }

  suite.folder = parent / fmt::format("planeflow-bench-{}", getpid());
  std::filesystem::create_directory(suite.folder);
  const bool all_ran = run_cases(suite, names);
  std::filesystem::remove_all(suite.folder);
  suite.print_targets();
  if (!json.empty()) pf::detail::write_text(json, suite.json());
  return all_ran ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
