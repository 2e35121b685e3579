#pragma once

// The steps that make each column of one or two others, for both back ends. Each struct gives the
// value at a position, which is counted in the whole result.

#include <cstddef>

#include <planeflow/step.hpp>

namespace planeflow::detail {

struct Emphasized {
  /// The two terms may cancel, so the difference is in double.
  double coefficient = 0;

  PLANEFLOW_HOST_DEVICE float operator()(const TileView<const float>& in, std::size_t row,
                                         std::size_t column, std::size_t channel) const {
    const float own = in(row, column, channel);
    if (column == 0) return own;
    return static_cast<float>(own - coefficient * in(row, column - 1, channel));
  }
};

/// As many whole copies as fit in `length`, and then zeros. A longer signal is only cut.
struct Repeated {
  std::size_t length = 0;

  PLANEFLOW_HOST_DEVICE float operator()(const TileView<const float>& in, std::size_t row,
                                         std::size_t column, std::size_t channel) const {
    const std::size_t period = in.plane.columns;
    if (column < period) return in(row, column, channel);
    const std::size_t within = column % period;
    return column - within + period <= length ? in(row, within, channel) : 0.0F;
  }
};

/// The columns that are not padding, and then zeros.
struct Padded {
  PLANEFLOW_HOST_DEVICE float operator()(const TileView<const float>& in, std::size_t row,
                                         std::size_t column, std::size_t channel) const {
    return column < in.plane.columns - in.padding ? in(row, column, channel) : 0.0F;
  }
};

/// It is compiled for those three.
template <class ValueAt>
void fill_on_cuda(const ValueAt& value_at, const CudaChunk& chunk, const Batch<StepWork>& batch);

/// A `SignalStep` or a `PlaneStep` whose values one of them gives.
template <class Base, class ValueAt>
class FillingStep : public Base {
 public:
  explicit FillingStep(const ValueAt& value_at) : value_at_(value_at) {}

  [[nodiscard]] bool runs_on(Backend /*backend*/) const final { return true; }

  void on_host(const StepWork& work) const override {
    const TileView<const float> in = work.in;
    const TileView<float> out = work.out;
    const ValueAt value_at = value_at_;
    for (std::size_t row = out.rows.first; row < out.rows.end(); ++row) {
      for (std::size_t channel = 0; channel < out.plane.channels; ++channel) {
        for (std::size_t column = out.columns.first; column < out.columns.end(); ++column)
          out(row, column, channel) = value_at(in, row, column, channel);
      }
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const final {
    fill_on_cuda(value_at_, chunk, batch);
  }
#endif

 private:
  ValueAt value_at_;
};

}  // namespace planeflow::detail
