#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <planeflow/lengths.hpp>

#include "chain/route.hpp"

namespace planeflow::detail {

/// Looks at a job's samples on the host, from many threads at once.
class SampleCheck {
 public:
  SampleCheck(const Router& router, Lengths signals);

  /// Throws a `SignalError` for a sample that is not finite, or is too large.
  void inspect(std::size_t signal, std::size_t first, std::span<const std::byte> bytes);
  /// About all that it has seen.
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  template <class Sample>
  [[noreturn]] void refuse(std::size_t signal, std::size_t first, Span<const Sample> samples) const;
  void note_offset(std::size_t signal, std::size_t count, double least, double greatest);

  const Router* router_;
  Lengths signals_;
  float limit_;
  std::atomic<double> peak_ = 0;
  /// The first signal that float32 cannot tell from its offset.
  std::atomic<std::size_t> drowned_ = SIZE_MAX;
};

}  // namespace planeflow::detail
