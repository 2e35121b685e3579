#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "system.hpp"

namespace bench {

struct Contender {
  std::string name;
  Trial trial;
};

/// Collects the measurements of one run, prints each as it comes, and ends with the targets.
class Suite {
 public:
  std::size_t runs = 5;
  /// Shrinks every job, to try the benchmark out. Its figures then mean nothing.
  double scale = 1;
  std::string python = "python3";
  /// For files that rivals read and write.
  std::filesystem::path folder;
  /// Those of the Python rivals.
  std::filesystem::path scripts;

  [[nodiscard]] std::size_t scaled(std::size_t size, std::size_t least = 2) const;

  /// The median of `runs` trials, or of `count`. A name that has been timed is not timed again.
  double time(const std::string& name, std::size_t bytes, const Trial& trial,
              std::size_t count = 0);
  /// The same after one trial that does not count.
  double time_warm(const std::string& name, std::size_t bytes, const Trial& trial,
                   std::size_t count = 0);
  /// Alternates the contenders after a warm-up, so that a drift of the machine hits all alike.
  std::vector<double> time_in_turn(const std::vector<Contender>& contenders, std::size_t bytes,
                                   std::size_t count);
  /// Runs a script of `scripts`, and takes over the timings and figures that it prints.
  void run_python(const std::string& script, const std::vector<std::string>& arguments);

  /// The median seconds, or the figure, under this name.
  [[nodiscard]] double operator[](const std::string& name) const;
  [[nodiscard]] double percentile(const std::string& name, double share) const;

  double figure(const std::string& name, double value);
  void at_least(const std::string& name, double value, double goal);
  void at_most(const std::string& name, double value, double goal);

  void print_targets() const;
  [[nodiscard]] std::string json() const;

 private:
  struct Timing {
    std::size_t bytes = 0;
    std::vector<double> seconds;
  };
  struct Target {
    std::string name;
    double value;
    double goal;
    bool is_floor;

    [[nodiscard]] bool met() const { return is_floor ? value >= goal : value <= goal; }
  };

  double record(const std::string& name, Timing timing);

  std::map<std::string, Timing> timings_;
  std::map<std::string, double> figures_;
  std::vector<Target> targets_;
};

/// Throws unless a contender's output is right.
void require(bool right, const std::string& contender);

}  // namespace bench
