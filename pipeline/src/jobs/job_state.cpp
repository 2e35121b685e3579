#include "jobs/job_state.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "jobs/resident.hpp"
#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

/// From here on, a job's data cannot be expected to stay in the caches.
constexpr std::size_t large_job_bytes = 32 * MiB;

}  // namespace

JobState::JobState(JobSpec job, bool is_submitted)
    : started(now()),
      spec(std::move(job)),
      items(spec.keep ? spec.keep->on_devices.size() : count_items(spec.bindings)),
      bindings(check_bindings(spec, items)),
      submitted(is_submitted),
      timeline(started, spec.options.trace) {
  report.name = spec.options.name;
  report.items = items;
  report.input_bytes = input_bytes(bindings);
  report.output_bytes = output_bytes(bindings);
  for (const BoundData& binding : bindings) fresh.push_back(prepare_fresh_output(binding));
}

bool JobState::has_fresh_output() const { return std::ranges::find(fresh, true) != fresh.end(); }

void JobState::make_plan(const PlanLimits& limits) {
  plan = std::make_unique<Plan>(spec, bindings, items, limits);
  report.chunks = plan->chunks();
  report.chunk_bytes = plan->max_payload();
}

void JobState::open_stores(std::size_t piece_bytes) {
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    const BoundData& binding = bindings[index];
    const StoreUse use{
        // On the host back end the stage reads what was just copied, so that should stay cached.
        .large = total_bytes() >= large_job_bytes &&
                 (report.backend == Backend::cuda || !binding.is_read()),
        .fresh = fresh[index],
        .each_item_once = binding.spec.halo.empty(),
        .largest_copy = piece_bytes,
        .read_ahead = std::min(MiB, plan->max_count() * binding.layout.longest_bytes())};
    stores.push_back(binding.place<place::Resident>() ? nullptr : open_store(binding, use));
  }
}

void JobState::describe(Chunk& chunk, const ChunkRange& range) const {
  chunk.first = range.first;
  chunk.count = range.count;
  chunk.max_count = plan->max_count();
}

void JobState::retire(const ChunkRange& range, double oldest) {
  if (failure) return;
  retired_bytes += plan->payload(range);
  // The job's end is not reached before `done`.
  progress = std::min(0.999, static_cast<double>(retired_bytes) /
                                 static_cast<double>(std::max<std::size_t>(total_bytes(), 1)));
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    if (bindings[index].is_read()) stores[index]->forget_before(plan->window(index, range).offset);
  }
  timeline.settle_before(oldest);
}

void JobState::conclude() {
  execution.reset();
  if (spec.options.check) spec.options.check();
  for (const auto& store : stores) {
    if (store) store->commit();
  }
  report.wall_seconds = now() - started;
  Circumstances circumstances{.fresh_output = has_fresh_output()};
  for (const BoundData& binding : bindings) {
    if (binding.memory() != nullptr) continue;
    circumstances.input_is_produced |= binding.is_read();
    circumstances.output_is_consumed |= binding.is_written();
  }
  diagnose(report, timeline.finish(report), circumstances);
  if (observer) observer(report);
}

void JobState::let_go() {
  execution.reset();
  stores.clear();
  bindings.clear();
  spec = {};
}

}  // namespace planeflow::detail
