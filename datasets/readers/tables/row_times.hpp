#pragma once

// The times of a log's rows, and the unbroken runs that they show.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include <vector>

namespace planeflow::datasets {

/// Rows that follow one another at one rate.
struct RowRun {
  std::size_t first = 0, rows = 0;
  /// The mean step, and the share of it by which the times leave it open.
  double step = 0, tolerance = 0;
};

struct RowRuns {
  /// In the order of `RowTimes::operator[]`.
  std::vector<RowRun> runs{};
  /// Why the rows are not evenly spaced samples, and at which row. Then there are no
  /// runs.
  std::string_view fault{};
  std::size_t row = 0;

  /// Whether one rate would be wrong for some runs.
  [[nodiscard]] bool changes_rate() const {
    const auto first = std::ranges::find_if(runs, [](const RowRun& run) { return run.rows > 1; });
    return std::any_of(first, runs.end(), [&](const RowRun& run) {
      return run.rows > 1 && std::abs(run.step / first->step - 1) > 0.05;
    });
  }
};

/// Takes no memory for each row as long as all steps are equal.
class RowTimes {
 public:
  void add(double time) {
    if (size_ == 0) first_ = time;
    if (const double step = time - last_; size_ > 0) {
      rises_ += step > 0 ? 1 : 0;
      falls_ += step < 0 ? 1 : 0;
      least_ = std::min(least_, step);
      greatest_ = std::max(greatest_, step);
      if (!uneven_.empty() || greatest_ - least_ > 1e-3 * std::abs(step)) {
        while (uneven_.size() < size_) uneven_.push_back(added(uneven_.size()));
        uneven_.push_back(time);
      }
    }
    last_ = time;
    ++size_;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] double last_added() const { return last_; }
  /// Whether most steps go backwards. Rows are then counted from the last.
  [[nodiscard]] bool is_reversed() const { return falls_ > rises_; }
  /// The steps against the direction of most.
  [[nodiscard]] std::size_t reversals() const { return std::min(rises_, falls_); }
  [[nodiscard]] bool moves() const { return rises_ + falls_ > 0; }
  [[nodiscard]] double operator[](std::size_t row) const {
    return added(is_reversed() ? size_ - 1 - row : row);
  }

  /// A step over 10 times the median, in either direction, ends a run. So does a change of over
  /// 20% that lasts 100 steps.
  [[nodiscard]] RowRuns runs() const;

 private:
  [[nodiscard]] double added(std::size_t row) const {
    if (row < uneven_.size()) return uneven_[row];
    return row == 0 ? first_ : first_ + (last_ - first_) * double(row) / double(size_ - 1);
  }

  std::size_t size_ = 0, rises_ = 0, falls_ = 0;
  double first_ = 0, last_ = 0, least_ = HUGE_VAL, greatest_ = -HUGE_VAL;
  std::vector<double> uneven_;
};

struct LogClock {
  RowTimes times{};
  /// The seconds in 1 of `times`, if they are known, and the time at which `seconds` is 0.
  std::optional<double> unit{};
  double zero = 0;

  [[nodiscard]] double seconds(std::size_t i) const { return unit ? (times[i] - zero) * *unit : 0; }
  /// The one with the fewest digits that fits the run.
  [[nodiscard]] std::optional<double> rate(const RowRun& run) const;
};

}  // namespace planeflow::datasets
