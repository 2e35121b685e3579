// planeflow-bench: the ceilings, the rivals and planeflow in one run.

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <fstream>
#include <iostream>

#include "cases.hpp"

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
      {"pool", pooled_results, true},
      {"ring", ring_sizes, true},
      {"auto", automatic_backend, true},
      {"auto-main", automatic_backend_of_main_job, true},
      {"vector", huge_vector, true},
      {"kernels", kernels, true},
      {"heavy", heavy_planes, true},
      {"heavy-link", heavy_planes_to_the_host, true},
      {"modes", transfer_modes, true},
      {"sparse", sparse_products, true},
      {"frame", one_frame, true},
      {"producers", producers, true},
      {"tiny", tiny_items, true},
      {"endless", endless, true},
      {"by-hand", by_hand, true},
      {"advice", advice, true},
      {"tuning", tuning, true},
#endif
      {"training", training, false},
      {"training-commands", training_commands, false},
      {"calls", small_calls, false},
      {"host", host_libraries, false},
      {"wav", wav_folder, false},
      {"readers", readers, false},
      {"file", large_file, false},
      {"ranks", two_ranks, false},
      {"growth", growth, false}};
}

void write_json(const Suite& suite, const std::string& path) {
  if (!path.empty() && !(std::ofstream(path) << suite.json() << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

void run_cases(Suite& suite, const std::vector<std::string>& names, const std::string& json) {
  const std::vector<pf::Gpu> gpus = pf::visible_gpus();
  fmt::print("{}, {} threads\n", gpus.empty() ? "no GPU" : gpus[0].name, pf::usable_threads());
  for (const Case& each : all_cases()) {
    const bool named = std::ranges::find(names, each.name) != names.end();
    if (!named && (!names.empty() || (each.needs_gpu && gpus.empty()))) continue;
    fmt::print("\n# {}\n", each.name);
    const double seconds = seconds_of([&] {
      suite.attempt(each.name, [&] {
        if (each.needs_gpu && gpus.empty()) throw std::runtime_error("this case needs a GPU");
        each.run(suite);
      });
    });
    fmt::print("# {} took {:.1f} s\n", each.name, seconds);
    write_json(suite, json);
  }
}

void set_key(pf::Config& config, const std::string& setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) throw std::runtime_error("--set takes KEY=VALUE: " + setting);
  config.set(setting.substr(0, equals), setting.substr(equals + 1));
}

void add_pattern(CLI::App& app, const std::string& flag, std::optional<std::regex>& pattern,
                 const std::string& help) {
  const auto read = [flag, &pattern](const std::string& text) {
    try {
      pattern.emplace(text);
    } catch (const std::regex_error& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  app.add_option_function<std::string>(flag, read, help)->type_name("REGEX");
}

}  // namespace

int main(int argc, char** argv) try {
  // A run that is cut short keeps the rows that it has printed.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  Suite suite;
  suite.scripts = own_folder() / "bench";
  std::vector<std::string> known;
  for (const Case& each : all_cases()) known.push_back(each.name);
  std::vector<std::string> names;
  std::vector<std::string> settings;
  std::string json;
  std::filesystem::path parent = std::filesystem::temp_directory_path();
  bool cold = false;

  CLI::App app(
      "Measures the ceilings, the rivals and planeflow in one run, and checks every output");
  app.add_option("CASE", names, "Without one, all that this machine can run")
      ->check(CLI::IsMember(known));
  add_pattern(app, "--only", suite.only, "Time only the rows in whose name this is found");
  add_pattern(app, "--skip", suite.skip, "Leave out the rows in whose name this is found");
  app.add_option("--set", settings, "Change a key of planeflow's config, such as streams=3")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--json", json, "Write the results here too");
  app.add_option("--runs", suite.runs, "The fewest runs behind a median; quick rows take more [5]")
      ->check(CLI::Range(1, 1000));
  app.add_option("--scale", suite.scale, "Shrink every job, to try things out [1]")
      ->check(CLI::PositiveNumber);
  app.add_option("--python", suite.python, "The interpreter for the Python rivals [python3]");
  app.add_option("--folder", parent, "Where temporary files go; the case `file` needs 30 GB")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--cold", cold)->group("");
  CLI11_PARSE(app, argc, argv);
  for (const std::string& setting : settings) set_key(suite.config, setting);
  if (cold) {
    cold_process(suite);
    return 0;
  }

  write_json(suite, json);
  suite.folder = parent / fmt::format("planeflow-bench-{}", getpid());
  std::filesystem::create_directory(suite.folder);
  run_cases(suite, names, json);
  std::filesystem::remove_all(suite.folder);
  return suite.failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
