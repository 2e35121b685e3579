#include "schedule/device_backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/clock.hpp"

namespace planeflow::detail {

DeviceBackend::DeviceBackend(Dispatcher& dispatcher, const Config& config, std::size_t threads,
                             const std::vector<std::shared_ptr<Device>>& devices,
                             const Geometry& geometry)
    : dispatcher_(&dispatcher),
      config_(config),
      threads_(threads),
      geometry_(geometry),
      upload_ring_(config.pinned_budget / 2, geometry.largest_slot),
      download_ring_(config.pinned_budget / 2, geometry.largest_slot) {
  for (const auto& device : devices) {
    const auto memory = std::make_shared<DeviceMemory>(device, config.device_budget);
    for (std::size_t stream = 0; stream < config.streams; ++stream) {
      const std::size_t index = lanes_.size();
      lanes_.emplace_back(index, devices_.size(),
                          device->make_stream(fmt::format("planeflow lane {}", index)), memory);
    }
    devices_.push_back({device, memory});
  }
}

DeviceBackend::~DeviceBackend() {
  // A stage's state, such as an FFT plan, expects the device that it was made on.
  for (Lane& each : lanes_) {
    devices_[each.device].device->with_current([&each] { each.memory.drop_state(); });
  }
}

void DeviceJob::advance() {
  if (!std::exchange(listed, true)) {
    state->fail(backend->lost_);
    backend->waiting_.push_back(this);
  }
  backend->advance();
}

void DeviceJob::poll(Lock& lock) {
  bool landed = false;
  for (Lane& lane : backend->lanes_) landed = backend->collect(lane, lock) || landed;
  state->uneventful = !landed && !state->failure;
}

void DeviceBackend::advance() {
  const auto failed = [](const Flight* flight) { return bool(flight->job->state->failure); };
  std::erase_if(upload_queue_, failed);
  std::erase_if(download_queue_, failed);
  active_.remove_if([this](DeviceJob* job) { return retire(*job); });
  admit();
  grow(upload_ring_, &DeviceJob::upload_room);
  grow(download_ring_, &DeviceJob::download_room);

  for (bool opened = true; opened;) {
    grant_upload_slots();
    opened = false;
    for (DeviceJob* job : active_) opened = open_chunk(*job) || opened;
  }
  while (assign_next()) {
  }
  grant_download_slots();
  for (Lane& each : lanes_) post_issue(each);
}

void DeviceBackend::post_parts(Flight& flight, Piece& piece, Report::Step step,
                               const std::function<void(std::size_t, std::size_t)>& copy) {
  JobState& state = *flight.job->state;
  const Store& store = *flight.job->ports[piece.port].store;
  const std::size_t end = piece.offset + piece.bytes;
  for (std::size_t offset = piece.offset, stop = 0; offset < end; offset = stop) {
    stop = std::min(end, store.cut(offset, offset + flight.job->part_bytes));
    ++piece.parts_left;
    ++flight.tasks;
    dispatcher_->post(state, [=, this, &flight, &piece, &state](Lock& lock) {
      if (!state.failure) {
        Report::Interval interval{
            .step = step, .chunk = flight.range.number, .bytes = stop - offset};
        state.fail(unlocked(lock, interval.chunk, [&] {
          const Annotation annotation(dispatcher_->annotator(), step, state.report.name,
                                      interval.chunk);
          interval.begin_seconds = now();
          copy(offset, interval.bytes);
          interval.end_seconds = now();
        }));
        if (state.timed && !state.failure) state.timeline.add_here(interval);
      }
      if (--piece.parts_left == 0 && step == Report::Step::drain) piece.release_slot();
      state.uneventful = piece.parts_left > 0 && !state.failure;
      --flight.tasks;
    });
  }
}

}  // namespace planeflow::detail
