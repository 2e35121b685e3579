#include <algorithm>
#include <cstdint>

#include "common/cuda_check.hpp"
#include "run/padded_rows.hpp"

namespace planeflow {
namespace detail::padding_kernel {

constexpr std::size_t planes_of_a_launch = 128;
constexpr unsigned pad_threads = 128;
/// So many values of a row go to each thread, unless the grid's limit asks for more.
constexpr std::size_t values_of_a_thread = 4;
constexpr std::size_t most_pad_blocks = 65535;

/// A launch parameter, since an upload could not be captured.
struct Planes {
  /// The sum of the widths before each plane, and after the last.
  std::size_t starts[planes_of_a_launch + 1];
  std::int64_t lengths[planes_of_a_launch];
};

template <class Value>
__global__ void pad_rows(const __grid_constant__ Planes planes, const Value* packed, Value* padded,
                         std::size_t rows, std::size_t padded_width, std::int64_t* lengths) {
  const unsigned plane = blockIdx.z;
  const std::size_t width = planes.starts[plane + 1] - planes.starts[plane];
  const std::size_t first = std::size_t{blockIdx.x} * pad_threads + threadIdx.x;
  if (lengths != nullptr && first == 0 && blockIdx.y == 0) lengths[plane] = planes.lengths[plane];
  for (std::size_t row = blockIdx.y; row < rows; row += gridDim.y) {
    const Value* from = packed + planes.starts[plane] * rows + row * width;
    Value* to = padded + (plane * rows + row) * padded_width;
    for (std::size_t i = first; i < padded_width; i += std::size_t{gridDim.x} * pad_threads)
      to[i] = i < width ? from[i] : Value{0};
  }
}

template <class Value>
void launch(const PaddedRows& all, const Padding& padding, cudaStream_t stream) {
  const std::size_t blocks = all.padded_width / (pad_threads * values_of_a_thread) + 1;
  Planes planes{};
  for (std::size_t first = 0; first < all.widths.size(); first += planes_of_a_launch) {
    const std::size_t count = std::min(all.widths.size() - first, planes_of_a_launch);
    planes.starts[0] = planes.starts[planes_of_a_launch];
    for (std::size_t i = 0; i < count; ++i) {
      planes.starts[i + 1] = planes.starts[i] + all.widths[first + i];
      if (!all.lengths.empty())
        planes.lengths[i] = static_cast<std::int64_t>(all.lengths[first + i]);
    }
    const dim3 grid(static_cast<unsigned>(std::min(blocks, most_pad_blocks)),
                    static_cast<unsigned>(std::min(all.rows, most_pad_blocks)),
                    static_cast<unsigned>(count));
    pad_rows<<<grid, pad_threads, 0, stream>>>(
        planes, static_cast<const Value*>(padding.packed),
        static_cast<Value*>(padding.padded) + first * all.rows * all.padded_width, all.rows,
        all.padded_width, all.lengths.empty() ? nullptr : padding.lengths + first);
  }
}

}  // namespace detail::padding_kernel

void pad_planes(const Plan& plan, const Padding& padding, CUstream_st* stream, bool waits) {
  using detail::padding_kernel::launch;
  const detail::PaddedRows all(plan, padding);
  if (padding.value_bytes == 1) launch<std::uint8_t>(all, padding, stream);
  if (padding.value_bytes == 2) launch<std::uint16_t>(all, padding, stream);
  if (padding.value_bytes == 4) launch<std::uint32_t>(all, padding, stream);
  detail::check_cuda(cudaGetLastError(), "padding the planes");
  if (waits) detail::check_cuda(cudaStreamSynchronize(stream), "work on the GPU");
}

}  // namespace planeflow
