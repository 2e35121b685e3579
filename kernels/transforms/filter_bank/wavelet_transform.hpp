#pragma once

#include <cstddef>
#include <string>

#include <planeflow/declaration.hpp>

#include "transforms/filter_bank/paths.hpp"

namespace planeflow::detail {

/// All of a transform whose rows are a bank's filters, but for its axes.
class WaveletTransform : public Transform, public FusingTransform {
 public:
  [[nodiscard]] Shape shape(std::size_t length) const final;

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const final;
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const final;
  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const final;

#if PLANEFLOW_HAS_CUDA
  [[nodiscard]] bool fuses(std::size_t length) const final;
  [[nodiscard]] bool sums_rows(std::size_t length) const final;
  void on_cuda_with(const Epilogue& epilogue, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch) const final;
#endif

  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const final;
  [[nodiscard]] Shape grain(std::size_t length) const final;
  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const final;

  [[nodiscard]] std::optional<TimeGrid> time_grid() const final { return grid_; }
  [[nodiscard]] const FusingTransform* fusing() const final { return this; }

  [[nodiscard]] float largest_sample() const final;
  [[nodiscard]] Meaning meaning() const final;
  [[nodiscard]] Symmetry symmetry() const final {
    return {coefficients_ == Coefficients::power ? 2U : 1U};
  }

 protected:
  /// The edge is that of the banks.
  explicit WaveletTransform(Coefficients coefficients, TimeGrid grid = {})
      : coefficients_(coefficients), grid_(grid) {}

  [[nodiscard]] std::size_t hop() const { return grid_.hop; }

  /// That of a longer signal may have more rows, with longer filters, before the same last ones.
  [[nodiscard]] virtual const FilterBank& bank(std::size_t length) const = 0;
  [[nodiscard]] virtual std::size_t rows(std::size_t length) const = 0;
  /// No coefficient is more than so many times the largest sample.
  [[nodiscard]] virtual double largest_gain() const = 0;

 private:
  Coefficients coefficients_;
  TimeGrid grid_;
  mutable SharedTables<HostFilters> host_filters_;
};

/// The parameter `coefficients` of the struct `T`.
template <class T>
Field<T> coefficients_field() {
  return {"coefficients",
          &T::coefficients,
          "What to keep of each coefficient",
          {.choices = {"magnitude", "power", "real", "complex"}}};
}

}  // namespace planeflow::detail
