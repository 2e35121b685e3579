#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/generate.hpp>

#include "suite.hpp"

namespace bench {

/// Generated signals, a transform, and a sample of the right planes to check contenders by.
class PlaneJob {
 public:
  static constexpr std::size_t stride = 4099;

  PlaneJob(std::string job_name, pf::Chain job_chain, std::size_t signal_count,
           std::size_t signal_length);

  [[nodiscard]] std::size_t plane_size() const { return plane_size_; }
  [[nodiscard]] std::size_t size() const { return count * plane_size(); }
  [[nodiscard]] std::size_t bytes() const { return size() * sizeof(float); }

  /// Makes as many planes as fit into `planes`.
  template <class T>
  pf::Report run(pf::Pipeline& pipeline, std::span<T> planes, const pf::JobOptions& options = {},
                 const float* from = nullptr) const {
    const auto in =
        pf::input(from != nullptr ? from : signals.data(), planes.size() / plane_size(), length);
    return pf::generate(pipeline, options, chain, in, planes);
  }

  /// Spoils the sample of `planes`, times `action`, and checks the sample.
  template <class T>
  double checked(std::span<T> planes, const std::function<void()>& action) {
    for (std::size_t i = 0; i < planes.size(); i += stride) planes[i] = T{0xffff};
    const double seconds = seconds_of(action);
    check(planes);
    return seconds;
  }

  /// Against the host back end, which the tests hold to the libraries.
  template <class T>
  void check(std::span<T> planes) {
    check_sample(planes, stride);
  }
  /// The same of values that have been taken `stride` apart, and now lie `step` apart.
  template <class T>
  void check_sample(std::span<T> values, std::size_t step = 1) {
    const float tolerance = (sizeof(T) == 2 ? 1e-3F : 1e-4F) * peak();
    double wrong = 0;
    for (std::size_t i = 0; i < values.size(); i += step) {
      if (!(std::abs(float(values[i]) - expected_[i / step]) <= tolerance)) wrong += double(step);
    }
    // A squeezed coefficient near the boundary between two rows may move to either.
    require(wrong <= (chain.name() == "synchrosqueeze" ? 0.01 * double(values.size()) : 0), name);
  }

  Trial into_reused(pf::Pipeline& pipeline, pf::HostArray<float>& planes,
                    const pf::JobOptions& options = {});
  /// A new pipeline each time, whose tables are made before the clock starts and its ring after.
  Trial into_fresh(const pf::Config& config);
  /// Makes a pipeline's tables and plans on pinned memory, which leaves its ring unallocated.
  void warm(pf::Pipeline& pipeline) const;

  /// Gives a Python rival the signals and the sample, and returns its median.
  double time_rival(Suite& suite, const std::string& script, const std::string& rival);

  std::string name;
  pf::Chain chain;
  std::size_t count;
  std::size_t length;
  pf::HostArray<float> signals;

 private:
  /// Makes the sample when it is first needed, and gives its largest magnitude.
  float peak();

  std::size_t plane_size_;
  std::vector<float> expected_;
  float peak_ = 0;
};

/// 200 signals of 65,536 samples to 206 scales: 10.8 GB.
PlaneJob main_job(const Suite& suite, std::size_t signals = 200);

/// The main job's scales, as periods.
pf::Chain squeezed_main_job();

constexpr std::size_t whisper_clip = 480'000;
/// The preset, without the steps that give a clip Whisper's rate and length.
pf::Chain whisper_of_whole_clips();

}  // namespace bench
