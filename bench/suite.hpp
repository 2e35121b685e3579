#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <regex>
#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "system.hpp"

namespace bench {

struct Contender {
  std::string name;
  Trial trial;
};

/// Collects the rows of one run, and prints each as it comes. A row that is left out or fails has
/// the time NaN, and a figure that follows from such a time is left out too.
class Suite {
 public:
  std::size_t runs = 5;
  /// Shrinks every job, to try the benchmark out.
  double scale = 1;
  /// What planeflow's contenders start from.
  pf::Config config;
  /// A row is measured if `only` is found in its name, and `skip` is not.
  std::optional<std::regex> only;
  std::optional<std::regex> skip;
  std::string python = "python3";
  /// For files that rivals read and write.
  std::filesystem::path folder;
  /// Those of the Python rivals.
  std::filesystem::path scripts;

  [[nodiscard]] std::size_t scaled(std::size_t size, std::size_t least = 2) const;
  [[nodiscard]] pf::Config config_for(pf::Backend backend) const;
  [[nodiscard]] bool wants(const std::string& name) const;

  /// The median of `runs` trials, or of `count`. A name that has been timed is not timed again.
  double time(const std::string& name, std::size_t bytes, const Trial& trial,
              std::size_t count = 0);
  /// The same after one trial that does not count.
  double time_warm(const std::string& name, std::size_t bytes, const Trial& trial,
                   std::size_t count = 0);
  /// Alternates the contenders after a warm-up, so that a drift of the machine hits all alike.
  std::vector<double> time_in_turn(const std::vector<Contender>& contenders, std::size_t bytes,
                                   std::size_t count);
  /// Takes times that were measured elsewhere, and returns their median.
  double record(const std::string& name, std::size_t bytes, const std::vector<double>& seconds);
  /// Runs a script of `scripts`, and takes over the timings and figures that it prints.
  void run_python(const std::string& script, const std::vector<std::string>& arguments);

  /// The median seconds, or the figure, under this name.
  [[nodiscard]] double operator[](const std::string& name) const;
  [[nodiscard]] double percentile(const std::string& name, double share) const;

  double figure(const std::string& name, double value);

  /// Runs `action`. If it throws, prints that, notes the failure and returns false.
  bool attempt(const std::string& name, const std::function<void()>& action);
  [[nodiscard]] bool failed() const { return !failures_.empty(); }

  [[nodiscard]] std::string json() const;

 private:
  struct Timing {
    std::size_t bytes = 0;
    std::vector<double> seconds;
  };

  std::map<std::string, Timing> timings_;
  std::map<std::string, double> figures_;
  std::map<std::string, std::string> failures_;
};

/// Of at least one value.
double median(std::vector<double> values);

/// Throws unless a contender's output is right.
void require(bool right, const std::string& contender);

/// A value that is made when it is first used, so that rows which are left out cost nothing.
template <class T>
class Lazy {
 public:
  template <class... Arguments>
  explicit Lazy(Arguments... arguments)
      : make_([=](std::optional<T>& value) { value.emplace(arguments...); }) {}

  T& operator*() {
    if (!value_) make_(value_);
    return *value_;
  }
  T* operator->() { return &**this; }

 private:
  std::function<void(std::optional<T>&)> make_;
  std::optional<T> value_;
};

}  // namespace bench
