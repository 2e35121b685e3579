#pragma once

// The examples' shapes of work at full size, each with its check.

#include <functional>
#include <span>
#include <vector>

#include "suite.hpp"

namespace bench {

using Run = std::function<pf::Report(pf::Pipeline&)>;

/// x and y, of 4 GB each by default.
class Vectors {
 public:
  /// What `checked` puts into its sample of y beforehand.
  static constexpr float spoilt = -7;

  Vectors(std::size_t size, bool pinned);

  /// Times `action`, and checks a sample of y against `expected(index)`.
  double checked(const std::function<void()>& action,
                 const std::function<float(std::size_t)>& expected);

  /// A job and its check.
  struct Kernel {
    Run run;
    std::function<float(std::size_t)> expected;
  };
  /// Reads each value once.
  Kernel light();
  /// The same, with `rounds` dependent multiplications for each value.
  Kernel heavy(unsigned rounds);
  /// Reads each value `taps` times, within items of 4,096.
  Kernel rereading(unsigned taps);

  Trial trial(pf::Pipeline& pipeline, const Kernel& kernel);
  /// The rounds at which `heavy` keeps the GPU busy for so long, and its time alone at those.
  std::pair<unsigned, double> calibrate(double seconds);

  [[nodiscard]] std::size_t bytes() const { return x.size() * sizeof(float); }

  pf::HostArray<float> x;
  pf::HostArray<float> y;

 private:
  std::vector<pf::Registration> pins_;
};

/// Separately allocated items of 1 kB to 24 kB, and as many for the results.
class TinyItems {
 public:
  explicit TinyItems(std::size_t count);

  pf::Report run(pf::Pipeline& pipeline);
  double checked(const std::function<void()>& action);

  std::vector<std::vector<float>> in;
  std::vector<std::vector<float>> out;
  std::size_t size = 0;
};

}  // namespace bench
