#include "suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace bench {
namespace {

constexpr double unmeasured = std::numeric_limits<double>::quiet_NaN();

}  // namespace

std::size_t Suite::scaled(std::size_t size, std::size_t least) const {
  return std::max(least, static_cast<std::size_t>(static_cast<double>(size) * scale));
}

pf::Config Suite::config_for(pf::Backend backend) const {
  pf::Config result = config;
  result.backend = backend;
  return result;
}

bool Suite::wants(const std::string& name) const {
  return (!only || std::regex_search(name, *only)) && !(skip && std::regex_search(name, *skip));
}

double Suite::record(const std::string& name, std::size_t bytes,
                     const std::vector<double>& seconds) {
  const double middle = median(seconds);
  const auto [least, most] = std::ranges::minmax(seconds);
  fmt::print("{:<72} {:>10.4g} ms {:>7.2f} GB/s  ({:.4g} to {:.4g}, {} runs)\n", name, middle * 1e3,
             static_cast<double>(bytes) / middle / 1e9, least * 1e3, most * 1e3, seconds.size());
  timings_[name] = {bytes, seconds};
  return middle;
}

double Suite::time(const std::string& name, std::size_t bytes, const Trial& trial,
                   std::size_t count) {
  if (wants(name) && !timings_.contains(name)) {
    attempt(name, [&] {
      std::vector<double> seconds(std::max(count, runs));
      std::ranges::generate(seconds, std::cref(trial));
      record(name, bytes, seconds);
    });
  }
  return (*this)[name];
}

double Suite::time_warm(const std::string& name, std::size_t bytes, const Trial& trial,
                        std::size_t count) {
  if (wants(name) && !timings_.contains(name) && !attempt(name, std::cref(trial)))
    return unmeasured;
  return time(name, bytes, trial, count);
}

std::vector<double> Suite::time_in_turn(const std::vector<Contender>& contenders, std::size_t bytes,
                                        std::size_t count) {
  std::vector<bool> running;
  for (const auto& [name, trial] : contenders)
    running.push_back(wants(name) && attempt(name, std::cref(trial)));
  std::vector<std::vector<double>> seconds(contenders.size());
  for (std::size_t round = 0; round < std::max(count, runs); ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t i = (round + turn) % contenders.size();
      running[i] = running[i] && attempt(contenders[i].name,
                                         [&] { seconds[i].push_back(contenders[i].trial()); });
    }
  }
  std::vector<double> medians;
  for (std::size_t i = 0; i < contenders.size(); ++i)
    medians.push_back(running[i] ? record(contenders[i].name, bytes, seconds[i]) : unmeasured);
  return medians;
}

void Suite::run_python(const std::string& script, const std::vector<std::string>& arguments) {
  std::vector<std::string> command{python, scripts / script, folder, std::to_string(runs)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  for (const auto& entry : nlohmann::json::parse(run_program(command))) {
    if (entry.contains("seconds")) {
      record(entry["name"], entry["bytes"], entry["seconds"]);
    } else {
      figure(entry["name"], entry["value"]);
    }
  }
}

double Suite::operator[](const std::string& name) const {
  if (timings_.contains(name)) return median(timings_.at(name).seconds);
  return figures_.contains(name) ? figures_.at(name) : unmeasured;
}

double Suite::percentile(const std::string& name, double share) const {
  if (!timings_.contains(name)) return unmeasured;
  std::vector<double> seconds = timings_.at(name).seconds;
  std::ranges::sort(seconds);
  return seconds[static_cast<std::size_t>(share * static_cast<double>(seconds.size() - 1))];
}

double Suite::figure(const std::string& name, double value) {
  if (std::isnan(value)) return value;
  fmt::print("{:<72} {:>10.4g}\n", name, value);
  return figures_[name] = value;
}

bool Suite::attempt(const std::string& name, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    fmt::print("FAILED {}: {}\n", name, error.what());
    failures_[name] = error.what();
    return false;
  }
}

std::string Suite::json() const {
  nlohmann::json json{
      {"threads", pf::usable_threads()},     {"scale", scale},      {"config", config.toml()},
      {"timings", nlohmann::json::object()}, {"figures", figures_}, {"failures", failures_}};
  for (const auto& [name, timing] : timings_) {
    json["timings"][name] = {{"bytes", timing.bytes},
                             {"median_seconds", median(timing.seconds)},
                             {"runs", timing.seconds.size()}};
  }
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void require(bool right, const std::string& contender) {
  if (!right) throw std::runtime_error(contender + " gave a wrong result");
}

}  // namespace bench
