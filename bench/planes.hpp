#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <planeflow/scalogram.hpp>

#include "common/transform.hpp"
#include "suite.hpp"

namespace bench {

/// Generated signals, a transform, and a sample of the right planes to check contenders by.
class PlaneJob {
 public:
  template <class Parameters>
  PlaneJob(std::string job_name, const Parameters& parameters, std::size_t signal_count,
           std::size_t signal_length)
      : name(std::move(job_name)),
        transform(pf::detail::compile(parameters)),
        count(signal_count),
        length(signal_length) {
    make_signals();
  }

  [[nodiscard]] std::size_t plane_size() const { return transform->shape(length).size(); }
  [[nodiscard]] std::size_t size() const { return count * plane_size(); }
  [[nodiscard]] std::size_t bytes() const { return size() * sizeof(float); }

  /// Makes as many planes as fit into `planes`.
  template <class T>
  pf::Report run(pf::Pipeline& pipeline, std::span<T> planes, const float* from = nullptr,
                 bool trace = false) const {
    using pf::detail::BindingAccess;
    const auto in =
        pf::input(from != nullptr ? from : signals.data(), planes.size() / plane_size(), length);
    return pf::detail::PipelineAccess::run(
        pipeline, transform_job(pipeline.config(), {.trace = trace}, transform,
                                BindingAccess::spec(in), BindingAccess::spec(pf::output(planes))));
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
    const float tolerance = (sizeof(T) == 2 ? 1e-3F : 1e-4F) * peak();
    for (std::size_t i = 0; i < planes.size(); i += stride) {
      require(std::abs(float(planes[i]) - expected_[i / stride]) <= tolerance, name);
    }
  }

  Trial into_reused(pf::Pipeline& pipeline, pf::HostArray<float>& planes);
  /// A new pipeline each time, whose tables are made before the clock starts and its ring after.
  Trial into_fresh(const pf::Config& config);
  /// Makes a pipeline's tables and plans on pinned memory, which leaves its ring unallocated.
  void warm(pf::Pipeline& pipeline) const;

  /// Gives a Python rival the signals and the sample, and returns its median.
  double time_rival(Suite& suite, const std::string& script, const std::string& rival);

  std::string name;
  std::shared_ptr<const pf::detail::Transform> transform;
  std::size_t count;
  std::size_t length;
  pf::HostArray<float> signals;

 private:
  static constexpr std::size_t stride = 4099;

  void make_signals();
  /// Makes the sample when it is first needed, and gives its largest magnitude.
  float peak();

  std::vector<float> expected_;
  float peak_ = 0;
};

/// 200 signals of 65,536 samples to 206 scales: 10.8 GB.
PlaneJob main_job(const Suite& suite, std::size_t signals = 200);

/// A CUDA pipeline that times no step, as if there were no report.
pf::Pipeline without_report();

}  // namespace bench
