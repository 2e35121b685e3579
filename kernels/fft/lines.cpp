#include <fmt/format.h>

#include <bit>

#include "common/refuse.hpp"
#include "fft/analytic_signal.hpp"
#include "fft/host_fft.hpp"
#include "fft/line_scratch.hpp"

namespace planeflow {
namespace detail {

void run_host_fft([[maybe_unused]] const HostChunk& chunk, [[maybe_unused]] Complex* in,
                  [[maybe_unused]] Complex* out, [[maybe_unused]] std::size_t size) {
#if PLANEFLOW_HAS_FFTW
  chunk.state<ComplexHostFft>(size, [size] { return ComplexHostFft(size); }).run(in, out);
#else
  refuse_parameter("this planeflow was built without FFTW, and so has no such FFT on the host");
#endif
}

}  // namespace detail

bool has_fft(Backend backend) {
  if (backend == Backend::host) return PLANEFLOW_HAS_FFTW;
  return PLANEFLOW_HAS_CUDA;
}

std::size_t fft_scratch_bytes(const ScratchRequest& request, std::size_t size, std::size_t lines) {
  const std::size_t fitting = std::max<std::size_t>(detail::most_values_in_lines / size, 1);
  if (request.backend == Backend::host) {
    const std::size_t at_once = std::min(fitting, detail::host_fft_lines);
    return carved_bytes<Complex>(size) +
           carved_bytes<Complex>(at_once * detail::host_fft_pitch(size));
  }
  const std::size_t wanted =
      std::bit_ceil(std::min(lines, fitting)) * detail::bytes_per_cuda_line(size);
  // A smaller size may be an awkward one.
  const std::size_t least = size * (sizeof(Complex) + detail::CudaFft::most_work_bytes_per_value);
  return std::max(std::min(wanted, request.allowance / 2), least) + detail::buffer_alignment;
}

void require_analytic_length(std::size_t length) {
  if (length <= 16 * detail::MiB) return;
  detail::refuse_parameter(fmt::format(
      "the signal has {} samples, and this transform takes up to 2^24; `Window` cuts it", length));
}

std::size_t analytic_scratch_bytes(const ScratchRequest& request, bool is_complex,
                                   std::size_t own_bytes) {
  const std::size_t signals = std::min(request.tiles, most_analytic_signals);
  const std::size_t samples = std::max(
      std::min(signals * request.longest, detail::analytic_samples_at_once), request.longest);
  const std::size_t fft = is_complex ? 0 : fft_scratch_bytes(request, request.longest, signals);
  return carved_bytes<Complex>(samples) + std::max(fft, own_bytes);
}

void detail::analytic_signals(const HostChunk& chunk, const Batch<TransformWork>& batch,
                              bool is_complex, Complex* out, Span<std::byte> scratch) {
  detail::make_analytic(chunk, batch, is_complex, out, scratch);
}

}  // namespace planeflow
