#pragma once

#include <cstddef>
#include <thread>
#include <vector>

#include "report/steps.hpp"

namespace planeflow::detail {

/// The time in which no upload, kernel or download ran, shared among the host steps that did.
struct IdleTime {
  PerStep<double> blamed_on{};
  /// Nothing at all ran: the gaps between launches.
  double unexplained = 0;
  /// Before the first step: planning, registering and allocating.
  double setting_up = 0;
};

/// Adds up a job's intervals as they come, so that its size does not grow with the job.
class Timeline {
 public:
  /// Intervals are given on the scale of `now()`; `origin` is the job's start.
  Timeline(double origin, bool keep_intervals, Report::Step input = Report::Step::fill)
      : origin_(origin), keep_(keep_intervals), input_(input) {}

  void add(Report::Interval interval);
  /// The same, on the track of the calling thread.
  void add_here(Report::Interval interval);

  /// Promises that no later interval begins before `time`.
  void settle_before(double time);

  /// Writes the steps' times, the overlap and the trace into `report`.
  IdleTime finish(Report& report);

  /// The bytes a second of the quickest large upload and download, which the link can do at the
  /// least; or 0.
  [[nodiscard]] const PerStep<double>& best_rate() const { return best_rate_; }

 private:
  struct Edge {
    double time;
    Report::Step step;
    int change;
  };

  void sweep(double until);
  void account(double seconds);

  double origin_;
  bool keep_;
  Report::Step input_;
  std::vector<Report::Interval> kept_;
  std::vector<std::thread::id> threads_;

  std::vector<Edge> edges_;
  double swept_ = 0;
  bool has_begun_ = false;
  PerStep<int> active_{};
  PerStep<std::optional<Report::StepTime>> times_{};
  double device_busy_ = 0;
  double device_overlapped_ = 0;
  IdleTime idle_;
  PerStep<double> best_rate_{};
};

}  // namespace planeflow::detail
