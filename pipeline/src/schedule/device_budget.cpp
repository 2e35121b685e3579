#include "schedule/device_budget.hpp"

#include <algorithm>
#include <utility>

namespace planeflow::detail {

std::size_t DeviceBudget::resident_bytes() {
  std::erase_if(residents_, [](const ResidentBytes& resident) { return resident.data.expired(); });
  std::size_t sum = 0;
  for (const ResidentBytes& resident : residents_) sum += resident.bytes;
  return sum;
}

SharedBlock* DeviceBudget::best_block(const MemoryNeed& need) {
  if (!need.resident.expired()) return nullptr;
  SharedBlock* best = nullptr;
  for (SharedBlock& block : blocks_) {
    if (block.in_use) continue;
    if (best == nullptr ||
        (best->reserved < need.shared_bytes && block.reserved > best->reserved)) {
      best = &block;
    }
  }
  return best;
}

bool DeviceBudget::has_ready(const MemoryNeed& need) {
  const auto is_ready = [&](const LaneBytes& lane) { return lane.allocated >= need.lane_bytes; };
  const SharedBlock* block = best_block(need);
  return std::cmp_greater_equal(std::ranges::count_if(lanes_, is_ready), need.busy_lanes) &&
         need.shared_bytes <= (block != nullptr ? block->allocated : 0) && fits(need);
}

bool DeviceBudget::fits(const MemoryNeed& need) {
  std::size_t total = resident_bytes() + need.shared_bytes;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    total += std::max(lanes_[lane].reserved, lane < need.lanes ? need.lane_bytes : 0);
  }
  for (const SharedBlock& block : blocks_) total += block.reserved;
  if (const SharedBlock* reused = best_block(need))
    total -= std::min(reused->reserved, need.shared_bytes);
  return total <= memory_->limit();
}

SharedBlock* DeviceBudget::reserve(const MemoryNeed& need) {
  for (std::size_t lane = 0; lane < need.lanes; ++lane) {
    lanes_[lane].reserved = std::max(lanes_[lane].reserved, need.lane_bytes);
  }
  if (!need.resident.expired()) residents_.push_back({need.resident, need.shared_bytes});
  if (need.shared_bytes == 0 || !need.resident.expired()) return nullptr;
  SharedBlock* block = best_block(need);
  if (block == nullptr) block = &blocks_.emplace_back();
  block->reserved = std::max(block->reserved, need.shared_bytes);
  block->in_use = true;
  return block;
}

bool DeviceBudget::reserve_lane(std::size_t lane, std::size_t lane_bytes) {
  for (const LaneBytes& each : lanes_) lane_bytes = std::max(lane_bytes, each.allocated);
  if (!fits({.lanes = lane + 1, .lane_bytes = lane_bytes})) return false;
  lanes_[lane].reserved = std::max(lanes_[lane].reserved, lane_bytes);
  return true;
}

void DeviceBudget::note_lane(std::size_t lane, std::size_t allocated) {
  lanes_[lane] = {std::max(lanes_[lane].reserved, allocated), allocated};
}

bool DeviceBudget::has_leftovers() const {
  return !blocks_.empty() ||
         std::ranges::any_of(lanes_, [](const auto& lane) { return lane.reserved > 0; });
}

bool DeviceBudget::is_crowded() {
  return memory_->held() > memory_->limit() / 2 + resident_bytes() / 2;
}

std::list<SharedBlock> DeviceBudget::clear() {
  std::ranges::fill(lanes_, LaneBytes());
  return std::exchange(blocks_, {});
}

}  // namespace planeflow::detail
