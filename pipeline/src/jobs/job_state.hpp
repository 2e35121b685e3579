#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <planeflow/report.hpp>

#include "jobs/lock.hpp"
#include "plan/plan.hpp"
#include "report/diagnosis.hpp"
#include "report/timeline.hpp"
#include "stores/store.hpp"

namespace planeflow::detail {

/// One step of a job. It is entered and left with the dispatcher's lock held, releases it for
/// anything slow, and does not throw.
using Task = std::function<void(Lock&)>;

/// A back end's part of a job. It is made and destroyed without the lock.
class Execution {
 public:
  virtual ~Execution() = default;

  /// Posts the tasks that have become possible, and sets `JobState::settled` when the last chunk
  /// has finished or, after a failure, when nothing is in flight. Called under the lock: at the
  /// start, after each task and after a cancellation.
  virtual void advance() = 0;

  /// Whether something happens outside any task, which `poll` can discover.
  [[nodiscard]] virtual bool needs_polling() const { return false; }
  virtual void poll(Lock& /*lock*/) {}
};

struct JobState {
  /// Checks the job, and throws on misuse.
  JobState(JobSpec job, bool is_submitted);

  [[nodiscard]] bool has_fresh_output() const;
  void make_plan(const PlanLimits& limits);

  /// After `make_plan`. No single read or write will be larger than `piece_bytes`.
  void open_stores(std::size_t piece_bytes);

  /// Fills in what the stage sees of a chunk, but for the lane.
  void describe(Chunk& chunk, const ChunkRange& range) const;

  /// Called under the lock, in chunk order. `oldest` is when the oldest unfinished chunk began.
  void retire(const ChunkRange& range, double oldest);

  /// Keeps the first failure. Under the lock.
  void fail(const std::exception_ptr& cause) {
    if (!failure) failure = cause;
    if (failure) stopped = true;
  }

  /// After the last task of a job that succeeded, without the lock: commits its files and
  /// completes the report.
  void conclude();

  /// Last of all, without the lock: drops everything that is the caller's, and uncommitted files.
  void let_go();

  [[nodiscard]] std::size_t total_bytes() const { return report.input_bytes + report.output_bytes; }

  // Fixed before the first task.
  const double started;
  JobSpec spec;
  const std::size_t items;
  std::vector<BoundData> bindings;
  /// For each binding, whether it is an output that has never been touched.
  std::vector<bool> fresh;
  std::unique_ptr<Plan> plan;
  /// For each binding; null for a resident.
  std::vector<std::unique_ptr<Store>> stores;
  std::unique_ptr<Execution> execution;
  std::function<void(const Report&)> observer;
  const bool submitted;
  /// One small chunk, whose own thread polls for it instead of being called back.
  bool solo = false;

  bool timed = true;

  // Guarded by the dispatcher's lock.
  std::size_t id = 0;
  std::deque<Task> tasks;
  std::size_t running = 0;
  std::condition_variable_any changed;
  std::exception_ptr failure;
  /// Whether there is a failure, for stages, which ask without the lock.
  std::atomic<bool> stopped = false;
  /// Set by a task that has made nothing possible, so that no `advance` follows it.
  bool uneventful = false;
  bool settled = false;
  bool closing = false;
  bool done = false;
  double progress = 0;
  std::size_t retired_bytes = 0;
  Timeline timeline;
  Report report;
};

}  // namespace planeflow::detail
