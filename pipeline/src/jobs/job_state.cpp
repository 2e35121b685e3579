#include "jobs/job_state.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "jobs/resident.hpp"
#include "report/diagnosis.hpp"

namespace planeflow::detail {
namespace {

/// From here on, a job's data cannot be expected to stay in the caches.
constexpr std::size_t large_job_bytes = 32 * MiB;
/// A stream of unknown length is cut as a job of this size would be.
constexpr std::size_t endless_job_bytes = 64 * MiB;

std::size_t expected_bytes_of(const std::vector<BoundData>& bindings) {
  std::size_t sum = 0;
  for (const BoundData& binding : bindings) {
    if (binding.place<place::Endless>() != nullptr) return endless_job_bytes;
    if (!binding.has_items()) continue;
    sum = checked_sum(sum,
                      (binding.spec.role == Role::inout ? 2U : 1U) * binding.layout.total_bytes());
  }
  return sum;
}

bool calls_back(const BoundData& binding) {
  return binding.is_inspected() || (binding.has_items() && binding.memory() == nullptr);
}

}  // namespace

JobState::JobState(JobSpec job, bool is_submitted)
    : started(now()),
      spec(std::move(job)),
      items(spec.keep ? spec.keep->on_devices.size() : count_items(spec.bindings)),
      bindings(check_bindings(spec, items)),
      footprint(bindings),
      expected_bytes(expected_bytes_of(bindings)),
      data(bindings),
      submitted(is_submitted),
      calls_only_stage(std::ranges::none_of(bindings, calls_back)),
      last_activity(started),
      timeline(started, spec.options.trace, spec.input_step) {
  report.name = spec.options.name;
}

bool JobState::has(Role role) const {
  return std::ranges::any_of(bindings, [=](const auto& each) { return each.spec.role == role; });
}

void JobState::make_plan(const PlanLimits& limits) {
  plan = std::make_unique<ChunkPlan>(spec.options, bindings, items, limits);
  report.chunk_bytes = plan->max_payload();
}

void JobState::open_stores(std::size_t largest_copy, bool recycles_slots) {
  // What helpers copy would stay in caches that nothing else reads quickly.
  data.open(*plan, report.backend, expected_bytes >= large_job_bytes || helped, recycles_slots,
            largest_copy, report.host_threads);
  if (data.feed() != nullptr) feeder = std::make_unique<Feeder>();
}

std::optional<ChunkRange> JobState::next_chunk() {
  if (failure) return std::nullopt;
  if (const FeedStore* feed = data.feed()) {
    return plan->chunk_after(last_taken_, feed->items(), feed->has_ended());
  }
  if (!next_) next_ = plan->chunk_after(last_taken_, items);
  return next_ && in_flight_ > 0 && plan->is_at_barrier(*next_) ? std::nullopt : next_;
}

void JobState::take(const ChunkRange& chunk) {
  last_taken_ = chunk;
  next_.reset();
  ++in_flight_;
  ++report.chunks;
  report.items += chunk.count;
}

bool JobState::has_no_more_chunks() const {
  const FeedStore* feed = data.feed();
  if (feed != nullptr && !feed->has_ended()) return false;
  return failure || report.items == (feed != nullptr ? feed->items() : items);
}

void JobState::retire(const ChunkRange& chunk, double oldest) noexcept {
  --in_flight_;
  if (failure) return;
  retired_bytes_ += plan->payload(chunk);
  data.forget_before(chunk);
  timeline.settle_before(oldest);
  if (feeder) return feeder->wanted.notify_one();
  // The job's end is not reached before it is done.
  progress = std::min(0.999, static_cast<double>(retired_bytes_) /
                                 static_cast<double>(std::max<std::size_t>(expected_bytes, 1)));
}

void JobState::fail(const std::exception_ptr& cause) noexcept {
  if (failure || !cause) return;
  failure = cause;
  stopped = true;
  if (feeder) feeder->wanted.notify_one();
}

void JobState::describe(Chunk& chunk, const ChunkRange& range) const {
  chunk.first = range.first;
  chunk.count = range.count;
  chunk.max_count = plan->max_count();
}

void JobState::conclude() {
  execution.reset();
  if (spec.options.check) spec.options.check();
  if (spec.last_check) spec.last_check();
  data.commit(report.items, report);
  report.items = spec.reported_items.value_or(report.items);
  report.wall_seconds = now() - started;
  Circumstances circumstances{.fresh_output = data.has_fresh_output(),
                              .best_rate = timeline.best_rate(),
                              .disk = disk_use,
                              .streams_are_set = config->streams == report.lanes,
                              .chunk_size_is_set = config->chunk_size.has_value(),
                              .threads_are_set = config->host_threads.has_value(),
                              .chunks_are_limited = config->chunk_size || spec.options.max_items,
                              .partial_bytes = partial_bytes(bindings)};
  if (!spec.reported_items && spec.options.max_items != plan->max_count() && !feeder) {
    circumstances.items_per_chunk = plan->max_count();
  }
  for (const BoundData& binding : bindings) {
    if (binding.memory() != nullptr) continue;
    circumstances.input_is_produced |= binding.is_read();
    circumstances.output_is_consumed |= binding.is_written();
  }
  diagnose(report, timeline.finish(report), circumstances);
  if (observer) observer(report);
}

void JobState::let_go() {
  if (feeder) feeder->thread = {};
  execution.reset();
  earlier_work.clear();
  data.close();
  plan.reset();
  bindings = std::vector<BoundData>();
  spec = {};
}

}  // namespace planeflow::detail
