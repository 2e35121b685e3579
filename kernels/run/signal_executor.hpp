#pragma once

// Takes spans through the steps on the signal, on either back end.

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "plan/span.hpp"
#include "run/statistics.hpp"

namespace planeflow::detail {

/// What differs between the back ends. On a GPU, only `moments` waits for the stream.
class SignalExecutor {
 public:
  virtual ~SignalExecutor() = default;

  [[nodiscard]] virtual Backend backend() const = 0;
  /// Of each load's measured samples.
  virtual std::vector<Moments> moments(DType stored, std::span<const LoadWork> loads) = 0;
  /// `known` is empty, or has the moments for each load.
  virtual void load(DType stored, std::span<const LoadWork> loads, const Rounding& rounding,
                    std::span<const Moments> known) = 0;
  virtual void apply(const SignalStep& step, std::span<const StepWork> tiles) = 0;
};

class HostSignalExecutor final : public SignalExecutor {
 public:
  [[nodiscard]] Backend backend() const override { return Backend::host; }
  std::vector<Moments> moments(DType stored, std::span<const LoadWork> loads) override;
  void load(DType stored, std::span<const LoadWork> loads, const Rounding& rounding,
            std::span<const Moments> known) override;
  void apply(const SignalStep& step, std::span<const StepWork> tiles) override;
};

struct SpanBuffers {
  /// Leaves the rest in `scratch`.
  SpanBuffers(Span<std::byte>& scratch, const SpanFootprint& sizes);

  std::array<float*, 2> buffers;
  std::byte* for_steps;
};

/// A span, and where its rows lie without gaps: first as they are stored, and then as prepared.
struct ReadySpan {
  const SignalSpan* span = nullptr;
  const std::byte* samples = nullptr;
};

/// The spans have one program. Those that write the job's output do so at `out`, one after another.
/// `statistics` may be null if no span has to do with a pass.
void prepare_spans(SignalExecutor& executor, std::span<ReadySpan> spans, DType stored,
                   const SpanBuffers& buffers, JobStatistics* statistics, std::byte* out);

}  // namespace planeflow::detail
