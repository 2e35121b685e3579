// Puts a chunk's uploads, its stage and its downloads into its lane's stream, each as soon as it
// can go. The stream's order is what protects the lane's buffers from the next chunk.

#include <algorithm>
#include <utility>

#include "base/isolate.hpp"
#include "schedule/device_backend.hpp"

namespace planeflow::detail {
namespace {

using Mode = Report::Mode;
using Step = Report::Step;

bool can_issue(const Flight& flight) {
  if (flight.issued < flight.uploads.size()) {
    return flight.issued < flight.uploads_granted && flight.uploads[flight.issued].parts_left == 0;
  }
  if (flight.issued == flight.uploads.size()) {
    return flight.job->constant_bytes == 0 || flight.carries_to ||
           flight.job->on_devices[flight.lane->device].constants_landed;
  }
  return flight.issued - flight.uploads.size() - 1 < flight.downloads_granted;
}

/// Where a constant or a resident is on the flight's device.
std::byte* shared_buffer(const Flight& flight, std::size_t port) {
  const DeviceJob& job = *flight.job;
  const std::vector<BoundData>& bindings = job.state->bindings;
  if (const auto* resident = bindings[port].place<place::Resident>()) {
    return resident->data->on_devices[flight.lane->device].get();
  }
  if (job.constant_bytes == 0) return nullptr;
  std::byte* data = job.on_devices[flight.lane->device].constants_data;
  for (std::size_t index = 0; index < port; ++index) {
    if (bindings[index].is_constant() && !bindings[index].place<place::Resident>()) {
      data += flight.windows[index].buffer_bytes();
    }
  }
  return data;
}

}  // namespace

void DeviceBackend::post_issue(Lane& lane) {
  if (lane.issuing || lane.queue.empty()) return;
  JobState& state = *lane.queue.front()->job->state;
  if (!state.failure && !can_issue(*lane.queue.front())) return;
  lane.issuing = true;
  dispatcher_->post_urgent(state, [this, &lane](Lock& lock) { issue(lane, lock); });
}

void DeviceBackend::issue(Lane& lane, Lock& lock) {
  Flight& flight = *lane.queue.front();
  JobState& state = *flight.job->state;
  std::exception_ptr failure;
  while (!state.failure && !failure && flight.issued < flight.operations() && can_issue(flight)) {
    const std::size_t rung = lane.rung;
    const bool slots_are_awaited = !upload_queue_.empty() || flight.job->next;
    Marker marker;
    failure = unlocked(lock, flight.range.number,
                       [&] { marker = enqueue_next(flight, slots_are_awaited); });
    ++flight.issued;
    if (!marker.end) continue;
    ++flight.markers;
    lane.markers.push_back(std::move(marker));
    // Its callback may have come before the marker was there to be found.
    if (lane.rung != rung) post_collect(lane, state);
  }

  // What a chunk that stops half way has enqueued may have no marker, so it is waited for here.
  const bool stopped = failure || (state.failure && flight.issued < flight.operations());
  if (stopped && flight.issued > 0) recover(state, lane, flight.range.number, failure, lock);
  if (stopped || flight.issued == flight.operations()) {
    lane.queue.pop_front();
    flight.dequeued = true;
    if (flight.off_device()) lane.load -= flight.job->weight;
  }
  lane.promised = std::max(lane.promised, lane.memory.arena().capacity());
  lane.issuing = false;
}

void DeviceBackend::place_buffers(Flight& flight) {
  DeviceJob& job = *flight.job;
  const JobState& state = *job.state;
  Lane& lane = *flight.lane;
  const DeviceState& device = devices_[lane.device];
  device.device->with_current([&] { lane.memory.begin_chunk(state.plan->lane_bytes()); });

  if (flight.carries_to) {
    Holding* holding = job.on_devices[lane.device].constants;
    Owned& memory = holding != nullptr ? holding->memory : state.spec.keep->on_devices[lane.device];
    if (holding == nullptr || !memory || holding->allocated < job.constant_bytes) {
      memory.reset();
      memory = device.memory->allocate(job.constant_bytes);
      if (holding != nullptr) holding->allocated = job.constant_bytes;
    }
    job.on_devices[lane.device].constants_data = memory.get();
  }

  for (std::size_t index = 0; index < job.ports.size(); ++index) {
    const Window& window = flight.windows[index];
    std::byte*& buffer = flight.buffers.emplace_back();
    if (job.ports[index].mode == Mode::zero_copy) {
      buffer = job.ports[index].mapped + window.offset;
    } else if (!state.bindings[job.ports[index].binding].is_constant()) {
      buffer = lane.memory.arena().take(window.buffer_bytes());
      if (window.zeros_before > 0)
        lane.stream->zero(buffer + window.padding(), window.zeros_before);
      if (window.zeros_after > 0) {
        lane.stream->zero(buffer + window.data_at() + window.bytes, window.zeros_after);
      }
    } else if (flight.carries_to) {
      buffer = shared_buffer(flight, index);
    }
  }
}

void DeviceBackend::launch(Flight& flight) {
  const DeviceJob& job = *flight.job;
  const JobState& state = *job.state;
  Lane& lane = *flight.lane;
  std::vector<RawItems> arguments;
  arguments.reserve(state.bindings.size());
  for (std::size_t index = 0; index < job.ports.size(); ++index) {
    const Port& port = job.ports[index];
    std::byte* own = state.bindings[port.binding].is_constant()
                         ? shared_buffer(flight, index)
                         : flight.buffers[index] + flight.windows[index].own_at();
    if (!port.is_table) {
      arguments.push_back(state.plan->items(index, flight.range, own));
    } else if (arguments[port.binding].host_offsets != nullptr) {
      // A part of an item has no table: it has a length of its own.
      arguments[port.binding].device_offsets = reinterpret_cast<const std::size_t*>(own);
    }
  }

  auto chunk = ChunkAccess::make<CudaChunk>(lane.memory, state.stopped);
  state.describe(chunk, flight.range);
  chunk.lane = lane.index;
  chunk.lanes = lanes_.size();
  chunk.stream = lane.stream->handle();
  chunk.device = devices_[lane.device].device->number();
  lane.stream->launch([&] { isolate([&] { state.spec.cuda_stage(chunk, arguments); }); },
                      state.spec.per_thread_stream);
}

Marker DeviceBackend::enqueue_next(Flight& flight, bool slots_are_awaited) {
  const JobState& state = *flight.job->state;
  Lane& lane = *flight.lane;
  if (flight.issued == 0) place_buffers(flight);

  Marker marker{&flight};
  if (flight.issued < flight.uploads.size()) {
    marker = {&flight, Step::upload, &flight.uploads[flight.issued]};
    if (flight.job->ports[marker.piece->port].mode == Mode::zero_copy) return {};
  } else if (flight.issued > flight.uploads.size()) {
    marker = {&flight, Step::download,
              &flight.downloads[flight.issued - flight.uploads.size() - 1]};
  }

  const std::size_t chunk = flight.range.number;
  const Annotation annotation(dispatcher_->annotator(), marker.step, state.report.name, chunk);
  // Each event costs the link some microseconds. In a busy stream, a step begins as the last ends.
  std::shared_ptr<Event> last_end = std::move(lane.last_end);
  if (state.timed) {
    marker.begin = last_end && !last_end->done() ? std::move(last_end) : lane.stream->record(true);
  }
  if (const Piece* piece = marker.piece) {
    const Window& window = flight.windows[piece->port];
    std::byte* device =
        flight.buffers[piece->port] + window.data_at() + (piece->offset - window.offset);
    std::byte* host = piece->staged
                          ? piece->slot
                          : flight.job->ports[piece->port].store->address(piece->offset, 1);
    if (marker.step == Step::upload) {
      lane.stream->upload(device, host, piece->bytes);
    } else {
      lane.stream->download(host, device, piece->bytes);
    }
  } else {
    launch(flight);
  }

  const bool has_slot = marker.piece != nullptr && marker.piece->staged;
  const bool is_last = flight.issued + 1 == flight.operations();
  const bool ends_constants = flight.carries_to && flight.issued + 1 == flight.uploads.size();
  // An upload slot that nobody waits for comes back with the chunk's next marker.
  const bool frees_slot = has_slot && (marker.step == Step::download || slots_are_awaited);
  if (!state.timed && !frees_slot && !is_last && !ends_constants) return {};
  marker.end = lane.stream->record(state.timed);
  if (state.timed) lane.last_end = marker.end;

  // Any later callback of the lane also collects this marker, so only those in a hurry get one.
  const bool hurries = is_last || (ends_constants && state.plan->chunks() > 1) || frees_slot;
  if (hurries && !state.solo) {
    std::string name = dispatcher_->annotator() != nullptr ? state.report.name : std::string();
    lane.stream->notify(*marker.end, [this, &lane, id = state.id, name = std::move(name), chunk] {
      const Annotation range(dispatcher_->annotator(), Step::callback_delay, name, chunk);
      on_callback(lane, id);
    });
  }
  return marker;
}

}  // namespace planeflow::detail
