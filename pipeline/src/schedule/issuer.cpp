#include "schedule/issuer.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/isolate.hpp"
#include "schedule/totals.hpp"

namespace planeflow::detail {
namespace {

/// Where a constant, a carry or a total is on a device.
std::byte* shared_buffer(const DeviceJob& job, std::size_t binding, std::size_t device) {
  const Route& route = job.routing.routes[binding];
  if (route.in_place != nullptr || job.routing.shared_bytes == 0)
    return job.routing.on_device(route.in_place, device);
  return job.on_devices[device].shared + route.shared_at;
}

}  // namespace

Issuer::Issuer(Device& device, DeviceMemory& device_memory, const LanePlace& place,
               Annotator* annotator)
    : device_(&device),
      device_memory_(&device_memory),
      place_(place),
      annotator_(annotator),
      stream_(device.make_stream(fmt::format("planeflow lane {}", place.lane))),
      memory_([this](std::size_t bytes) { return device_memory_->allocate(bytes); },
              [this] { stream_->synchronize(); }) {}

// A stage's state, such as an FFT plan, expects the device that it was made on.
Issuer::~Issuer() {
  device_->with_current([this] { memory_.drop_state(); });
}

void Issuer::begin(Flight& flight) {
  stream_->follow_default_stream(flight.state->spec.options.follows_default_stream);
  device_->with_current([&] { memory_.begin_chunk(flight.state->plan->lane_bytes()); });
  for (const auto& event : flight.job->after) wait_for(*event);
  if (flight.carries_to) place_shared(flight);
  for (Flight::Buffer& buffer : flight.buffers) {
    buffer.data = buffer.bytes > 0 ? memory_.arena().take(buffer.bytes)
                                   : flight.job->routing.on_device(buffer.data, place_.device);
  }
  for (const auto& [buffer, at, bytes] : flight.zeros)
    stream_->zero(flight.buffers[buffer].data + at, bytes);
}

void Issuer::place_shared(Flight& flight) {
  DeviceJob& job = *flight.job;
  const std::size_t bytes = job.routing.shared_bytes;
  SharedBlock* block = job.on_devices[place_.device].block;
  Owned& memory = block != nullptr ? block->memory : job.state.spec.keep->on_devices[place_.device];
  if (block == nullptr || block->allocated < bytes) {
    if (block != nullptr) block->allocated = 0;
    memory.reset();
    memory = device_memory_->allocate(bytes);
    if (block != nullptr) block->allocated = bytes;
  }
  job.on_devices[place_.device].shared = memory.get();
  for (std::size_t binding = 0; binding < flight.arguments.size(); ++binding) {
    if (!job.state.bindings[binding].is_shared()) continue;
    flight.buffers[binding].data = shared_buffer(job, binding, place_.device);
  }
}

void Issuer::wait_for(Event& event) {
  last_end_.reset();
  device_->with_current([&] { event.hold_up(stream_->handle()); });
}

void Issuer::enqueue(Operation& operation, bool needs_end) {
  const JobState& state = *operation.flight->state;
  const Annotation annotation(annotator_, operation.step, state.report.name,
                              operation.flight->range.number);
  // Each event costs the link some microseconds. In a busy stream, a step begins as the last ends.
  std::shared_ptr<Event> last_end = std::move(last_end_);
  if (state.timed) {
    operation.begin = last_end && !last_end->done() ? std::move(last_end) : stream_->record(true);
  }
  if (operation.piece != nullptr) {
    copy(operation);
  } else {
    launch(operation);
  }
  if (state.timed || needs_end) operation.end = stream_->record(state.timed);
  if (state.timed) last_end_ = operation.end;
}

void Issuer::copy(const Operation& operation) {
  const Piece& piece = *operation.piece;
  std::byte* device = operation.flight->buffers[piece.buffer].data + piece.at;
  const auto enqueue_runs = [&](Runs runs) {
    if (operation.step == Report::Step::upload) {
      runs.data = operation.flight->job->routing.on_device(runs.data, place_.device);
      stream_->upload(device, runs);
    } else if (operation.flight->job->sizes.is_awaited) {
      stream_->download_at_once(runs, device);
    } else {
      stream_->download(runs, device);
    }
    device += runs.rows * (runs.width + runs.gap);
  };
  if (piece.needs_slot()) {
    enqueue_runs({piece.slot, piece.bytes});
  } else {
    piece.store->for_each_run(piece.offset, piece.bytes, std::ref(enqueue_runs));
  }
}

void Issuer::launch(Operation& operation) {
  Flight& flight = *operation.flight;
  const JobState& state = *flight.state;
  const auto data_of = [&](std::size_t buffer) { return flight.buffers[buffer].data; };
  arguments_.clear();
  for (std::size_t binding = 0; binding < state.bindings.size(); ++binding) {
    const BoundData& bound = state.bindings[binding];
    const Flight::Argument& argument = flight.arguments[binding];
    std::byte* own = bound.is_shared() ? shared_buffer(*flight.job, binding, place_.device)
                                       : data_of(binding) + argument.own_at;
    RawItems& items = arguments_.emplace_back(state.plan->items(binding, flight.range, own));
    if (argument.pitch > 0) items.pitch = argument.pitch;
    if (argument.count) items.appended = reinterpret_cast<std::size_t*>(data_of(*argument.count));
    if (!argument.table) continue;
    const auto* table =
        reinterpret_cast<const std::size_t*>(data_of(*argument.table) + argument.table_at);
    if (argument.samples) {
      stream_->gather({own, data_of(*argument.samples), table, items.count, items.item_length,
                       bound.spec.dtype.bytes});
    } else {
      items.device_offsets = table;
    }
  }

  const std::function<void()> end_decoding = [this, &operation] {
    if (operation.begin) operation.decoded = stream_->record(true);
  };
  auto chunk = ChunkAccess::make<CudaChunk>(memory_, state.stopped, end_decoding);
  state.describe(chunk, flight.range);
  chunk.lane = place_.lane;
  chunk.lanes = place_.lanes;
  chunk.stream = stream_->handle();
  chunk.device = device_->number();
  const auto stage = [&] { state.spec.cuda_stage(chunk, arguments_); };
  if (flight.job->routing.total_bytes > 0) reset_results(flight, chunk);
  stream_->launch([&] { isolate(std::ref(stage)); }, state.spec.per_thread_stream);
  if (flight.job->routing.total_bytes > 0) add_to_totals(flight, chunk);
}

void Issuer::reset_results(Flight& flight, const CudaChunk& chunk) {
  for (std::size_t binding = 0; binding < flight.arguments.size(); ++binding) {
    const std::optional<std::size_t> buffer = flight.arguments[binding].total;
    if (!buffer) continue;
    const DeviceTotal total(flight.state->bindings[binding], *stream_, chunk);
    flight.buffers[*buffer].data = shared_buffer(*flight.job, binding, place_.device);
    if (flight.carries_to) total.reset(flight.buffers[*buffer].data);
    total.reset(flight.buffers[binding].data);
  }
}

void Issuer::add_to_totals(const Flight& flight, const CudaChunk& chunk) {
  for (std::size_t binding = 0; binding < flight.arguments.size(); ++binding) {
    const std::optional<std::size_t> buffer = flight.arguments[binding].total;
    if (!buffer) continue;
    DeviceTotal(flight.state->bindings[binding], *stream_, chunk)
        .combine(flight.buffers[*buffer].data, flight.buffers[binding].data);
  }
}

}  // namespace planeflow::detail
