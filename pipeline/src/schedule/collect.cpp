// Finds out which operations have ended. A callback is only a hint that it is worth looking: it
// may come after work that failed, or never. What counts is the event.

#include <algorithm>
#include <ranges>

#include "base/clock.hpp"
#include "schedule/device_backend.hpp"

namespace planeflow::detail {

// On the driver's callback thread, which serves all streams: no copy, no wait, no device call.
void DeviceBackend::on_callback(Lane& lane, std::size_t job_id) {
  const Lock lock = dispatcher_->lock();
  ++lane.rung;
  if (JobState* state = dispatcher_->find(job_id)) post_collect(lane, *state);
}

void DeviceBackend::post_collect(Lane& lane, JobState& state) {
  dispatcher_->post_urgent(state, [this, &lane, &state](Lock& lock) {
    const bool landed = collect(lane, lock);
    state.uneventful = !landed && !state.failure;
  });
}

bool DeviceBackend::collect(Lane& lane, Lock& lock) {
  if (lane.collecting) return false;
  bool landed = false;
  lane.collecting = true;
  while (!lane.markers.empty()) {
    Marker& marker = lane.markers.front();
    Flight& flight = *marker.flight;
    const std::size_t rung = lane.rung;
    Report::Interval interval{
        .step = marker.step, .chunk = flight.range.number, .track = lane.index};
    bool done = false;
    const auto failure = unlocked(lock, interval.chunk, [&] {
      done = marker.end->done();
      if (!done || !marker.begin) return;
      interval.begin_seconds = marker.begin->time();
      interval.end_seconds = marker.end->time();
    });
    if (failure) {
      recover(*flight.job->state, lane, interval.chunk, failure, lock);
    } else if (!done) {
      // A callback that came meanwhile has left its news to this task.
      if (lane.rung != rung) continue;
      break;
    } else if (marker.begin) {
      JobState& state = *flight.job->state;
      interval.bytes =
          marker.piece != nullptr ? marker.piece->bytes : state.plan->payload(flight.range);
      state.timeline.add(interval);
      if (marker.step == Report::Step::download) {
        state.timeline.add({Report::Step::callback_delay, interval.chunk, lane.index,
                            interval.end_seconds, now(), interval.bytes});
      }
    }
    land(marker);
    lane.markers.pop_front();
    landed = true;
  }
  lane.collecting = false;
  return landed;
}

void DeviceBackend::land(Marker& marker) {
  Flight& flight = *marker.flight;
  // All before it in the stream has ended too, uploads without a marker included.
  for (Piece& piece : flight.uploads | std::views::drop(flight.uploads_landed)) {
    if (marker.step == Report::Step::upload && &piece > marker.piece) break;
    piece.release_slot();
    ++flight.uploads_landed;
  }
  if (flight.carries_to &&
      (marker.step != Report::Step::upload || marker.piece == &flight.uploads.back())) {
    flight.job->on_devices[*flight.carries_to].constants_landed = true;
  }
  if (marker.step == Report::Step::download && marker.piece->staged) {
    post_drain(flight, *marker.piece);
  }
  --flight.markers;
  if (flight.off_device()) flight.lane->load -= flight.job->weight;
}

// Waits until the lane's stream touches no memory any more, and then fails whoever is affected.
void DeviceBackend::recover(JobState& state, Lane& lane, std::optional<std::size_t> chunk,
                            const std::exception_ptr& failure, Lock& lock) {
  const auto broken = unlocked(lock, chunk, [&] {
    // An error that comes twice is sticky: the context is broken.
    try {
      lane.stream->synchronize();
    } catch (const EngineError&) {
      try {
        lane.stream->synchronize();
      } catch (const EngineError& error) {
        throw EngineError(Error::Kind::device_lost,
                          std::string("the CUDA context is lost, and with it every job of this "
                                      "process: ") +
                              error.what());
      }
    }
  });
  if (broken) {
    if (!lost_) lost_ = broken;
    state.fail(lost_);
    for (DeviceJob* job : active_) job->state->fail(lost_);
    for (DeviceJob* job : waiting_) job->state->fail(lost_);
  }
  state.fail(failure);
}

}  // namespace planeflow::detail
