#include "steps/filters/convolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include <planeflow/scratch.hpp>

#include "common/edge.hpp"
#include "common/memo.hpp"
#include "fft/double_fft.hpp"
#include "fft/octet_fft.hpp"
#include "steps/filters/blocks_simd.hpp"

namespace planeflow::detail {
namespace {

struct HostResponse {
  HostResponse(const Convolution& convolution, std::size_t size)
      : fft(size), values(size / octet_size) {
    const std::vector<std::complex<double>> exact = convolution.response(size);
    for (std::size_t bin = 0; bin < size; ++bin) {
      const std::complex<float> z(exact[bin] / static_cast<double>(size));
      set_number(values.data(), fft.place(bin), {z.real(), z.imag()});
    }
  }

  [[nodiscard]] std::size_t bytes() const { return 3 * values.size() * sizeof(Octet); }

  BlockFft fft;
  std::vector<Octet> values;
};

/// For each value. It rises faster than the number of passes, since a block leaves the caches.
double cost_of_fft(std::size_t size) {
  const auto passes = static_cast<double>(std::bit_width(size));
  return passes * std::sqrt(passes);
}

}  // namespace

Interval Convolution::samples_for(Interval columns, std::size_t length) const {
  const SignedInterval results = form.results_for(columns);
  return samples_behind(static_cast<std::size_t>(results.first) - form.reach,
                        results.count + 2 * form.reach, length,
                        form.reflects ? Edge::reflect : Edge::zeros);
}

std::size_t Convolution::result_bytes(const Tile& out) const {
  if (!form.resamples) return 0;
  return carved_bytes<float>(ConvolutionForm::lines(out) * form.results_for(out.columns).count *
                             form.phases());
}

std::size_t Convolution::scratch_bytes(Backend backend, const Tile& out) const {
  if (backend == Backend::cuda) return result_bytes(out);
  return result_bytes(out) +
         2 * carved_bytes<Complex>(fft_size(form.results_for(out.columns).count));
}

std::size_t Convolution::fft_size(std::size_t count, std::size_t least) const {
  const std::size_t first = std::bit_ceil(std::max(2 * form.reach + 2, least));
  std::size_t best = first;
  double lowest = INFINITY;
  // Each FFT also has a fixed cost, which rules out the tiny ones.
  for (std::size_t size = first; size <= std::max(16 * first, std::size_t{2048}); size *= 2) {
    const std::size_t ffts = divide_up(count, form.results_per_fft(size));
    const double cost = static_cast<double>(ffts * (size + 64)) * cost_of_fft(size);
    if (cost < lowest) best = size;
    lowest = std::min(lowest, cost);
    if (ffts == 1 || size >= 4 * furthest_filter_reach) break;
  }
  return best;
}

double Convolution::cost() const {
  return 0.4 * form.phases() * cost_of_fft(std::max<std::size_t>(8 * form.reach, 1024));
}

std::vector<std::complex<double>> response_of_taps(const std::vector<std::complex<double>>& taps,
                                                   std::size_t lead, std::size_t size) {
  std::vector<std::complex<double>> values(size);
  for (std::size_t i = 0; i < taps.size(); ++i) values[(i + size - lead) % size] = taps[i];
  fft_in_double(values);
  return values;
}

void convolve_on_host(const Convolution& convolution, const StepWork& work) {
  static Memo<HostResponse> responses;
  const ConvolutionForm& form = convolution.form;
  const std::size_t count = form.results_for(work.out.columns).count;
  const std::size_t size = convolution.fft_size(count);
  const auto response = responses.get(fmt::format("{} {}", size, convolution.key),
                                      [&] { return HostResponse(convolution, size); });
  Span<std::byte> scratch = work.scratch;
  carve<std::byte>(scratch, convolution.result_bytes(work.out));
  auto* values = carve<Octet>(scratch, size / octet_size);
  auto* spectrum = carve<Octet>(scratch, size / octet_size);
  for (std::size_t number = 0; number < ConvolutionForm::lines(work.out); ++number) {
    const ConvolutionLine line = form.line(work, number);
    for (std::size_t fft = 0; fft * form.results_per_fft(size) < count; ++fft) {
      const BlockPair blocks{ConvolutionBlock(line, form, size, fft, 0),
                             ConvolutionBlock(line, form, size, fft, 1)};
      load_blocks(blocks, values, size);
      response->fft.forward(values, spectrum);
      response->fft.inverse(spectrum, response->values.data(), values);
      store_blocks(blocks, values, form.reach);
    }
  }
}

}  // namespace planeflow::detail
