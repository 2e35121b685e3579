#include "schedule/device_job.hpp"

#include <algorithm>

namespace planeflow::detail {

Flight* DeviceJob::open_chunk() {
  if (flights.size() >= sizes.window && !is_hurried) return nullptr;
  // A job with one thread and no copies to make starts the link before it opens further chunks.
  if (!state.is_open_to_pool() && routing.is_direct && state.report.chunks == 1 &&
      !flights.empty() && flights.front().phase() <= Flight::Phase::queued) {
    return nullptr;
  }
  const std::optional<ChunkRange> range = state.next_chunk();
  if (!range) return nullptr;
  Flight& flight = flights.emplace_back(*this, *range);
  state.take(*range);
  // The rooms are estimates. However small a piece is, its ring must not stay empty.
  if (std::ranges::any_of(flight.uploads, &Piece::needs_slot)) {
    sizes.upload_room = std::max<std::size_t>(sizes.upload_room, 1);
  }
  if (std::ranges::any_of(flight.downloads, &Piece::needs_slot)) {
    sizes.download_room = std::max<std::size_t>(sizes.download_room, 1);
  }
  return &flight;
}

bool DeviceJob::retire(Dispatcher& dispatcher, const DeviceList& devices) noexcept {
  for (; !flights.empty(); flights.pop_front()) {
    Flight& flight = flights.front();
    if (!flight.has_ended()) return false;
    flight.release_slots();
    if (flight.lane() != nullptr) --assigned;
    state.retire(flight.range, flight.opened);
  }
  if (!state.has_no_more_chunks()) return false;
  if (in_order && state.report.chunks > 0 && !state.failure &&
      !std::exchange(has_saved_shared_, true)) {
    state.guarded([&] {
      dispatcher.post_urgent(state, [this, &devices](Lock& lock) {
        state.fail(unlocked(lock, std::nullopt, [&] { save_shared(devices); }));
        --tasks;
      });
      ++tasks;
    });
  }
  if (tasks > 0) return false;
  for (const JobOnDevice& each : on_devices) {
    if (each.block != nullptr) each.block->in_use = false;
  }
  return true;
}

// The carries, and the totals that no last chunk has brought back.
void DeviceJob::save_shared(const DeviceList& devices) const {
  for (std::size_t index = 0; index < state.bindings.size(); ++index) {
    const BoundData& binding = state.bindings[index];
    const Route& route = routing.routes[index];
    const std::size_t bytes = binding.layout.total_bytes();
    const bool is_left = route.has_total
                             ? state.data.feed() != nullptr
                             : binding.spec.role == Role::carry && route.in_place == nullptr;
    if (!is_left || bytes == 0) continue;
    for (std::size_t turn = 0; turn < std::min(routing.devices.size(), state.report.chunks);
         ++turn) {
      Device& device = *devices[routing.devices[turn]];
      const std::byte* on_device = on_devices[routing.devices[turn]].shared + route.shared_at;
      if (route.is_staged()) {
        // The caller's memory may be pinned in part, which a copy cannot cross.
        HostArray<std::byte> copy(bytes);
        device.copy(copy.data(), on_device, bytes);
        state.data[index].store->write(turn * bytes, copy);
      } else {
        device.copy(binding.item_address(0), on_device, bytes);
      }
    }
  }
}

MemoryNeed DeviceJob::need() const {
  const ChunkPlan& plan = *state.plan;
  return {plan.lanes(), std::min(plan.lanes(), plan.chunks()), plan.lane_bytes(),
          routing.shared_bytes, state.spec.keep};
}

bool DeviceJob::is_queued() const {
  for (std::size_t index = 0; index < state.bindings.size(); ++index) {
    // The host writes these when the job ends.
    const Role role = state.bindings[index].spec.role;
    if (state.data[index].is_on_device() && (role == Role::accumulate || role == Role::carry) &&
        routing.routes[index].in_place == nullptr) {
      return false;
    }
  }
  return !state.failure && state.has_no_more_chunks() &&
         std::ranges::all_of(flights, &Flight::is_issued);
}

}  // namespace planeflow::detail
