#include <bit>

#include "common/cuda_check.hpp"
#include "fft/analytic_signal.hpp"
#include "fft/line_scratch.hpp"

namespace planeflow {

std::optional<detail::SharedFftBlocks> detail::shared_fft_blocks(const CudaChunk& chunk,
                                                                 std::size_t size) {
  if (!SharedFft::takes(size)) return {};
  int bytes = 0;
  check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, chunk.device),
             "asking for the size of shared memory");
  const std::size_t lines = bytes / (SharedFft::room(size) * sizeof(Complex));
  // Lines are a plane's columns, and fewer would write each of its rows in slivers.
  if (lines < 4) return {};
  return SharedFftBlocks{static_cast<unsigned>(std::min<std::size_t>(std::bit_floor(lines), 16)),
                         bytes};
}

// A power of two, which no padding can pass.
std::size_t detail::fitting_cuda_lines(std::size_t size, std::size_t room) {
  const std::size_t lines = (room - buffer_alignment) / bytes_per_cuda_line(size);
  return std::bit_floor(std::max<std::size_t>(std::min(lines, most_values_in_lines / size), 1));
}

std::size_t detail::padded_cuda_lines(std::size_t lines) { return CudaFft::padded(lines); }

void detail::run_cuda_ffts(const CudaChunk& chunk, Complex* data, std::size_t size,
                           std::size_t lines, Span<std::byte> work_area) {
  CudaFft(chunk, work_area).forward(data, size, lines);
}

void detail::analytic_signals(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                              bool is_complex, Complex* out, Span<std::byte> scratch) {
  detail::make_analytic(chunk, batch, is_complex, out, scratch);
}

}  // namespace planeflow
