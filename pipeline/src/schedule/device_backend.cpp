#include "schedule/device_backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace planeflow::detail {

/// A job as the dispatcher sees it.
class DeviceBackend::Entry final : public Execution {
 public:
  Entry(DeviceBackend& backend, JobState& state, std::size_t smallest_total)
      : job(state,
            Routing(state, backend.devices_, backend.config_.transfer, backend.pins_,
                    smallest_total),
            backend.devices_.size()),
        backend_(&backend) {}

  void advance() noexcept override {
    backend_->waiting_.splice(backend_->waiting_.end(), listing_);
    backend_->advance();
  }

  bool poll(Lock& lock) override {
    bool landed = false;
    for (Lane& lane : backend_->lanes_) landed = lane.collect(lock) || landed;
    // A job that has failed on the way may have left its last step to the next `advance`.
    return landed || std::exchange(backend_->needs_advance_, false);
  }

  [[nodiscard]] bool is_device_busy() const override {
    return std::ranges::any_of(backend_->lanes_, &Lane::is_device_busy);
  }

  std::optional<std::vector<std::shared_ptr<Event>>> last_events() override {
    if (job.routing.is_direct && !std::exchange(job.is_hurried, true)) advance();
    if (job.state.phase != JobState::Phase::running || !job.is_queued()) return std::nullopt;
    std::vector<std::shared_ptr<Event>> events;
    for (const Lane& lane : backend_->lanes_) {
      if (auto event = lane.last_event_of(job)) events.push_back(std::move(event));
    }
    return events;
  }

  DeviceJob job;

 private:
  DeviceBackend* backend_;
  /// Its place in the back end's lists, until it is there.
  std::list<DeviceJob*> listing_{&job};
};

DeviceBackend::DeviceBackend(Dispatcher& dispatcher, const Config& config,
                             const std::vector<std::shared_ptr<Device>>& devices,
                             const Geometry& geometry)
    : dispatcher_(&dispatcher),
      config_(config),
      geometry_(geometry),
      lanes_each_(config.streams.value_or(usual_lanes + 1)),
      devices_(devices),
      staging_(dispatcher, *devices.front(), config.pinned_budget, geometry.largest_slot,
               [this](JobState& state, const std::exception_ptr& failure, Lock& lock) {
                 lanes_.front().recover(state, std::nullopt, failure, lock);
               }) {
  for (std::size_t device = 0; device < devices.size(); ++device) {
    DeviceBudget& budget =
        budgets_.emplace_back(devices[device], config.device_budget, lanes_each_);
    for (std::size_t stream = 0; stream < lanes_each_; ++stream) {
      const LanePlace place{lanes_.size(), devices.size() * lanes_each_, device, stream};
      lanes_.emplace_back(dispatcher, staging_, *devices[device], budget, place, lost_);
    }
  }
}

void DeviceBackend::prepare(JobState& state) {
  try {
    state.data.locate(devices_.front().get());
    std::unique_ptr<Entry> entry = route_and_plan(state, geometry_.smallest_total);
    DeviceJob& job = entry->job;
    state.polled = is_small(state, job.routing, geometry_) || job.routing.is_direct;
    state.helped = wants_help(state, job.routing, geometry_);
    state.timed = is_timed(state, job.routing, geometry_, config_);
    choose_lanes(job);
    job.sizes = choose_sizes(state, job.routing, geometry_, config_, staging_.ring());
    state.open_stores(job.sizes.piece_bytes, job.sizes.recycles_slots);
    for (std::size_t index = 0; index < state.bindings.size(); ++index) {
      if (job.routing.routes[index].has_total) state.data[index].accumulated().take_totals();
    }
    mark_earlier_work(job);
    state.execution = std::move(entry);
  } catch (const EngineError&) {
    // Somebody else's kernel may have broken the context since the last job.
    Lock lock = dispatcher_->lock();
    lanes_.front().recover(state, std::nullopt, current_failure(std::nullopt), lock);
    std::rethrow_exception(state.failure);
  }
}

std::unique_ptr<DeviceBackend::Entry> DeviceBackend::route_and_plan(JobState& state,
                                                                    std::size_t smallest_total) {
  auto entry = std::make_unique<Entry>(*this, state, smallest_total);
  try {
    plan_within_memory(entry->job);
    return entry;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory || entry->job.routing.total_bytes == 0) throw;
  }
  // Without room for a total, the partial results go to the host.
  entry.reset();
  state.report.modes.clear();
  state.report.registered_bytes.reset();
  return route_and_plan(state, SIZE_MAX);
}

void DeviceBackend::choose_lanes(DeviceJob& job) const {
  JobState& state = job.state;
  const std::size_t lanes = state.plan->lanes();
  state.report.lanes = lanes * job.routing.devices.size();
  const bool may_grow = !config_.streams && lanes == usual_lanes;
  // A job that is not timed is judged by its bytes. Its scratch is not known yet,
  // so that has to be free to grow.
  for (const std::size_t device : job.routing.devices) {
    JobOnDevice& there = job.on_devices[device];
    there.lanes = lanes;
    if (may_grow && state.timed) there.third.emplace();
    there.third_pays = may_grow && !state.timed && state.polled && !config_.device_budget &&
                       (state.submitted || state.plan->chunks() > state.report.lanes) &&
                       is_balanced(state, job.routing);
  }
}

void DeviceBackend::mark_earlier_work(DeviceJob& job) {
  const JobSpec& spec = job.state.spec;
  if (spec.options.after == nullptr && !spec.options.follows_default_stream) return;
  if (job.routing.has_foreign_memory && spec.options.after == nullptr) {
    devices_.front()->await_callers_device();
  }
  // Lanes wait for the default stream by themselves.
  if (spec.options.after == nullptr && !spec.per_thread_stream && !job.routing.host_reads) return;
  for (const std::size_t device : job.routing.devices) {
    if (std::shared_ptr<Event> end =
            devices_[device]->mark(spec.options.after, spec.per_thread_stream)) {
      (job.routing.host_reads ? job.state.earlier_work : job.after).push_back(std::move(end));
    }
    if (spec.options.after != nullptr) break;
  }
}

void DeviceBackend::plan_within_memory(DeviceJob& job) {
  JobState& state = job.state;
  PlanLimits limits{
      .chunk_bytes = config_.chunk_size.value_or(std::max(
          automatic_chunk_bytes(state, job.routing, geometry_), state.spec.least_chunk_bytes)),
      .lanes = config_.streams.value_or(usual_lanes)};
  for (const Route& route : job.routing.routes)
    limits.in_place.push_back(route.in_place != nullptr);
  state.make_plan(limits);

  std::size_t taken = job.routing.shared_bytes;
  {
    const Lock lock = dispatcher_->lock();
    if (lost_) std::rethrow_exception(lost_);
    // Only a job that has to allocate asks how much memory is free, which is slow.
    const auto has_ready = [&](std::size_t device) {
      return budgets_[device].has_ready(job.need());
    };
    if (std::ranges::all_of(job.routing.devices, has_ready)) return;
    taken += budgets_.front().resident_bytes();
  }
  std::size_t least = SIZE_MAX;
  for (const std::size_t device : job.routing.devices) {
    least = std::min(least, budgets_[device].memory().measure());
  }
  if (taken > least) {
    throw Error(Error::Kind::out_of_memory,
                fmt::format("constants and residents need {} ({} bytes) of device memory, but "
                            "only {} ({} bytes) are available; see device_budget",
                            rounded_size(taken), taken, rounded_size(least), least));
  }
  limits.memory_bytes = least - taken;
  if (state.plan->lane_bytes() > limits.memory_bytes / limits.lanes) state.make_plan(limits);
}

std::size_t DeviceBackend::lane_capacity() {
  std::size_t least = SIZE_MAX;
  try {
    for (const DeviceBudget& budget : budgets_) least = std::min(least, budget.memory().measure());
  } catch (const EngineError&) {
    // The job that follows finds the cause, and tells of it.
    for (const DeviceBudget& budget : budgets_) least = std::min(least, budget.memory().limit());
  }
  const Lock lock = dispatcher_->lock();
  return (least - std::min(least, budgets_.front().resident_bytes())) /
         config_.streams.value_or(usual_lanes);
}

void DeviceBackend::advance() noexcept {
  const auto failed = [](const DeviceJob* job) { return bool(job->state.failure); };
  if (lost_) {
    for (DeviceJob* job : active_) job->state.fail(lost_);
    for (DeviceJob* job : waiting_) job->state.fail(lost_);
  }
  // Small jobs are many, so the passes over all of them are few.
  bool has_dropped = false;
  active_.remove_if([&](DeviceJob* job) {
    if (failed(job) && !std::exchange(has_dropped, true)) {
      staging_.drop_failed();
      for (Lane& lane : lanes_) lane.drop_failed();
    }
    return retire(*job);
  });
  const bool needs_slots = admit();
  for (bool opened = true; opened;) {
    staging_.grant_uploads();
    opened = false;
    for (DeviceJob* job : active_) opened = (job->has_unopened && open_chunk(*job)) || opened;
  }
  while (assign_next()) {
  }
  staging_.grant_downloads();
  if (needs_slots || staging_.are_slots_awaited()) staging_.grow(active_);
  for (Lane& lane : lanes_) lane.post_issue();
  needs_advance_ = std::ranges::any_of(active_, failed) || std::ranges::any_of(waiting_, failed);
}

bool DeviceBackend::retire(DeviceJob& job) {
  if (!job.retire(*dispatcher_, devices_)) return false;
  std::size_t peak = 0;
  for (const DeviceBudget& budget : budgets_) peak = std::max(peak, budget.memory().peak());
  job.state.report.peak_device_bytes = peak;
  job.state.report.peak_pinned_bytes = staging_.pinned_bytes();
  dispatcher_->settle(job.state);
  return true;
}

bool DeviceBackend::admit() {
  bool needs_slots = false;
  waiting_.remove_if([this](DeviceJob* job) { return retire(*job); });
  while (!waiting_.empty() && !freeing_leftovers_) {
    DeviceJob& job = *waiting_.front();
    const MemoryNeed need = job.need();
    const auto& devices = job.routing.devices;
    const bool fits =
        std::ranges::all_of(devices, [&](std::size_t each) { return budgets_[each].fits(need); });
    if (!fits && !active_.empty()) break;
    if (active_.empty() && !job.state.failure &&
        std::ranges::any_of(budgets_, &DeviceBudget::has_leftovers) &&
        (!fits || (need.lane_bytes != last_lane_bytes_ &&
                   std::ranges::any_of(budgets_, &DeviceBudget::is_crowded)))) {
      free_leftovers(job);
      break;
    }
    if (!job.state.spec.options.follows_default_stream) forgo_lanes_without_memory(job);
    job.state.guarded([&] {
      for (const std::size_t each : devices)
        job.on_devices[each].block = budgets_[each].reserve(need);
    });
    last_lane_bytes_ = need.lane_bytes;
    needs_slots = needs_slots || job.sizes.upload_room + job.sizes.download_room > 0;
    active_.splice(active_.begin(), waiting_, waiting_.begin());
  }
  return needs_slots;
}

void DeviceBackend::free_leftovers(DeviceJob& waiting) {
  waiting.state.guarded([&] {
    dispatcher_->post(waiting.state, [this, &waiting](Lock& lock) {
      std::list<SharedBlock> blocks;
      for (DeviceBudget& budget : budgets_) blocks.splice(blocks.end(), budget.clear());
      // No job is active, so nothing else touches what is freed here.
      waiting.state.fail(unlocked(lock, std::nullopt, [&] {
        blocks.clear();
        for (Lane& lane : lanes_) lane.free_memory();
      }));
      freeing_leftovers_ = false;
      --waiting.tasks;
    });
    freeing_leftovers_ = true;
    ++waiting.tasks;
  });
}

bool DeviceBackend::open_chunk(DeviceJob& job) {
  Flight* flight = nullptr;
  job.state.guarded([&] {
    if (!staging_.has_queued_upload(job)) flight = job.open_chunk();
    if (flight != nullptr) staging_.queue_uploads(*flight);
  });
  job.has_unopened = !job.state.has_no_more_chunks();
  return flight != nullptr;
}

// Allocating may wait for the default stream. A job that must not wait for that, and has all its
// memory, therefore takes no third lane that has none.
void DeviceBackend::forgo_lanes_without_memory(DeviceJob& job) {
  const MemoryNeed need = job.need();
  MemoryNeed with_third = need;
  with_third.lanes = with_third.busy_lanes = lanes_each_;
  for (const std::size_t device : job.routing.devices) {
    JobOnDevice& there = job.on_devices[device];
    if (!there.third && !there.third_pays) continue;
    if (!budgets_[device].has_ready(need) || budgets_[device].has_ready(with_third)) continue;
    there.third.reset();
    there.third_pays = false;
  }
}

void DeviceBackend::add_third_lanes(DeviceJob& job) {
  for (const std::size_t device : job.routing.devices) {
    JobOnDevice& there = job.on_devices[device];
    if (!std::exchange(there.third_pays, false)) continue;
    there.third.reset();
    if (!budgets_[device].reserve_lane(there.lanes, job.need().lane_bytes)) continue;
    if (there.turn) there.turn = there.lanes;
    ++there.lanes;
    ++job.state.report.lanes;
  }
}

bool DeviceBackend::assign_next() {
  for (auto turn = active_.begin(); turn != active_.end(); ++turn) {
    DeviceJob& job = **turn;
    Flight* flight = job.unassigned();
    if (flight == nullptr || !flight->is_ready_for_lane() || job.state.failure) continue;
    add_third_lanes(job);
    Lane* lane = free_lane(job, *flight);
    if (lane == nullptr) continue;
    job.state.guarded([&] {
      lane->take(*flight);
      ++job.assigned;
      JobOnDevice& there = job.on_devices[lane->place().device];
      there.turn = (lane->place().on_device + 1) % there.lanes;
      staging_.queue_downloads(*flight);
    });
    active_.splice(active_.end(), active_, turn);
    return true;
  }
  return false;
}

// On each device a job's chunks alternate over the lanes, from the least loaded one on. Among the
// devices, a chunk goes to the one whose next lane has the least to do.
Lane* DeviceBackend::free_lane(const DeviceJob& job, const Flight& flight) {
  const bool needs_room = job.sizes.weight > 0 && !job.is_hurried;
  const std::vector<std::size_t>& devices = job.routing.devices;
  Lane* best = nullptr;
  for (const std::size_t device : devices) {
    if ((flight.carries_to || job.in_order) &&
        device != devices[flight.range.number % devices.size()])
      continue;
    const std::optional<std::size_t> turn = job.on_devices[device].turn;
    for (std::size_t index = 0; index < job.on_devices[device].lanes; ++index) {
      Lane& lane = lanes_[device * lanes_each_ + index];
      if ((turn && *turn != index) || (needs_room && lane.load().weight >= geometry_.lane_depth))
        continue;
      if (best == nullptr || lane.load() < best->load()) best = &lane;
    }
  }
  return best;
}

}  // namespace planeflow::detail
