#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "plan/job_plan.hpp"
#include "run/values_simd.hpp"

namespace planeflow::detail {

/// Enough about some samples of float64 to tell whether float32 would lose them beside their
/// offset.
struct SampleSpread {
  static SampleSpread of(Span<const double> samples);
  void merge(const SampleSpread& other);

  [[nodiscard]] double peak() const { return std::max(-bounds.least, bounds.greatest); }
  /// Once this is false, no further samples make it true.
  [[nodiscard]] bool is_narrow() const {
    return is_narrow_beside(bounds.greatest - bounds.least, peak());
  }
  [[nodiscard]] bool is_drowned() const {
    return is_narrow() && loses_digits && !is_flat_beside(bounds.greatest - bounds.least, peak());
  }

  SampleBounds bounds{};
  /// Whether rounding changes a sample. It is found out only for narrow ones.
  bool loses_digits = false;
};

/// Looks at a job's stored samples on the host, from many threads at once.
///
/// It judges subjects. A subject is the samples of one plane, or where steps compute those, a run
/// of one signal's spans.
class SampleCheck {
 public:
  /// The plan has been fitted. `amplifies` says whether small samples get a gain.
  SampleCheck(const JobPlan& plan, bool amplifies);

  /// Takes the elements of one of the job's items from `first` on. Throws a `SignalError` for a
  /// sample that is not finite or is too large, and with a subject's last samples if float32 cannot
  /// hold that subject.
  void inspect(std::size_t item, std::size_t first, std::span<const std::byte> bytes);
  /// By all that it has seen so far. The item is null in a uniform job.
  [[nodiscard]] SampleSize size(std::size_t plane, const JobItem* item) const;
  /// The largest magnitude that a sample may have.
  [[nodiscard]] float limit() const { return limit_; }
  [[nodiscard]] bool has_seen_only_zeros() const { return only_zeros_; }

 private:
  /// Some samples of one subject.
  struct Part {
    std::size_t subject = 0;
    /// Which entry of `sizes_` they count for.
    std::size_t size = 0;
    /// The plane that a failure names.
    std::size_t plane = 0;
    /// The number of the first sample, for a message.
    std::size_t first = 0;
    std::span<const std::byte> bytes{};
    /// Whether an offset goes before the samples are rounded.
    bool is_centered = false;
  };
  struct Seen {
    SampleSpread spread{};
    std::size_t count = 0;
  };

  void inspect_row(const JobItem& item, std::size_t row, Interval samples,
                   std::span<const std::byte> bytes);
  void judge(const Part& part);
  /// The position of the first sample that is beyond the limit, or else the number of samples.
  [[nodiscard]] std::size_t bad_sample(std::span<const std::byte> bytes) const;
  void judge_float64(const Part& part, SampleSpread spread);
  template <class Number>
  [[noreturn]] void refuse(const Part& part, Span<const Number> numbers) const;

  const JobPlan* plan_;
  float limit_;
  /// A signal whose peak is below this is small. 0 if that does not matter.
  double small_ = 0;
  /// A peak of float64 below this is lost in rounding.
  double lost_ = 0;
  /// For each subject, `is_not_zero` and `is_large`. Empty if its size does not matter.
  std::vector<std::atomic<std::uint8_t>> sizes_;
  /// For samples of float64, how many of each subject are read. Empty in a uniform job.
  std::vector<std::size_t> expected_;
  std::atomic<bool> only_zeros_ = true;
  std::mutex mutex_;
  /// The subjects whose samples come in several parts.
  std::map<std::size_t, Seen> seen_;
};

}  // namespace planeflow::detail
