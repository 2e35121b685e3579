// Gives a chunk a lane, as late as possible, and then its download slots.

#include <algorithm>
#include <utility>

#include "schedule/device_backend.hpp"

namespace planeflow::detail {
namespace {

/// A chunk takes a lane only once it has an upload slot of its own. Without one it could hold up
/// the very chunks that have them all.
bool has_first_input(const Flight& flight) {
  const auto first = std::ranges::find_if(flight.uploads, &Piece::staged);
  return first == flight.uploads.end() || (first->slot != nullptr && first->parts_left == 0);
}

/// What is changed in place comes back in the slots in which it went, so that one core's two copies
/// of it stay in that core's cache. A chunk that still waits for upload slots cannot spare any.
void return_in_same_slots(Flight& flight) {
  if (flight.uploads_granted < flight.uploads.size()) return;
  for (Piece& down : flight.downloads) {
    const auto up = std::ranges::find_if(flight.uploads, [&down](const Piece& piece) {
      return piece.port == down.port && piece.offset == down.offset && piece.bytes == down.bytes;
    });
    if (up == flight.uploads.end()) continue;
    down.slot = up->slot;
    down.ring = std::exchange(up->ring, nullptr);
  }
}

}  // namespace

bool DeviceBackend::assign_next() {
  for (auto turn = active_.begin(); turn != active_.end(); ++turn) {
    DeviceJob& job = **turn;
    if (job.state->failure || job.assigned == job.flights.size()) continue;
    Flight& flight = job.flights[job.assigned];
    if (!has_first_input(flight)) continue;
    flight.lane = free_lane(job, flight);
    if (flight.lane == nullptr) continue;

    ++job.assigned;
    job.on_devices[flight.lane->device].turn =
        (flight.lane->index % config_.streams + 1) % job.state->plan->lanes();
    flight.lane->load += job.weight;
    flight.lane->queue.push_back(&flight);
    if (job.state->solo) return_in_same_slots(flight);
    if (std::ranges::any_of(flight.downloads, &Piece::staged)) {
      download_queue_.push_back(&flight);
    } else {
      flight.downloads_granted = flight.downloads.size();
    }
    active_.splice(active_.end(), active_, turn);
    return true;
  }
  return false;
}

// On each device a job's chunks alternate over the lanes, from the least loaded one on. Among the
// devices, a chunk goes to the one whose next lane has the least to do.
Lane* DeviceBackend::free_lane(DeviceJob& job, const Flight& flight) {
  Lane* best = nullptr;
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    if (flight.carries_to && *flight.carries_to != device) continue;
    const std::optional<std::size_t> turn = job.on_devices[device].turn;
    for (std::size_t index = 0; index < job.state->plan->lanes(); ++index) {
      Lane& candidate = lane(device, index);
      if ((turn && *turn != index) || candidate.load >= geometry_.lane_depth) continue;
      if (best == nullptr || candidate.load < best->load) best = &candidate;
    }
  }
  return best;
}

// In the order in which chunks got their lanes. The first in this queue is therefore first on its
// lane, or behind chunks that have all they need: downloads cannot deadlock.
void DeviceBackend::grant_download_slots() {
  for (; !download_queue_.empty(); download_queue_.pop_front()) {
    Flight& flight = *download_queue_.front();
    for (; flight.downloads_granted < flight.downloads.size(); ++flight.downloads_granted) {
      Piece& piece = flight.downloads[flight.downloads_granted];
      if (!piece.take_slot(download_ring_, piece.bytes, flight.job->download_reach)) return;
    }
  }
}

}  // namespace planeflow::detail
