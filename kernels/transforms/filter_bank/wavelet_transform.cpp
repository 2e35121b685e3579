#include "transforms/filter_bank/wavelet_transform.hpp"

#include <algorithm>

#include "transforms/filter_bank/decimated.hpp"

namespace planeflow::detail {

Shape WaveletTransform::shape(std::size_t length) const {
  return {rows(length), divide_up(length, hop()), coefficients_ == Coefficients::complex ? 2U : 1U};
}

void WaveletTransform::on_host(const HostChunk& chunk, const TransformWork& work,
                               Span<std::byte> scratch) const {
  if (hop() > 1)
    return decimate_on_host(bank(work.in.length), hop(), coefficients_, chunk, work, scratch);
  filter_on_host(bank(work.in.length), coefficients_, host_filters_, chunk, work, scratch);
}

void WaveletTransform::on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                               Span<std::byte> scratch) const {
#if PLANEFLOW_HAS_CUDA
  if (hop() == 1) return on_cuda_with({}, chunk, batch, scratch);
  for (std::size_t first = 0; first < batch.count();) {
    const Batch<TransformWork> tiles = batch.alike_from(first, batch.count());
    decimate_on_cuda(bank(tiles[0].in.length), hop(), coefficients_, chunk, tiles, scratch);
    first += tiles.count();
  }
#else
  Transform::on_cuda(chunk, batch, scratch);
#endif
}

#if PLANEFLOW_HAS_CUDA
bool WaveletTransform::fuses(std::size_t length) const {
  return hop() == 1 && coefficients_ != Coefficients::complex &&
         FusedGroups(bank(length), length, false).take_all();
}

bool WaveletTransform::sums_rows(std::size_t length) const {
  return meaning().quantity != Meaning::Quantity::other &&
         FusedGroups(bank(length), length, true).take_all();
}

void WaveletTransform::on_cuda_with(const Epilogue& epilogue, const CudaChunk& chunk,
                                    const Batch<TransformWork>& batch,
                                    Span<std::byte> scratch) const {
  filter_on_cuda(bank(longest_signal(batch)), coefficients_, epilogue, chunk, batch, scratch);
}
#endif

std::size_t WaveletTransform::scratch_bytes(const ScratchRequest& request) const {
  if (hop() > 1)
    return DecimatedBlocks(bank(request.longest), request.longest, hop()).scratch_bytes(request);
  if (request.backend == Backend::host) return filter_host_scratch(bank(request.longest), request);
#if PLANEFLOW_HAS_CUDA
  if (request.backend == Backend::cuda) return filter_cuda_scratch(bank(request.longest), request);
#endif
  return 0;
}

Interval WaveletTransform::samples(std::size_t length, const Tile& tile) const {
  const FilterBank& filters = bank(length);
  const std::size_t reach = filters.reach(filters.rows_of(tile));
  return samples_behind(tile.columns.first * hop() - reach,
                        (tile.columns.count - 1) * hop() + 1 + 2 * reach, length,
                        filters.filters().edge);
}

// The hop of every shorter filter's blocks divides that of the longest's.
Shape WaveletTransform::grain(std::size_t length) const {
  const FilterBank& filters = bank(length);
  if (hop() > 1) return {rows(length), DecimatedBlocks(filters, length, hop()).columns};
  return {1, std::min(length, filters.widest_blocking(filters.length_class(length)).hop)};
}

double WaveletTransform::cost(std::size_t /*length*/, const Tile& tile) const {
  const auto rows = static_cast<double>(tile.rows.count);
  const double each = hop() > 1 ? 100 * rows + 200 * static_cast<double>(hop()) : 40 * rows;
  return each * static_cast<double>(tile.columns.count);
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
