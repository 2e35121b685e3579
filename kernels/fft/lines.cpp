#include <fmt/format.h>

#include <bit>

#include "common/refuse.hpp"
#include "fft/analytic_signal.hpp"
#include "fft/host_fft.hpp"
#include "fft/line_scratch.hpp"

namespace planeflow {
namespace detail {
namespace {

/// Each row of a plane then gets a cache line's worth at once.
constexpr std::size_t host_lines_at_once = wide_bundle_size;
/// Longer ones would not stay in the first-level cache while they are loaded.
constexpr std::size_t longest_line_side_by_side = 192;

/// Whole cache lines, and no power of two, so that the lines do not displace each other.
constexpr std::size_t host_line_pitch(std::size_t size) {
  return round_up(size + line_padding, 16) + 8;
}

std::size_t host_lines_scratch_bytes(std::size_t size) {
  const std::size_t at_once =
      std::clamp<std::size_t>(most_values_in_lines / size, 1, host_lines_at_once);
  const std::size_t room = std::max(HostFft::room(size), std::min(size, longest_line_side_by_side));
  return carved_bytes<WideBundle>(room) + carved_bytes<Complex>(at_once * host_line_pitch(size));
}

}  // namespace

HostLines::HostLines(const HostChunk& chunk, std::size_t lines, std::size_t size,
                     Span<std::byte> scratch) {
  if (size <= longest_line_side_by_side && !is_quicker_one_by_one(size, lines)) {
    side_by_side_ = &chunk.state<BundleFft>(size, [size] { return BundleFft(size); });
    room_ = carve<WideBundle>(scratch, size);
    at_once_ = index_step_ = host_lines_at_once;
    values_ = carve<Complex>(scratch, at_once_ * size);
    return;
  }
  one_by_one_ =
      chunk.state<std::shared_ptr<const HostFft>>(size, [size] { return HostFft::shared(size); })
          .get();
  room_ = carve<WideBundle>(scratch, HostFft::room(size));
  line_step_ = host_line_pitch(size);
  at_once_ = std::clamp<std::size_t>(
      round_down(scratch.size(), buffer_alignment) / (line_step_ * sizeof(Complex)), 1,
      host_lines_at_once);
  values_ = carve<Complex>(scratch, at_once_ * line_step_);
}

void HostLines::transform(std::size_t line, std::size_t count) const {
  if (one_by_one_ != nullptr) return one_by_one_->forward(&at(line, 0), room_);
  if (line + 1 == count) transform_columns(*side_by_side_, values_, count, room_);
}

}  // namespace detail

std::size_t fft_scratch_bytes(const ScratchRequest& request, std::size_t size, std::size_t lines) {
  if (request.backend == Backend::host) return detail::host_lines_scratch_bytes(size);
  const std::size_t fitting = std::max<std::size_t>(detail::most_values_in_lines / size, 1);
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
