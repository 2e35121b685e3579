#include "steps/normalize/normalize.hpp"

#include <fmt/format.h>

#include <planeflow/steps.hpp>

#include "steps/real_plane.hpp"

namespace planeflow {
namespace {

/// They are all in memory at once.
constexpr std::size_t most_normalized_values = std::size_t{1} << 30U;

class NormalizeStep final : public PlaneStep {
 public:
  explicit NormalizeStep(const Normalize& parameters)
      : how_{parameters.over == Normalize::Over::rows, static_cast<double>(parameters.ddof),
             parameters.epsilon} {}

  [[nodiscard]] Traits traits() const override {
    return {.needs_padding = true, .needs_whole_rows = true, .needs_whole_plane = !how_.by_row};
  }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    const std::size_t values = how_.by_row ? in.columns : in.size();
    if (values > most_normalized_values) {
      detail::refuse_parameter(fmt::format(
          "`Normalize` takes a {} of up to 2^30 values, and this has {}; cut the signal with "
          "`Window`",
          how_.by_row ? "row" : "plane", values));
    }
    if (values == 1) {
      detail::refuse_parameter(
          fmt::format("`Normalize` would leave zeros, since a {} has one value",
                      how_.by_row ? "row" : "plane"));
    }
    return detail::real_plane(in, "normalize");
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    return {in, how_.by_row ? out.rows : Interval{0, in.rows}, {0, in.columns}};
  }

  [[nodiscard]] Meaning meaning(const Meaning& /*in*/) const override { return {}; }

  void on_host(const StepWork& work) const override {
    const Interval all = work.out.rows;
    if (!how_.by_row) return normalize(work, work.in.rows, all);
    for (std::size_t row = all.first; row < all.end(); ++row) normalize(work, {row, 1}, {row, 1});
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::normalize_on_cuda(how_, chunk, batch);
  }
#endif

 private:
  void normalize(const StepWork& work, Interval measured, Interval written) const {
    detail::NormalizedRows rows(work.in, measured);
    // Two sets of sums do not wait for each other.
    detail::DistanceSums sums;
    detail::DistanceSums of_odd;
    for (std::size_t row = 0; row < measured.count; ++row) {
      for (std::size_t column = 0; column < rows.own(); column += 2) {
        rows.add_to(sums, row, column);
        if (column + 1 < rows.own()) rows.add_to(of_odd, row, column + 1);
      }
    }
    sums = {sums.count + of_odd.count, sums.distances + of_odd.distances,
            sums.squares + of_odd.squares};
    rows.settle(sums, how_.ddof, how_.epsilon);
    const Interval columns = work.out.columns;
    for (std::size_t row = written.first; row < written.end(); ++row) {
      float* out = &work.out(row, columns.first);
      for (std::size_t i = 0; i < columns.count; ++i)
        out[i] = rows(row - measured.first, columns.first + i);
    }
  }

  detail::Normalization how_;
};

}  // namespace

Declaration Normalize::declaration() {
  return declare<Normalize, NormalizeStep>(
      "normalize", "Give each plane, or each row, a mean of 0 and a standard deviation of 1",
      {{"over",
        &Normalize::over,
        "What shares a mean and a deviation",
        {.choices = {"plane", "rows"}, .required = true, .placeholder = "plane|rows"}},
       {"ddof",
        &Normalize::ddof,
        "The variance divides by the number of values less this, as NumPy's",
        {.least = 0, .most = 1, .placeholder = "0|1", .flag = "normalize-ddof"}},
       {"epsilon",
        &Normalize::epsilon,
        "What is added to the standard deviation",
        {.least = 0, .most = 1e30, .flag = "normalize-epsilon"}}});
}

}  // namespace planeflow
