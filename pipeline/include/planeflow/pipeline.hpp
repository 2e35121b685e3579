#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <planeflow/arguments.hpp>
#include <planeflow/bindings.hpp>
#include <planeflow/config.hpp>
#include <planeflow/detail/job_spec.hpp>
#include <planeflow/error.hpp>
#include <planeflow/report.hpp>
#include <planeflow/stage.hpp>

// A template argument of `run` and `submit`, so that files compiled either way can share a program.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define PLANEFLOW_PER_THREAD_STREAM true
#else
#define PLANEFLOW_PER_THREAD_STREAM false
#endif

namespace planeflow {
namespace detail {

class Dispatcher;
class Engine;
struct JobState;
struct PipelineAccess;

BindingSpec resident_items(BindingSpec resident, std::optional<std::size_t> item_length);

template <class T>
concept NotOptions = !std::same_as<std::remove_cvref_t<T>, JobOptions>;

}  // namespace detail

/// A submitted job. It runs whether or not anybody waits for it.
class [[nodiscard]] Job {
 public:
  Job(Job&&) noexcept = default;
  /// Waits for the job that this handle held.
  Job& operator=(Job&& other) noexcept;
  /// Waits. A failure that `wait` has not reported is lost. Inside a stage of the same pipeline,
  /// where waiting could never end, it cancels an unfinished job and fails the stage's own.
  ~Job();

  /// Blocks until nothing touches the caller's memory any more. Then gives the report or throws
  /// what stopped the job, as often as it is called.
  Report wait();

  /// Waits for at most `time`, and returns `ready()`.
  bool wait_for(Seconds time);

  /// Makes later work of this `cudaStream_t` wait for the job's outputs in device memory. It
  /// returns when the job's last chunk is queued, which takes no waiting for the GPU if all its
  /// bindings are device or pinned memory. Throws what has stopped the job so far.
  void wait_on(CUstream_st* stream);

  /// Whether `wait` would return at once.
  [[nodiscard]] bool ready() const;

  /// The share of the job's bytes that is finished, from 0 to 1.
  [[nodiscard]] double progress() const;

  /// Starts no further chunk; `wait` then throws `Error::Kind::cancelled`. Does nothing to a job
  /// whose chunks are all finished. Does not block.
  void cancel();

 private:
  friend class Pipeline;
  Job(std::shared_ptr<detail::Dispatcher> dispatcher, std::shared_ptr<detail::JobState> state);
  [[nodiscard]] detail::JobState& state() const;

  std::shared_ptr<detail::Dispatcher> dispatcher_;
  std::shared_ptr<detail::JobState> state_;
};

/// A copy of a range that stays on the devices, for any number of jobs of the pipeline that made
/// it. It is a binding like `constant`, and `input` cuts it into items. Copies of the handle share
/// the memory.
template <class T>
class Resident : public detail::WholeBinding<T> {
  friend class Pipeline;
  explicit Resident(detail::BindingSpec spec) : detail::WholeBinding<T>(std::move(spec)) {}
};

/// A resident's elements as items of `item_length`, or each as an item. They are used where they
/// lie, on any of the pipeline's devices. The stage gets `Items<const T>`.
template <class T>
auto input(const Resident<T>& resident, std::optional<std::size_t> item_length = {}) {
  return detail::ItemBinding<const T>(
      detail::resident_items(detail::BindingAccess::spec(resident), item_length));
}

/// What a job that starts now can count on, for code that cuts large items into tiles itself.
struct Capacity {
  /// On all devices together.
  std::size_t lanes = 1;
  /// The device memory for one lane's chunk and scratch, if all lanes work. No limit on the host.
  std::size_t lane_bytes = 0;
};

/// Owns the streams, the staging, the device memory and the threads, and keeps them between jobs.
/// Any number of threads may use one pipeline at once.
class Pipeline {
 public:
  Pipeline() : Pipeline(Config{}) {}
  explicit Pipeline(const Config& config);
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  /// Waits for the jobs in flight.
  ~Pipeline();

  /// Cuts the bindings' items into chunks and calls `stage(chunk, arguments...)` for each.
  /// When it returns or throws, nothing touches the caller's memory any more. After a failure an
  /// output may be partly written. The bindings may also be one `std::vector<AnyBinding>`, for
  /// which the stage gets one `std::span<const AnyItems>`.
  template <bool per_thread = PLANEFLOW_PER_THREAD_STREAM, class Stage, class... Bindings>
  Report run(JobOptions options, Stage&& stage, Bindings&&... bindings) {
    return run_job(detail::make_job(std::move(options), per_thread, std::addressof(stage),
                                    std::forward<Bindings>(bindings)...));
  }

  template <bool per_thread = PLANEFLOW_PER_THREAD_STREAM, detail::NotOptions Stage,
            class... Bindings>
  Report run(Stage&& stage, Bindings&&... bindings) {
    return run<per_thread>(JobOptions{}, stage, std::forward<Bindings>(bindings)...);
  }

  /// `run` without the wait. It copies the stage, and blocks while 64 submitted jobs are
  /// unfinished. A job waits for earlier ones that write memory which it binds, or that read what
  /// it writes.
  template <bool per_thread = PLANEFLOW_PER_THREAD_STREAM, class Stage, class... Bindings>
  Job submit(JobOptions options, Stage stage, Bindings&&... bindings) {
    return submit_job(detail::make_job(std::move(options), per_thread,
                                       std::make_shared<Stage>(std::move(stage)),
                                       std::forward<Bindings>(bindings)...));
  }

  template <bool per_thread = PLANEFLOW_PER_THREAD_STREAM, detail::NotOptions Stage,
            class... Bindings>
  Job submit(Stage stage, Bindings&&... bindings) {
    return submit<per_thread>(JobOptions{}, std::move(stage), std::forward<Bindings>(bindings)...);
  }

  /// Uploads `range` now. The caller may change or free it afterwards. The first job that binds it
  /// on the host makes a copy there, which stays.
  template <detail::FlatRange R>
  Resident<std::remove_const_t<detail::ElementOf<R>>> resident(R&& range) {
    return Resident<std::remove_const_t<detail::ElementOf<R>>>(
        make_resident(detail::whole_spec(detail::borrow(range))));
  }

  [[nodiscard]] const Config& config() const;

  /// Where a stage for both back ends runs: `cuda` or `host`. To find out, it starts CUDA.
  [[nodiscard]] Backend backend() const;

  /// On `cuda` it follows the memory that is free now. Any other back end stands for the host.
  [[nodiscard]] Capacity capacity(Backend backend) const;

  /// Whether a binding's data is in a GPU's memory, where the host cannot read it.
  [[nodiscard]] bool is_on_device(const AnyBinding& binding) const;

 private:
  friend struct detail::PipelineAccess;
  explicit Pipeline(std::unique_ptr<detail::Engine> engine);

  [[nodiscard]] detail::Engine& engine() const;
  Report run_job(detail::JobSpec spec);
  Job submit_job(detail::JobSpec spec);
  detail::BindingSpec make_resident(detail::BindingSpec whole);

  std::unique_ptr<detail::Engine> engine_;
};

/// The way in for the tuner, for chains, and for simulated devices.
struct detail::PipelineAccess {
  static Pipeline make(std::unique_ptr<Engine> engine);
  static Engine& engine(Pipeline& pipeline) { return pipeline.engine(); }

  /// While the pipeline puts off starting CUDA: for how long the jobs with a `JobSpec::choice` have
  /// computed on the host instead. Else empty.
  static std::optional<double> seconds_without_cuda(Pipeline& pipeline);
  static Report run(Pipeline& pipeline, JobSpec spec) { return pipeline.run_job(std::move(spec)); }
  static Job submit(Pipeline& pipeline, JobSpec spec) {
    return pipeline.submit_job(std::move(spec));
  }
};

}  // namespace planeflow

#undef PLANEFLOW_PER_THREAD_STREAM
