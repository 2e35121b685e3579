#include "suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "host/threads.hpp"
#include "tune/median.hpp"

namespace bench {

using pf::detail::median;

std::size_t Suite::scaled(std::size_t size, std::size_t least) const {
  return std::max(least, static_cast<std::size_t>(static_cast<double>(size) * scale));
}

double Suite::record(const std::string& name, Timing timing) {
  const double middle = median(timing.seconds);
  const auto [least, most] = std::ranges::minmax(timing.seconds);
  fmt::print("{:<58} {:>10.4g} ms {:>7.2f} GB/s  ({:.4g} to {:.4g}, {} runs)\n", name, middle * 1e3,
             static_cast<double>(timing.bytes) / middle / 1e9, least * 1e3, most * 1e3,
             timing.seconds.size());
  static_cast<void>(std::fflush(stdout));
  timings_[name] = std::move(timing);
  return middle;
}

double Suite::time(const std::string& name, std::size_t bytes, const Trial& trial,
                   std::size_t count) {
  if (timings_.contains(name)) return (*this)[name];
  std::vector<double> seconds(std::max(count, runs));
  std::ranges::generate(seconds, trial);
  return record(name, {bytes, seconds});
}

double Suite::time_warm(const std::string& name, std::size_t bytes, const Trial& trial,
                        std::size_t count) {
  if (!timings_.contains(name)) trial();
  return time(name, bytes, trial, count);
}

std::vector<double> Suite::time_in_turn(const std::vector<Contender>& contenders, std::size_t bytes,
                                        std::size_t count) {
  std::vector<Timing> timings(contenders.size(), {bytes, {}});
  for (const Contender& contender : contenders) contender.trial();
  for (std::size_t round = 0; round < std::max(count, runs); ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t index = (round + turn) % contenders.size();
      timings[index].seconds.push_back(contenders[index].trial());
    }
  }
  std::vector<double> medians(contenders.size());
  for (std::size_t i = 0; i < contenders.size(); ++i)
    medians[i] = record(contenders[i].name, timings[i]);
  return medians;
}

void Suite::run_python(const std::string& script, const std::vector<std::string>& arguments) {
  std::vector<std::string> command{python, scripts / script, folder, std::to_string(runs)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  for (const auto& entry : nlohmann::json::parse(run_program(command))) {
    if (entry.contains("seconds")) {
      record(entry["name"], {entry["bytes"], entry["seconds"]});
    } else {
      figure(entry["name"], entry["value"]);
    }
  }
}

double Suite::operator[](const std::string& name) const {
  return figures_.contains(name) ? figures_.at(name) : median(timings_.at(name).seconds);
}

double Suite::percentile(const std::string& name, double share) const {
  std::vector<double> seconds = timings_.at(name).seconds;
  std::ranges::sort(seconds);
  return seconds[static_cast<std::size_t>(share * static_cast<double>(seconds.size() - 1))];
}

double Suite::figure(const std::string& name, double value) {
  fmt::print("{:<58} {:>10.4g}\n", name, value);
  return figures_[name] = value;
}

void Suite::at_least(const std::string& name, double value, double goal) {
  targets_.push_back({name, value, goal, true});
}

void Suite::at_most(const std::string& name, double value, double goal) {
  targets_.push_back({name, value, goal, false});
}

void Suite::print_targets() const {
  fmt::print("\n| case | target | measured | |\n| --- | --- | --- | --- |\n");
  for (const Target& target : targets_) {
    fmt::print("| {} | {} {:g} | {:.3g} | {} |\n", target.name,
               target.is_floor ? "at least" : "at most", target.goal, target.value,
               target.met() ? "met" : "missed");
  }
}

std::string Suite::json() const {
  nlohmann::json json{
      {"threads", pf::detail::usable_threads()}, {"scale", scale}, {"figures", figures_}};
  for (const auto& [name, timing] : timings_) {
    json["timings"][name] = {{"bytes", timing.bytes},
                             {"median_seconds", median(timing.seconds)},
                             {"runs", timing.seconds.size()}};
  }
  for (const Target& target : targets_) {
    json["targets"].push_back({{"name", target.name},
                               {target.is_floor ? "at_least" : "at_most", target.goal},
                               {"measured", target.value},
                               {"met", target.met()}});
  }
  return json.dump(1) + '\n';
}

void require(bool right, const std::string& contender) {
  if (!right) throw std::runtime_error(contender + " gave a wrong result");
}

}  // namespace bench
