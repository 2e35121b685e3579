#pragma once

// The examples' shapes of work at full size, each with its check.

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "suite.hpp"

namespace bench {

using Run = std::function<pf::Report(pf::Pipeline&)>;

/// Puts `spoilt` into a sample of `values`, times `action`, and holds the sample against
/// `expected(index)`.
template <class T, class Expected>
double checked_sample(std::span<T> values, T spoilt, const std::function<void()>& action,
                      const Expected& expected) {
  const std::size_t stride = std::min<std::size_t>(values.size() / 64 | 1U, 40'009);
  const auto sample = [&](const auto& visit) {
    for (std::size_t i = 0; i < values.size(); i += stride) visit(i);
    visit(values.size() - 1);
  };
  sample([&](std::size_t i) { values[i] = spoilt; });
  const double seconds = seconds_of(action);
  bool right = true;
  sample([&](std::size_t i) { right = right && values[i] == expected(i); });
  require(right, "a job on a vector");
  return seconds;
}

/// x and y, of 4 GB each by default.
class Vectors {
 public:
  /// What `checked` puts into its sample of y beforehand.
  static constexpr float spoilt = -7;

  Vectors(std::size_t size, bool pinned);

  /// `checked_sample` of y.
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
  /// In floats.
  static constexpr std::size_t shortest = 250;
  static constexpr std::size_t longest = 6000;

  explicit TinyItems(std::size_t count);

  pf::Report run(pf::Pipeline& pipeline);
  double checked(const std::function<void()>& action);

  std::vector<std::vector<float>> in;
  std::vector<std::vector<float>> out;
  std::size_t size = 0;
};

}  // namespace bench
