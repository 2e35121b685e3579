#include "common/cuda_fft.hpp"
#include "lines/analytic_signal.hpp"

namespace planeflow {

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
