#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include <planeflow/report.hpp>

#include "base/disk_use.hpp"
#include "jobs/job_data.hpp"
#include "jobs/lock.hpp"
#include "plan/footprint.hpp"
#include "plan/plan.hpp"
#include "report/timeline.hpp"

namespace planeflow::detail {

/// One step of a job. It is entered and left with the dispatcher's lock held, releases it for
/// anything slow, and does not throw.
using Task = std::function<void(Lock&)>;

/// A back end's part of a job. It is made and destroyed without the lock, and used under it.
class Execution {
 public:
  virtual ~Execution() = default;

  /// Posts the tasks that have become possible, and settles the job when its last chunk has
  /// finished or, after a failure, when nothing is in flight. Called at the start, after each task
  /// and after a cancellation. Whatever it cannot allocate fails the job that it was for.
  virtual void advance() noexcept = 0;

  /// Finds out what has happened outside any task, and returns whether anything has.
  virtual bool poll(Lock& /*lock*/) { return false; }
  /// Whether a GPU is at work for the pipeline, so that something will happen.
  [[nodiscard]] virtual bool is_device_busy() const { return false; }

  /// Queues chunks as early as it can from now on. Once all that writes device memory is queued,
  /// returns the events that end it.
  virtual std::optional<std::vector<std::shared_ptr<Event>>> last_events() { return std::nullopt; }
};

/// What both back ends and the dispatcher know of a job.
struct JobState : std::enable_shared_from_this<JobState> {
  /// Checks the job, and throws on misuse.
  JobState(JobSpec job, bool is_submitted);

  // Before the first task, without the lock.

  void make_plan(const PlanLimits& limits);
  void open_stores(std::size_t largest_copy, bool recycles_slots);

  // Under the lock.

  /// The next chunk, if it may start now. `take` says that it has.
  std::optional<ChunkRange> next_chunk();
  void take(const ChunkRange& chunk);
  /// Whether no further chunk will start, and the function of `produce_until` has had its last
  /// call.
  [[nodiscard]] bool has_no_more_chunks() const;
  /// In chunk order. `oldest` is when the oldest unfinished chunk began.
  void retire(const ChunkRange& chunk, double oldest) noexcept;

  /// Keeps the first failure.
  void fail(const std::exception_ptr& cause) noexcept;
  /// Runs a piece of bookkeeping that allocates. If that fails, so does the job.
  template <class Work>
  void guarded(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      fail(current_failure(std::nullopt));
    }
  }

  // Without the lock.

  /// Fills in what the stage sees of a chunk, but for the lane.
  void describe(Chunk& chunk, const ChunkRange& range) const;
  /// After the last task of a job that succeeded: commits its stores and completes the report.
  void conclude();
  /// Last of all: drops everything that is the caller's, and uncommitted files.
  void let_go();

  [[nodiscard]] bool has(Role role) const;

  // Fixed before the first task.
  const double started;
  JobSpec spec;
  /// With `produce_until`, the most that there can be.
  const std::size_t items;
  std::vector<BoundData> bindings;
  const Footprint footprint;
  /// Input plus output, to choose sizes by. A guess for `append` and `produce_until`.
  const std::size_t expected_bytes;
  JobData data;
  std::unique_ptr<ChunkPlan> plan;
  std::unique_ptr<Execution> execution;
  /// The pipeline's, which outlives the job's end.
  const Config* config = nullptr;
  std::function<void(const Report&)> observer;
  const bool submitted;
  /// Whether the stage is the only code of the caller's that the job runs.
  const bool calls_only_stage;
  bool timed = true;

  // Guarded by the dispatcher's lock.

  /// The job's own thread polls for it, and no callback is asked for. Under `run` that thread also
  /// does all its tasks, since it is awake and has the data in its cache, unless the job is
  /// `helped` by the pool.
  bool polled = false;
  bool helped = false;
  [[nodiscard]] bool is_open_to_pool() const { return submitted || !polled || helped; }

  /// What has to end before the job reads anything.
  struct Prerequisite {
    std::shared_ptr<JobState> job;
    bool gives_input = false;
  };
  std::vector<Prerequisite> earlier_jobs;
  std::vector<std::shared_ptr<Event>> earlier_work;

  std::size_t id = 0;
  /// The first `urgent_tasks` go before the copies.
  std::deque<Task> tasks;
  std::size_t urgent_tasks = 0;
  std::size_t running = 0;
  /// Its running tasks that wait in the destructor of a `Job`.
  std::size_t in_destructors = 0;
  double last_activity;
  std::condition_variable_any changed;
  std::exception_ptr failure;
  /// Whether there is a failure, for stages, which ask without the lock.
  std::atomic<bool> stopped = false;
  /// Set by a task that has made nothing possible, so that no `advance` follows it.
  bool skip_advance = false;

  /// `settled` means that nothing is in flight and that nothing more will start.
  enum class Phase { waiting, running, settled, closing, done };
  Phase phase = Phase::waiting;
  /// Whether it is `done`, for those who need not take the lock then.
  std::atomic<bool> is_done = false;
  double progress = 0;
  Timeline timeline;
  DiskUse disk_use;
  Report report;

  /// Calls the function of `produce_until`, which may block for any time.
  struct Feeder {
    std::condition_variable_any wanted;
    std::jthread thread;
  };
  std::unique_ptr<Feeder> feeder;

 private:
  ChunkRange last_taken_;
  std::optional<ChunkRange> next_;
  std::size_t in_flight_ = 0;
  std::size_t retired_bytes_ = 0;
};

}  // namespace planeflow::detail
