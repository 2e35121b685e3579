#include <planeflow/tune.hpp>

#include <memory>
#include <mutex>

#include "base/clock.hpp"
#include "engine.hpp"
#include "tune/search.hpp"

namespace planeflow {
namespace {

/// A pipeline, and the report of the largest job that it has finished since the last run.
class Subject {
 public:
  explicit Subject(const Config& config) : pipeline_(config) {
    // Starts CUDA, so that a repeated `generate` does not change its back end between two runs.
    static_cast<void>(pipeline_.backend());
    detail::PipelineAccess::engine(pipeline_).observe([this](const Report& report) {
      const std::scoped_lock lock(mutex_);
      if (report.input_bytes + report.output_bytes >=
          largest_.input_bytes + largest_.output_bytes) {
        largest_ = report;
      }
    });
  }

  detail::Bench::Run run(const std::function<void(Pipeline&)>& job) {
    const double began = detail::now();
    job(pipeline_);
    const double seconds = detail::now() - began;
    const std::scoped_lock lock(mutex_);
    if (largest_.lanes == 0) {
      throw Error(
          Error::Kind::invalid_argument,
          "the job given to tune must run on the pipeline that it gets, and wait for the end");
    }
    return {seconds, std::exchange(largest_, {})};
  }

 private:
  std::mutex mutex_;
  Report largest_;
  Pipeline pipeline_;
};

}  // namespace

Config tune(const Config& config, const std::function<void(Pipeline&)>& job, Seconds time_limit,
            const std::function<void(const Trial&)>& observer) {
  const auto open = [&job](const Config& candidate) {
    return [&job, subject = std::make_shared<Subject>(candidate)] { return subject->run(job); };
  };
  return detail::search(config, {open, detail::now}, time_limit.count, observer);
}

}  // namespace planeflow
