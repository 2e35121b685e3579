#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "chain/job_plan.hpp"
#include "chain/values_simd.hpp"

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

/// Looks at a job's samples on the host, from many threads at once.
class SampleCheck {
 public:
  /// `amplifies` says whether small samples get a gain.
  SampleCheck(const Router& router, const JobPlan& plan, bool amplifies);

  /// Throws a `SignalError` for a sample that is not finite or is too large, and with a signal's
  /// last samples if float32 cannot hold that signal.
  void inspect(std::size_t signal, std::size_t first, std::span<const std::byte> bytes);
  /// By all of the signal that it has seen so far.
  [[nodiscard]] SampleSize size(std::size_t signal) const;
  [[nodiscard]] bool has_seen_only_zeros() const { return only_zeros_; }

 private:
  /// Of a signal whose samples come in several parts.
  struct Seen {
    SampleSpread spread{};
    std::size_t count = 0;
  };

  template <class Sample>
  [[noreturn]] void refuse(std::size_t signal, std::size_t first, Span<const Sample> samples) const;
  void judge_float64(std::size_t signal, SampleSpread spread, std::size_t count);

  const Router* router_;
  const JobPlan* plan_;
  float limit_;
  /// A signal whose peak is below this is small. 0 if that does not matter.
  double small_ = 0;
  /// A peak of float64 below this is lost in rounding.
  double lost_ = 0;
  /// For each signal, `is_not_zero` and `is_large`. Empty if its size does not matter.
  std::vector<std::atomic<std::uint8_t>> sizes_;
  std::atomic<bool> only_zeros_ = true;
  std::mutex mutex_;
  std::map<std::size_t, Seen> seen_;
};

}  // namespace planeflow::detail
