#pragma once

#include <algorithm>
#include <cmath>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <planeflow/gaf.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/steps.hpp>

#include "support/mix.hpp"
#include "support/rig.hpp"

namespace planeflow::test {

/// Noise that swells, so that a plane's range differs from that of its parts.
inline std::vector<float> signal_of(std::size_t length, std::size_t seed = 0) {
  std::vector<float> signal(length);
  for (std::size_t i = 0; i < length; ++i) {
    signal[i] =
        (float(pattern(seed, i)) / 0x1p31F - 0.3F) * std::pow(float(i + 1) / float(length), 4.0F);
  }
  return signal;
}

/// All planes of one signal, one after another.
template <class T = float, class Sample>
std::vector<T> plane_of(Pipeline& pipeline, const Chain& chain, const std::vector<Sample>& signal,
                        Report* report = nullptr, std::vector<Warning>* warnings = nullptr) {
  std::vector<T> plane(chain.count(signal.size()) * chain.shape(signal.size()).size());
  if constexpr (std::is_same_v<T, float>) std::ranges::fill(plane, NAN);
  const Report made = generate(pipeline, {}, chain, input(signal), plane, warnings);
  if (report != nullptr) *report = made;
  return plane;
}

/// The largest difference, as a share of the largest expected value.
template <class Got, class Expected>
float error_of(const Got& got, const Expected& expected) {
  float error = 0;
  float peak = 1e-30F;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const float difference = std::abs(float(got[i]) - float(expected[i]));
    if (!(difference <= error)) error = std::isnan(difference) ? INFINITY : difference;
    peak = std::max(peak, std::abs(float(expected[i])));
  }
  return error / peak;
}

/// One signal, which remembers how it was read.
template <class Sample>
class WatchedSignal : public Source {
 public:
  explicit WatchedSignal(std::vector<Sample> samples)
      : Source(dtype_of<Sample>, Lengths(1, samples.size())), samples_(std::move(samples)) {}

  void read(std::size_t /*item*/, std::size_t first, std::span<std::byte> to) override {
    const std::size_t count = to.size() / sizeof(Sample);
    ASSERT_LE(first + count, samples_.size());
    std::ranges::copy(std::as_bytes(std::span(samples_).subspan(first, count)), to.begin());
    const std::scoped_lock lock(mutex_);
    longest_read = std::max(longest_read, count);
    total_read += count;
  }

  std::size_t longest_read = 0;
  std::size_t total_read = 0;

 private:
  std::vector<Sample> samples_;
  std::mutex mutex_;
};

}  // namespace planeflow::test
