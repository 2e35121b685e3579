// Before a job starts, on the caller's thread: how each binding travels, and in what sizes.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "schedule/device_backend.hpp"
#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

using Mode = Report::Mode;

/// What the link would move in the time that a chunk's launches and events take.
constexpr double chunk_cost_bytes = 1e6;
constexpr std::size_t smallest_part = 256 * KiB;
constexpr std::size_t widest_window = 32;

/// In how many directions staging carries a tenth of the job or more.
unsigned staged_directions(const DeviceJob& job) {
  std::size_t up = 0;
  std::size_t down = 0;
  for (const Port& port : job.ports) {
    const BoundData& binding = job.state->bindings[port.binding];
    if (port.mode != Mode::staged || port.is_table) continue;
    if (binding.is_read()) up += binding.layout.total_bytes();
    if (binding.is_written()) down += binding.layout.total_bytes();
  }
  const std::size_t tenth = job.state->total_bytes() / 10;
  return (up > tenth ? 1U : 0U) + (down > tenth ? 1U : 0U);
}

/// A ragged binding's offsets, as a constant from which each chunk uploads its own stretch.
BoundData table_of(const Layout& layout) { return check_binding(whole_spec(layout.table()), {}); }

}  // namespace

void DeviceBackend::prepare(JobState& state) {
  try {
    route_and_plan(state);
  } catch (const EngineError&) {
    // Somebody else's kernel may have broken the context since the last job.
    Lock lock = dispatcher_->lock();
    recover(state, lanes_.front(), std::nullopt, current_failure(std::nullopt), lock);
    std::rethrow_exception(state.failure);
  }
}

void DeviceBackend::route_and_plan(JobState& state) {
  auto job = std::make_unique<DeviceJob>(*this, state);
  if (state.spec.per_thread_stream) {
    for (const DeviceState& each : devices_) each.device->await_thread_stream();
  }
  for (std::size_t index = 0; index < state.bindings.size(); ++index) {
    const BoundData& binding = state.bindings[index];
    job->ports.push_back(choose_route(*job, index));
    state.report.modes.push_back(job->ports.back().mode);
    if (binding.is_constant() && !binding.place<place::Resident>()) {
      job->constant_bytes += round_up(binding.layout.total_bytes(), buffer_alignment);
    }
  }
  job->tables.reserve(state.bindings.size());
  for (std::size_t index = 0; index < state.bindings.size(); ++index) {
    if (!state.bindings[index].layout.ragged()) continue;
    job->tables.push_back(table_of(state.bindings[index].layout));
    job->table_stores.push_back(memory_store(job->tables.back(), {}));
    job->ports.push_back({index, true, Mode::staged, job->table_stores.back().get()});
  }

  plan_within_memory(*job);
  state.solo = state.plan->chunks() == 1 &&
               state.total_bytes() + job->constant_bytes <= geometry_.largest_solo_job;
  state.timed = state.plan->chunks() > 1 || config_.profile || state.spec.options.trace ||
                state.total_bytes() > geometry_.largest_solo_job;
  state.timed = state.timed && state.spec.options.time_steps;
  state.report.lanes = state.plan->lanes() * devices_.size();
  size_staging(*job);
  state.open_stores(job->piece_bytes);
  for (std::size_t index = 0; index < state.bindings.size(); ++index) {
    job->ports[index].store = state.stores[index].get();
  }
  job->on_devices.resize(devices_.size());
  job->next = state.plan->first_chunk();
  state.execution = std::move(job);
}

Port DeviceBackend::choose_route(DeviceJob& job, std::size_t index) {
  const BoundData& binding = job.state->bindings[index];
  const std::size_t bytes = binding.layout.total_bytes();
  Port port{.binding = index,
            .mode = binding.place<place::Resident>() ? Mode::resident : Mode::staged};
  if (binding.memory() != &binding || bytes == 0) return port;

  Device& device = *devices_.front().device;
  Location location = device.locate(binding.item_address(binding.layout.item_at(0)),
                                    binding.is_contiguous() ? bytes : 1);
  if (location.kind == Location::Kind::device) {
    throw Error(Error::Kind::invalid_argument,
                describe_binding(index, binding.spec) +
                    " is device memory; bind host memory, or let the stage capture the pointer");
  }
  if (config_.transfer == Transfer::staged || !binding.is_contiguous()) return port;
  // A constant is read often, so it goes to the device even under zero-copy.
  const bool maps = config_.transfer == Transfer::zero_copy && !binding.is_constant();
  // The zeros beyond the job's ends are not in the caller's memory.
  if (maps && !binding.spec.halo.empty()) return port;

  bool registered = false;
  if (config_.transfer != Transfer::automatic) {
    const Pins::Hold hold = pins_.acquire(device, binding.item_address(0), bytes);
    location = hold.location;
    registered = hold.share != nullptr;
    if (registered) job.pins.push_back(hold.share);
    auto& total = job.state->report.registered_bytes;
    total = total.value_or(0) + (registered ? bytes : 0);
  }
  if (location.kind != Location::Kind::pinned) return port;
  port.mode = registered ? Mode::registered : Mode::pinned;
  if (maps && location.mapped != nullptr) {
    port.mode = Mode::zero_copy;
    port.mapped = location.mapped;
  }
  return port;
}

void DeviceBackend::plan_within_memory(DeviceJob& job) {
  JobState& state = *job.state;
  // Each chunk has a fixed cost, and the first upload and the last download overlap nothing. The
  // sum of the two losses is least at this mean.
  const double mean = std::sqrt(static_cast<double>(state.total_bytes()) /
                                static_cast<double>(devices_.size()) * chunk_cost_bytes);
  const std::size_t automatic =
      std::clamp(std::bit_floor(static_cast<std::size_t>(mean)), geometry_.smallest_chunk,
                 geometry_.largest_chunk >> staged_directions(job));
  PlanLimits limits{.chunk_bytes = config_.chunk_size.value_or(automatic),
                    .lanes = config_.streams};
  for (const Port& port : job.ports) limits.mapped.push_back(port.mode == Mode::zero_copy);

  std::size_t taken = job.constant_bytes;
  {
    const Lock lock = dispatcher_->lock();
    if (lost_) std::rethrow_exception(lost_);
    taken += resident_bytes();
  }
  const auto plan_within = [&](std::size_t (DeviceMemory::*room)() const) {
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const DeviceState& each : devices_) least = std::min(least, (*each.memory.*room)());
    if (taken > least) {
      throw Error(Error::Kind::out_of_memory,
                  fmt::format("constants and residents need {} ({} bytes) of device memory, but "
                              "only {} ({} bytes) are available; see device_budget",
                              rounded_size(taken), taken, rounded_size(least), least));
    }
    limits.memory_bytes = least - taken;
    state.make_plan(limits);
  };
  plan_within(&DeviceMemory::budget);
  // Only a job that has to allocate asks whether somebody else has taken the memory meanwhile.
  const std::size_t lanes_used = std::min(state.plan->lanes(), state.plan->chunks());
  if (taken + lanes_used * state.plan->lane_bytes() > devices_.front().memory->held()) {
    plan_within(&DeviceMemory::reachable);
  }
}

std::size_t DeviceBackend::lane_capacity() {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const DeviceState& each : devices_) least = std::min(least, each.memory->reachable());
  const Lock lock = dispatcher_->lock();
  return (least - std::min(least, resident_bytes())) / config_.streams;
}

void DeviceBackend::size_staging(DeviceJob& job) {
  const JobState& state = *job.state;
  const Plan& plan = *state.plan;
  job.piece_bytes = upload_ring_.block_bytes();
  if (state.has_fresh_output()) {
    job.piece_bytes = std::min(job.piece_bytes, geometry_.fresh_slot);
    job.download_reach = std::max(threads_ * geometry_.fresh_queue, 8 * geometry_.fresh_slot);
  }
  // A solo `run` has no other chunk to overlap with, so its copies overlap each other.
  const bool alone = state.solo && !state.submitted;
  if (alone) {
    const std::size_t quarter =
        round_up(std::max(state.report.input_bytes, state.report.output_bytes) / 4, page_bytes);
    job.piece_bytes = std::min(job.piece_bytes, std::max(geometry_.solo_piece, quarter));
  }
  job.part_bytes = alone ? job.piece_bytes
                         : std::clamp(std::bit_floor(state.total_bytes() / (4 * threads_)),
                                      smallest_part, huge_page_bytes);
  job.weight = std::clamp<std::size_t>(plan.max_payload() / geometry_.smallest_chunk, 1,
                                       geometry_.lane_depth / 2);
  const std::size_t fewest = divide_up(geometry_.lane_depth, job.weight) * lanes_.size();
  job.window = std::max(
      fewest, std::min(config_.pinned_budget / std::max<std::size_t>(plan.max_payload(), 1),
                       widest_window));

  const std::size_t flights = std::min(job.window, plan.chunks());
  std::size_t upload_slots = 0;
  std::size_t largest_upload = 0;
  for (const Port& port : job.ports) {
    if (port.mode != Mode::staged || flights == 0) continue;
    const BoundData& binding = state.bindings[port.binding];
    const Layout& layout = binding.layout;
    const std::size_t items = std::min(
        layout.count(), plan.max_count() + binding.spec.halo.before + binding.spec.halo.after);
    std::size_t bytes = layout.total_bytes();
    if (port.is_table) {
      bytes = (items + 1) * sizeof(std::size_t);
    } else if (items < bytes / std::max<std::size_t>(layout.longest_bytes(), 1)) {
      bytes = items * layout.longest_bytes();
    }
    const std::size_t slots = divide_up(bytes, job.piece_bytes);
    const std::size_t room = upload_ring_.room_for(std::min(bytes, job.piece_bytes));
    if (binding.is_constant()) job.upload_room += slots * room;
    if (binding.is_read() || port.is_table) {
      upload_slots += slots * flights;
      largest_upload = std::max(largest_upload, room);
    }
    if (binding.is_written() && !port.is_table) job.download_room += slots * flights * room;
  }
  job.upload_room += upload_slots * largest_upload;
  job.download_room = std::min(job.download_room, job.download_reach);
}

}  // namespace planeflow::detail
