// Copies a slot whose download has succeeded to the caller's output, and ends chunks and jobs.

#include <algorithm>

#include "schedule/device_backend.hpp"

namespace planeflow::detail {

void DeviceBackend::post_drain(Flight& flight, Piece& piece) {
  Store& store = *flight.job->ports[piece.port].store;
  const auto& verify = flight.job->state->spec.options.check;
  post_parts(flight, piece, Report::Step::drain,
             [&store, &piece, &verify](std::size_t offset, std::size_t bytes) {
               if (verify) verify();
               store.write(offset, {piece.slot + (offset - piece.offset), bytes});
             });
}

// Returns whether the job has settled.
bool DeviceBackend::retire(DeviceJob& job) {
  JobState& state = *job.state;
  for (; !job.flights.empty(); job.flights.pop_front()) {
    Flight& flight = job.flights.front();
    const bool ended = flight.lane != nullptr ? flight.off_device() : bool(state.failure);
    if (!ended || flight.tasks > 0) return false;
    // Only a chunk that was abandoned still has slots.
    for (Piece& piece : flight.uploads) piece.release_slot();
    for (Piece& piece : flight.downloads) piece.release_slot();
    if (flight.lane != nullptr) --job.assigned;
    state.retire(flight.range, flight.opened);
  }
  if ((job.next && !state.failure) || job.blocks_coming > 0) return false;

  std::size_t peak = 0;
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    if (Holding* holding = job.on_devices[device].constants) holding->in_use = false;
    peak = std::max(peak, devices_[device].memory->peak());
  }
  state.report.peak_device_bytes = peak;
  state.report.peak_pinned_bytes = upload_ring_.pinned_bytes() + download_ring_.pinned_bytes();
  dispatcher_->settle(state);
  return true;
}

}  // namespace planeflow::detail
