#include "schedule/lane.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <utility>

#include "base/clock.hpp"

namespace planeflow::detail {
namespace {

using Step = Report::Step;

/// A stage that takes longer waits for something, and must not hold up the other lanes.
constexpr double longest_polled_stage_seconds = 200e-6;

}  // namespace

Lane::Lane(Dispatcher& dispatcher, Staging& staging, Device& device, DeviceBudget& budget,
           const LanePlace& place, std::exception_ptr& lost)
    : dispatcher_(&dispatcher),
      staging_(&staging),
      budget_(&budget),
      lost_(&lost),
      place_(place),
      issuer_(device, budget.memory(), place, dispatcher.annotator()) {}

std::shared_ptr<Event> Lane::last_event_of(const DeviceJob& job) const {
  for (const Operation& operation : std::views::reverse(unfinished_)) {
    if (operation.flight->job == &job) return operation.end;
  }
  return nullptr;
}

void Lane::take(Flight& flight) {
  queue_.push_back(&flight);
  flight.join(*this);
  load_.weight += flight.job->sizes.weight;
  ++load_.chunks;
}

void Lane::leave_queue(Flight& flight) {
  flight.leave_queue();
  if (flight.phase() == Flight::Phase::off_device) see_off(flight);
}

void Lane::see_off(const Flight& flight) {
  DeviceJob& job = *flight.job;
  load_.weight -= job.sizes.weight;
  --load_.chunks;
  JobOnDevice& here = job.on_devices[place_.device];
  if (!here.third) return;
  here.third_pays = here.third->pays_after(flight.time, job.state.plan->payload(flight.range),
                                           job.routing.is_direct);
}

void Lane::drop_failed() noexcept {
  const Flight* busy = issuing_ ? queue_.front() : nullptr;
  std::erase_if(queue_, [&](Flight* flight) {
    if (!flight->state->failure || flight->phase() != Flight::Phase::queued || flight == busy)
      return false;
    leave_queue(*flight);
    return true;
  });
}

void Lane::post_issue() noexcept {
  if (issuing_ || queue_.empty()) return;
  Flight& flight = *queue_.front();
  JobState& state = flight.job->state;
  if (!state.failure && !flight.is_issued() && !flight.next_operation()) return;
  state.guarded([&] {
    dispatcher_->post_urgent(state, [this](Lock& lock) { issue(lock); });
    issuing_ = true;
  });
}

void Lane::issue(Lock& lock) {
  Flight& flight = *queue_.front();
  JobState& state = flight.job->state;
  std::exception_ptr failure;
  while (!state.failure && !failure) {
    const std::optional<Operation> next = flight.next_operation();
    if (!next) break;
    failure = issue_one(*next, lock);
  }

  // What a chunk that stops half way has enqueued may have no event, so it is waited for here.
  const bool stopped = failure || (state.failure && !flight.is_issued());
  if (stopped && flight.phase() == Flight::Phase::issuing)
    recover(state, flight.range.number, failure, lock);
  if (stopped || flight.is_issued()) {
    queue_.pop_front();
    leave_queue(flight);
  }
  budget_->note_lane(place_.on_device, issuer_.arena().capacity());
  issuing_ = false;
}

std::exception_ptr Lane::issue_one(Operation operation, Lock& lock) {
  Flight& flight = *operation.flight;
  DeviceJob& job = *flight.job;
  JobState& state = job.state;
  const Piece* piece = operation.piece;
  const bool is_first = flight.phase() == Flight::Phase::queued;
  const bool is_last = operation.is_last;
  const bool ends_constants = flight.carries_to && operation.is_last_upload;
  // An upload slot that nobody waits for comes back with the chunk's next event.
  const bool frees_slot = piece != nullptr && piece->needs_slot() &&
                          (operation.step == Step::download ||
                           staging_->are_upload_slots_awaited() || !state.has_no_more_chunks());
  const bool ends_stage = piece == nullptr && job.in_order;
  JobOnDevice& here = job.on_devices[place_.device];
  const std::shared_ptr<Event> previous_stage = ends_stage ? here.last_stage : nullptr;
  const bool needs_end = is_last || frees_slot || ends_constants || ends_stage;
  // Any later callback of the lane also collects this one, so only those in a hurry get their own.
  const bool calls_back =
      !state.polled && (is_last || frees_slot || (ends_constants && state.plan->chunks() > 1));
  const std::size_t callbacks = callbacks_;

  // Made beforehand, so that nothing can fail between the event and its place in the list.
  std::list<Operation> entry;
  const bool is_watched = piece == nullptr && state.polled && state.plan->chunks() > 1;
  bool is_slow = false;
  auto failure = unlocked(lock, flight.range.number, [&] {
    if (is_first) issuer_.begin(flight);
    if (piece != nullptr && piece->way == Piece::Way::inspected) return;
    if (previous_stage) issuer_.wait_for(*previous_stage);
    if (needs_end || state.timed) entry.emplace_back();
    const double began = is_watched ? now() : 0;
    issuer_.enqueue(operation, needs_end);
    is_slow = is_watched && now() > began + longest_polled_stage_seconds;
    if (calls_back) ask_for_callback(operation);
  });
  flight.issued(!failure && operation.end);
  if (failure) return failure;
  if (piece == nullptr) ++here.stages_issued;
  if (ends_stage) here.last_stage = operation.end;
  if (is_slow) state.polled = false;
  if (!operation.end) return nullptr;
  entry.front() = std::move(operation);
  unfinished_.splice(unfinished_.end(), entry);
  // Its callback may have come before it was there to be found.
  if (callbacks_ != callbacks) post_collect(state);
  return nullptr;
}

// The callback runs on the driver's thread, which serves all streams: no copy, no wait, no device
// call.
void Lane::ask_for_callback(const Operation& operation) {
  const JobState& state = *operation.flight->state;
  std::string name = dispatcher_->annotator() != nullptr ? state.report.name : std::string();
  issuer_.stream().notify(*operation.end, [this, id = state.id, name = std::move(name),
                                           chunk = operation.flight->range.number] {
    const Annotation range(dispatcher_->annotator(), Step::callback_delay, name, chunk);
    const Lock lock = dispatcher_->lock();
    ++callbacks_;
    if (JobState* job = dispatcher_->find(id)) post_collect(*job);
  });
}

void Lane::post_collect(JobState& state) noexcept {
  state.guarded([&] {
    dispatcher_->post_urgent(state,
                             [this, &state](Lock& lock) { state.skip_advance = !collect(lock); });
  });
}

bool Lane::collect(Lock& lock) {
  if (collecting_) return false;
  bool landed = false;
  collecting_ = true;
  while (!unfinished_.empty()) {
    const Operation& operation = unfinished_.front();
    Flight& flight = *operation.flight;
    JobState& state = flight.job->state;
    const std::size_t callbacks = callbacks_;
    Report::Interval interval{
        .step = operation.step, .chunk = flight.range.number, .track = place_.lane};
    Report::Interval decoding = interval;
    bool done = false;
    const auto failure = unlocked(lock, interval.chunk, [&] {
      done = operation.end->done();
      if (!done || !operation.begin) return;
      interval.begin_seconds = operation.begin->time();
      interval.end_seconds = operation.end->time();
      if (!operation.decoded) return;
      decoding.step = Step::decode;
      decoding.end_seconds = operation.decoded->time();
      decoding.begin_seconds = std::exchange(interval.begin_seconds, decoding.end_seconds);
      decoding.bytes = state.plan->slice(0, flight.range).bytes;
    });
    if (failure) {
      recover(state, interval.chunk, failure, lock);
    } else if (!done) {
      // A callback that came meanwhile has left its news to this task.
      if (callbacks_ != callbacks) continue;
      break;
    } else if (operation.begin) {
      interval.bytes =
          operation.piece != nullptr ? operation.piece->bytes : state.plan->payload(flight.range);
      if (operation.decoded) flight.time.add(decoding);
      flight.time.add(interval);
      state.guarded([&] {
        if (operation.decoded) state.timeline.add(decoding);
        state.timeline.add(interval);
        if (operation.step != Step::download) return;
        state.timeline.add({Step::callback_delay, interval.chunk, place_.lane, interval.end_seconds,
                            now(), interval.bytes});
      });
    }
    land(operation);
    unfinished_.pop_front();
    landed = true;
  }
  collecting_ = false;
  return landed;
}

void Lane::land(const Operation& operation) {
  Flight& flight = *operation.flight;
  if (operation.step == Step::download && operation.piece->way == Piece::Way::staged &&
      !flight.state->failure) {
    staging_->drain(flight, *operation.piece);
  }
  flight.land(operation);
  if (flight.phase() == Flight::Phase::off_device) see_off(flight);
}

void Lane::recover(JobState& state, std::optional<std::size_t> chunk,
                   const std::exception_ptr& failure, Lock& lock) {
  bool is_broken = false;
  const auto further = unlocked(lock, chunk, [&] {
    // An error that comes twice is sticky: the context is broken.
    try {
      issuer_.stream().synchronize();
    } catch (const EngineError&) {
      try {
        issuer_.stream().synchronize();
      } catch (const EngineError& error) {
        is_broken = true;
        throw EngineError(
            Error::Kind::device_lost,
            std::string("the CUDA context is lost, and with it every job of this process: ") +
                error.what());
      }
    }
  });
  if (is_broken && !*lost_) *lost_ = further;
  if (is_broken) state.fail(*lost_);
  state.fail(failure);
}

}  // namespace planeflow::detail
