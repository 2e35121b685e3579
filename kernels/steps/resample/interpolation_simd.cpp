#include <algorithm>

#include "steps/resample/interpolation.hpp"

#define HWY_TARGET_INCLUDE "steps/resample/interpolation_simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

/// Samples that lie a period apart have the same weights. So many are made at a time, which keeps
/// their values in the cache for the next phase.
constexpr std::size_t periods_at_once = 64;
constexpr std::size_t longest_useful_period = 8192;

HWY_INLINE float dot(const float* a, const float* b, std::size_t count) {
  Floats sum = hn::Zero(floats);
  for (std::size_t i = 0; i < count; i += vector_size)
    sum = hn::MulAdd(hn::LoadU(floats, a + i), hn::LoadU(floats, b + i), sum);
  return hn::GetLane(hn::SumOfLanes(floats, sum));
}

void interpolate(const Period period, const ResampledLine line) {
  const float* table = interpolation_table().data();
  const std::size_t end = std::clamp(line.computed, line.columns.first, line.columns.end());
  const std::size_t phases = std::min(period.out, longest_useful_period);
  const std::size_t block = phases == period.out ? phases * periods_at_once : phases;
  const Position step = period.position(1);
  const std::size_t values_per_period = period.in * period.phases();
  for (std::size_t first = line.columns.first; first < end; first += block) {
    const std::size_t stop = std::min(end, first + block);
    Position position = period.position(first);
    for (std::size_t start = first; start < std::min(stop, first + phases); ++start) {
      const float* values = line.values_at(position);
      float weights[interpolation_taps];
      interpolation_weights(table, position.rest, period.out, weights);
      for (std::size_t sample = start, at = 0; sample < stop;
           sample += phases, at += values_per_period) {
        line.result(sample) = position.rest == 0 ? values[at + taps_before]
                                                 : dot(weights, values + at, interpolation_taps);
      }
      period.advance(position, step);
    }
  }
  for (std::size_t sample = end; sample < line.columns.end(); ++sample) line.result(sample) = 0;
}

void correct_start(const ResamplerTables& tables, const ResampledLine& line) {
  const ConvolutionLine& in = line.filtered;
  const std::size_t end = std::min({tables.start.rows, line.columns.end(), line.computed});
  for (std::size_t row = line.columns.first; row < end; ++row) {
    const Interval own = tables.start.weights_of(row);
    const float* weights = tables.start_weights.data() + own.first;
    const std::size_t count = std::min(own.count, in.held.count);
    std::size_t done = in.in_stride == 1 ? count / vector_size * vector_size : 0;
    float sum = dot(weights, in.in, done);
    for (; done < count; ++done) sum += weights[done] * in.in[done * in.in_stride];
    line.result(row) += sum;
  }
}

void interpolate_lines(const ConvolutionForm& form, const ResamplerTables& tables,
                       const StepWork& work) {
  for (std::size_t number = 0; number < ConvolutionForm::lines(work.out); ++number) {
    const ResampledLine line(form, work, number);
    interpolate(form.period, line);
    correct_start(tables, line);
  }
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void interpolate_on_host(const ConvolutionForm& form, const ResamplerTables& tables,
                         const StepWork& work) {
  PLANEFLOW_SIMD(interpolate_lines)(form, tables, work);
}

}  // namespace planeflow::detail
#endif
