#include "filter_bank/wavelet_transform.hpp"

#include <algorithm>

namespace planeflow::detail {

Shape WaveletTransform::shape(std::size_t length) const {
  return wavelet_shape(rows(length), length, coefficients_);
}

bool WaveletTransform::runs_on(Backend /*backend*/) const { return true; }

void WaveletTransform::on_host(const HostChunk& chunk, const TransformWork& work,
                               Span<std::byte> scratch) const {
  filter_on_host(bank(work.in.length), coefficients_, host_filters_, chunk, work, scratch);
}

void WaveletTransform::on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                               Span<std::byte> scratch) const {
#if PLANEFLOW_HAS_CUDA
  on_cuda_with({}, chunk, batch, scratch);
#else
  Transform::on_cuda(chunk, batch, scratch);
#endif
}

#if PLANEFLOW_HAS_CUDA
bool WaveletTransform::fuses(std::size_t length) const {
  return coefficients_ != Coefficients::complex && FusedGroups(bank(length), length).take_all();
}

bool WaveletTransform::sums_rows() const { return meaning().quantity != Meaning::Quantity::other; }

void WaveletTransform::on_cuda_with(const Epilogue& epilogue, const CudaChunk& chunk,
                                    const Batch<TransformWork>& batch,
                                    Span<std::byte> scratch) const {
  filter_on_cuda(bank(longest_signal(batch)), coefficients_, epilogue, chunk, batch, scratch);
}
#endif

std::size_t WaveletTransform::scratch_bytes(const ScratchRequest& request) const {
  if (request.backend == Backend::host) return filter_host_scratch(bank(request.longest), request);
#if PLANEFLOW_HAS_CUDA
  if (request.backend == Backend::cuda) return filter_cuda_scratch(bank(request.longest), request);
#endif
  return 0;
}

Interval WaveletTransform::samples(std::size_t length, const Tile& tile) const {
  const FilterBank& filters = bank(length);
  const std::size_t reach = filters.reach(filters.rows_of(tile));
  return samples_behind(tile.columns.first - reach, tile.columns.count + 2 * reach, length,
                        filters.filters().edge);
}

// The hop of every shorter filter's blocks divides that of the longest's.
Shape WaveletTransform::grain(std::size_t length) const {
  const FilterBank& filters = bank(length);
  return {1, std::min(length, filters.widest_blocking(filters.length_class(length)).hop)};
}

double WaveletTransform::cost(std::size_t /*length*/, const Tile& tile) const {
  return 40 * static_cast<double>(tile.rows.count) * static_cast<double>(tile.columns.count);
}

float WaveletTransform::largest_sample() const {
  if (coefficients_ != Coefficients::power) return sample_limit;
  return static_cast<float>(1e19 / std::max(largest_gain(), 1.0));
}

Meaning WaveletTransform::meaning() const {
  if (coefficients_ == Coefficients::magnitude) return {Meaning::Quantity::magnitude};
  return {coefficients_ == Coefficients::power ? Meaning::Quantity::power
                                               : Meaning::Quantity::other};
}

}  // namespace planeflow::detail
