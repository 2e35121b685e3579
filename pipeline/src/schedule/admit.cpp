// Lets a job start once its device memory fits beside that of the others, and grows the rings.

#include <algorithm>

#include "base/pages.hpp"
#include "schedule/device_backend.hpp"

namespace planeflow::detail {
namespace {

/// The free holding that needs the least growth for `bytes`, or null.
Holding* best_holding(std::list<Holding>& holdings, std::size_t bytes) {
  Holding* best = nullptr;
  for (Holding& holding : holdings) {
    if (holding.in_use) continue;
    if (best == nullptr || (best->promised < bytes && holding.promised > best->promised)) {
      best = &holding;
    }
  }
  return best;
}

}  // namespace

void DeviceBackend::admit() {
  // The trimming task belongs to the first job, which therefore stays until it has ended.
  if (trimming_) return;
  waiting_.remove_if(
      [this](DeviceJob* job) { return (job->state->failure || !job->next) && retire(*job); });
  while (!waiting_.empty()) {
    DeviceJob& job = *waiting_.front();
    const std::size_t lane_bytes = job.state->plan->lane_bytes();
    const bool has_room = fits(job);
    if (!has_room && !active_.empty()) return;

    // What other jobs left behind also goes if it could starve scratch that was not declared.
    const bool crowded = std::ranges::any_of(devices_, [this](const DeviceState& each) {
      return each.memory->held() > each.memory->budget() / 2 + resident_bytes() / 2;
    });
    const bool keeps_any =
        std::ranges::any_of(lanes_, [](const Lane& each) { return each.promised > 0; }) ||
        !devices_.front().holdings.empty();
    if (active_.empty() && keeps_any &&
        (!has_room || (crowded && lane_bytes != last_lane_bytes_))) {
      trim(job);
      return;
    }
    reserve(job);
    last_lane_bytes_ = lane_bytes;
    active_.splice(active_.begin(), waiting_, waiting_.begin());
  }
}

std::size_t DeviceBackend::resident_bytes() {
  std::erase_if(residents_, [](const ResidentUse& use) { return use.data.expired(); });
  std::size_t sum = 0;
  for (const ResidentUse& use : residents_) sum += use.bytes;
  return sum;
}

bool DeviceBackend::fits(const DeviceJob& job) {
  const Plan& plan = *job.state->plan;
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    std::size_t total = resident_bytes() + job.constant_bytes;
    for (std::size_t index = 0; index < config_.streams; ++index) {
      total += std::max(lane(device, index).promised, index < plan.lanes() ? plan.lane_bytes() : 0);
    }
    auto& holdings = devices_[device].holdings;
    for (const Holding& holding : holdings) total += holding.promised;
    const Holding* reused = best_holding(holdings, job.constant_bytes);
    if (reused != nullptr && !job.state->spec.keep) {
      total -= std::min(reused->promised, job.constant_bytes);
    }
    if (total > devices_[device].memory->budget()) return false;
  }
  return true;
}

void DeviceBackend::reserve(DeviceJob& job) {
  const Plan& plan = *job.state->plan;
  if (job.state->spec.keep) residents_.push_back({job.state->spec.keep, job.constant_bytes});
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    for (std::size_t index = 0; index < plan.lanes(); ++index) {
      lane(device, index).promised = std::max(lane(device, index).promised, plan.lane_bytes());
    }
    if (job.constant_bytes == 0 || job.state->spec.keep) continue;
    auto& holdings = devices_[device].holdings;
    Holding* holding = best_holding(holdings, job.constant_bytes);
    if (holding == nullptr) holding = &holdings.emplace_back();
    holding->promised = std::max(holding->promised, job.constant_bytes);
    holding->in_use = true;
    job.on_devices[device].constants = holding;
  }
}

void DeviceBackend::trim(DeviceJob& waiting) {
  trimming_ = true;
  dispatcher_->post(*waiting.state, [this, &waiting](Lock& lock) {
    // No job is active, so nothing else touches what is freed here.
    waiting.state->fail(unlocked(lock, std::nullopt, [this] {
      for (Lane& each : lanes_) each.memory.arena().clear();
      for (DeviceState& each : devices_) each.holdings.clear();
    }));
    for (Lane& each : lanes_) each.promised = each.memory.arena().capacity();
    trimming_ = false;
  });
}

void DeviceBackend::grow(Ring& ring, std::size_t DeviceJob::* wanted) {
  std::size_t total = 0;
  for (DeviceJob* job : active_) {
    JobState& state = *job->state;
    if (state.failure || job->*wanted == 0) continue;
    total += job->*wanted;
    // A task for each block, so that the threads share the page faults.
    while (ring.promise(total)) {
      ++job->blocks_coming;
      dispatcher_->post(state, [this, &ring, &state, job](Lock& lock) {
        Owned memory;
        Owned pin;
        const auto failure = unlocked(lock, std::nullopt, [&] {
          // Huge pages, registered: about ten times quicker than cudaMallocHost.
          memory = map_pages(ring.block_bytes());
          touch_pages(memory.get(), ring.block_bytes());
          pin = devices_.front().device->pin(memory.get(), ring.block_bytes());
        });
        if (failure) recover(state, lanes_.front(), std::nullopt, failure, lock);
        --job->blocks_coming;
        if (failure) {
          ring.withdraw();
        } else {
          ring.add(std::move(memory), std::move(pin));
        }
      });
    }
  }
}

}  // namespace planeflow::detail
