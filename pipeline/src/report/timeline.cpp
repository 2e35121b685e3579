#include "report/timeline.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

using Step = Report::Step;

/// Sweeps happen under the dispatcher's lock, so each is kept short.
constexpr std::size_t edges_per_sweep = 1024;
/// A smaller copy is too short for its events to give its rate.
constexpr std::size_t smallest_rated_copy = 8 * MiB;

}  // namespace

void Timeline::add(Report::Interval interval) {
  const double seconds = interval.end_seconds - interval.begin_seconds;
  if (interval.bytes >= smallest_rated_copy && seconds > 0) {
    double& best = best_rate_[interval.step];
    best = std::max(best, static_cast<double>(interval.bytes) / seconds);
  }
  // A device's clock is matched to the host's only within microseconds.
  interval.begin_seconds = std::max(interval.begin_seconds - origin_, swept_);
  interval.end_seconds = std::max(interval.end_seconds - origin_, interval.begin_seconds);
  auto& time = times_[interval.step];
  if (!time) time.emplace();
  time->total_seconds += interval.end_seconds - interval.begin_seconds;
  time->bytes += interval.bytes;
  edges_.push_back({interval.begin_seconds, interval.step, 1});
  edges_.push_back({interval.end_seconds, interval.step, -1});
  if (keep_) kept_.push_back(interval);
}

void Timeline::add_here(Report::Interval interval) {
  if (keep_) {
    const auto found = std::ranges::find(threads_, std::this_thread::get_id());
    interval.track = static_cast<std::size_t>(found - threads_.begin());
    if (found == threads_.end()) threads_.push_back(std::this_thread::get_id());
  }
  add(interval);
}

void Timeline::settle_before(double time) {
  if (edges_.size() >= edges_per_sweep) sweep(time - origin_);
}

void Timeline::sweep(double until) {
  const auto later = std::ranges::partition(edges_, [until](auto& e) { return e.time < until; });
  std::ranges::sort(edges_.begin(), later.begin(), {}, &Edge::time);
  for (auto edge = edges_.begin(); edge != later.begin(); ++edge) {
    account(edge->time - std::exchange(swept_, edge->time));
    active_[edge->step] += edge->change;
  }
  edges_.erase(edges_.begin(), later.begin());
}

void Timeline::account(double seconds) {
  const auto is_active = [this](Step step) { return active_[step] > 0 ? 1 : 0; };
  for (const StepInfo& each : steps) {
    if (auto& time = times_[each.step]; time && active_[each.step] > 0)
      time->busy_seconds += seconds;
  }
  const int in_stage =
      is_active(Step::kernel) | (input_ == Step::read ? is_active(Step::decode) : 0);
  const int on_device = is_active(Step::upload) + in_stage + is_active(Step::download);
  const int copying = active_[input_] + active_[Step::drain];
  if (on_device > 0) {
    device_busy_ += seconds;
    if (on_device > 1) device_overlapped_ += seconds;
  } else if (copying > 0) {
    for (const Step step : {input_, Step::drain}) {
      idle_.blamed_on[step] += seconds * active_[step] / copying;
    }
  } else if (active_[Step::callback_delay] > 0) {
    idle_.blamed_on[Step::callback_delay] += seconds;
  } else if (has_begun_) {
    idle_.unexplained += seconds;
  } else {
    idle_.setting_up = seconds;
  }
  has_begun_ = true;
}

IdleTime Timeline::finish(Report& report) {
  sweep(std::numeric_limits<double>::infinity());
  for (const StepInfo& each : steps) report.*each.time = times_[each.step];
  if (report.backend == Backend::cuda && device_busy_ > 0) {
    report.overlap = device_overlapped_ / device_busy_;
  }
  std::ranges::sort(kept_, {}, &Report::Interval::begin_seconds);
  report.trace = std::move(kept_);
  return idle_;
}

}  // namespace planeflow::detail
