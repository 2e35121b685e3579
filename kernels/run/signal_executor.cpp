#include "run/signal_executor.hpp"

#include <utility>

#include <planeflow/scratch.hpp>

#include "run/values_simd.hpp"

namespace planeflow::detail {
namespace {

/// The stages of some spans. All loads and steps write the two buffers by turns.
class SpanRun {
 public:
  SpanRun(SignalExecutor& executor, std::span<ReadySpan> spans, DType stored,
          const SpanBuffers& buffers, JobStatistics* statistics, std::byte* out)
      : executor_(&executor),
        spans_(spans),
        stored_(stored),
        buffers_(&buffers),
        statistics_(statistics),
        out_(reinterpret_cast<float*>(out)) {}

  void run(Backend backend) {
    for (std::size_t stage = 0; stage < first().stages.size(); ++stage) {
      load(stage);
      for (std::size_t step = 1; step < first().stages[stage].tiles.size(); ++step)
        apply(backend, stage, step);
    }
  }

 private:
  [[nodiscard]] const SignalSpan& first() const { return *spans_[0].span; }

  /// For tile `index` of a stage.
  float* next_buffer(std::size_t stage, std::size_t index) {
    const bool is_last =
        stage + 1 == first().stages.size() && index + 1 == first().stages[stage].tiles.size();
    float* buffer = buffers_->buffers[std::exchange(turn_, turn_ ^ 1U)];
    return is_last && first().writes_output ? out_ : buffer;
  }

  void load(std::size_t stage) {
    const DType floats = parts_of(stored_) > 1 ? dtype_of<std::complex<float>> : dtype_of<float>;
    const DType type = stage == 0 ? stored_ : floats;
    float* to = next_buffer(stage, 0);
    std::vector<LoadWork> loads;
    for (auto& [span, samples] : spans_) {
      const SpanStage& own = span->stages[stage];
      const Interval held =
          stage == 0 ? span->stored : span->stages[stage - 1].tiles.back().columns;
      const std::size_t skipped = own.read.window.count > 0 ? own.read.first - held.first : 0;
      samples += skipped * type.bytes;
      if (stage == 0 && span->skips_first_load(stored_)) continue;
      const std::size_t width = own.tiles.empty() ? 0 : own.tiles[0].width();
      const std::byte* from = std::exchange(samples, reinterpret_cast<const std::byte*>(to));
      for (std::size_t row = 0; row < span->channels.count; ++row, to += width)
        loads.push_back({{from + row * held.count * type.bytes, own.read.window}, {to, width}});
    }
    if (loads.empty()) return;
    // A span that has to do with a pass is alone.
    const SpanStage& own = first().stages[stage];
    std::vector<Moments> moments;
    if (own.moments && own.tiles.empty()) {
      for (std::size_t key = *own.moments; const Moments& part : executor_->moments(type, loads))
        statistics_->add(key++, part);
      return;
    }
    for (std::size_t row = 0; own.moments && row < loads.size(); ++row)
      moments.push_back(statistics_->moments(*own.moments + row));
    executor_->load(type, loads, first().rounding(stage, stored_), moments);
  }

  void apply(Backend backend, std::size_t stage, std::size_t index) {
    const SignalStep& step = *first().program->segments[stage].steps[index - 1];
    float* to = next_buffer(stage, index);
    std::byte* scratch = buffers_->for_steps;
    std::vector<StepWork> works;
    for (auto& [span, samples] : spans_) {
      const Tile& in = span->stages[stage].tiles[index - 1];
      const Tile& out = span->stages[stage].tiles[index];
      if (out.size() == 0) continue;
      const std::size_t bytes = carved_bytes<std::byte>(step.scratch_bytes(backend, in, out));
      works.push_back(
          {{in, reinterpret_cast<const float*>(samples)}, {out, to}, nullptr, {scratch, bytes}});
      samples = reinterpret_cast<const std::byte*>(to);
      to += out.size();
      scratch += bytes;
    }
    if (!works.empty()) executor_->apply(step, works);
  }

  SignalExecutor* executor_;
  std::span<ReadySpan> spans_;
  DType stored_;
  const SpanBuffers* buffers_;
  JobStatistics* statistics_;
  float* out_;
  std::size_t turn_ = 0;
};

}  // namespace

std::vector<Moments> HostSignalExecutor::moments(DType stored, std::span<const LoadWork> loads) {
  std::vector<Moments> all;
  for (const LoadWork& work : loads) all.push_back(moments_of(stored, work.in));
  return all;
}

void HostSignalExecutor::load(DType stored, std::span<const LoadWork> loads,
                              const Rounding& rounding, std::span<const Moments> known) {
  for (std::size_t i = 0; i < loads.size(); ++i) {
    Moments moments;
    if (rounding.needs_moments())
      moments = known.empty() ? moments_of(stored, loads[i].in) : known[i];
    round_samples(stored, loads[i], rounding, moments);
  }
}

void HostSignalExecutor::apply(const SignalStep& step, std::span<const StepWork> tiles) {
  for (const StepWork& work : tiles) step.on_host(work);
}

SpanBuffers::SpanBuffers(Span<std::byte>& scratch, const SpanFootprint& sizes)
    : buffers{carve<float>(scratch, sizes.buffers[0]), carve<float>(scratch, sizes.buffers[1])},
      for_steps(carve<std::byte>(scratch, sizes.step_bytes)) {}

void prepare_spans(SignalExecutor& executor, std::span<ReadySpan> spans, DType stored,
                   const SpanBuffers& buffers, JobStatistics* statistics, std::byte* out) {
  SpanRun(executor, spans, stored, buffers, statistics, out).run(executor.backend());
}

}  // namespace planeflow::detail
