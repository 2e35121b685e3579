// A short filter takes one kernel, whose FFTs stay in a block. A long one goes through cuFFT.

#include <bit>
#include <string>

#include "fft/block_fft.cuh"
#include "fft/cuda_fft.hpp"
#include "steps/filters/convolution.hpp"

namespace planeflow::detail {
namespace {

/// Beyond this, so little of a block is left for results that larger FFTs are quicker.
constexpr std::size_t furthest_fused_reach = 1600;
/// In complex values. Enough to fill a GPU with each launch, and few enough to stay in its cache.
constexpr std::size_t long_fft_values = 2 * MiB;

/// Numbers the FFTs of a batch as if all its tiles had as many as the largest.
struct FftGrid {
  FftGrid(const ConvolutionForm& own, const Batch<StepWork>& tiles, std::size_t points)
      : form(own), batch(tiles), size(points) {
    lines =
        largest_in(batch, [](const StepWork& work) { return ConvolutionForm::lines(work.out); });
    ffts = divide_up(most_results(form, batch), form.results_per_fft(size));
  }

  static std::size_t most_results(const ConvolutionForm& form, const Batch<StepWork>& batch) {
    return largest_in(
        batch, [&](const StepWork& work) { return form.results_for(work.out.columns).count; });
  }

  [[nodiscard]] std::size_t count() const { return batch.count() * lines * ffts; }

  /// Calls `use(real, imaginary)` with the blocks of an FFT, unless it has no results.
  template <class Use>
  __device__ __forceinline__ void with_blocks(std::size_t number, const Use& use) const {
    const std::size_t line = number / ffts;
    const StepWork work = batch[line / lines];
    if (line % lines >= ConvolutionForm::lines(work.out)) return;
    const ConvolutionLine own = form.line(work, line % lines);
    const ConvolutionBlock real(own, form, size, number % ffts, 0);
    if (real.count() > 0) use(real, ConvolutionBlock(own, form, size, number % ffts, 1));
  }

  ConvolutionForm form;
  Batch<StepWork> batch;
  std::size_t size;
  std::size_t lines = 0;
  std::size_t ffts = 0;
};

/// What the threads of a block need of a `ConvolutionBlock` in the usual case.
struct PlainBlock {
  const float* samples;
  unsigned first;
  unsigned count;
  unsigned loaded;
  float pivot;

  float* out;
  unsigned results;
  unsigned stride;
  float added;
  float slope;

  __device__ static PlainBlock of(const ConvolutionBlock& block) {
    const Interval plain = block.plain();
    return {block.address(0),
            static_cast<unsigned>(plain.first),
            static_cast<unsigned>(plain.count),
            static_cast<unsigned>(block.loaded()),
            block.pivot(),
            block.out(),
            static_cast<unsigned>(block.count()),
            static_cast<unsigned>(block.out_stride()),
            block.added(),
            block.added_slope()};
  }

  [[nodiscard]] __device__ bool is_all() const { return first == 0 && count == loaded; }
};

/// Puts the values of a block at the signal's ends into shared memory, every second float.
__device__ __noinline__ void load_ends(const FftGrid& grid, std::size_t number, float* values) {
  grid.with_blocks(number, [&](const ConvolutionBlock& real, const ConvolutionBlock& imaginary) {
    for (unsigned i = threadIdx.x; i < fused_points; i += block_threads) {
      const unsigned at = 2 * i;
      values[at] = real.load(i);
      values[at + 1] = imaginary.load(i);
    }
  });
}

__device__ __noinline__ void describe_blocks(const FftGrid& grid, std::size_t number,
                                             PlainBlock* halves) {
  halves[0].results = 0;
  grid.with_blocks(number, [&](const ConvolutionBlock& real, const ConvolutionBlock& imaginary) {
    halves[0] = PlainBlock::of(real);
    halves[1] = PlainBlock::of(imaginary);
  });
}

__global__ void __launch_bounds__(block_threads, 3)
    convolve_in_block(const __grid_constant__ FftGrid grid, std::size_t first,
                      const Complex* __restrict__ response,
                      const BlockTwiddles* __restrict__ twiddles) {
  __shared__ alignas(16) Complex exchange[exchange_size];
  __shared__ PlainBlock halves[2];
  if (threadIdx.x == 0) describe_blocks(grid, first + blockIdx.x, halves);
  __syncthreads();
  if (halves[0].results == 0) return;

  // The FFT's exponent is positive. With the parts swapped before and after, it is negative.
  ThreadPoints v;
  if (halves[0].is_all() && halves[1].is_all()) {
    const PlainBlock real = halves[0];
    const PlainBlock imaginary = halves[1];
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      const unsigned i = threadIdx.x + j * block_threads;
      v[j].im = i < real.loaded ? __ldg(real.samples + i) - real.pivot : 0.0F;
      v[j].re = i < imaginary.loaded ? __ldg(imaginary.samples + i) - imaginary.pivot : 0.0F;
    }
  } else {
    load_ends(grid, first + blockIdx.x, reinterpret_cast<float*>(exchange));
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      const Complex z = exchange[threadIdx.x + j * block_threads];
      v[j] = {z.im, z.re};
    }
  }
  block_fft(v, exchange, *twiddles);
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    const float2 z =
        __ldg(reinterpret_cast<const float2*>(response) + (threadIdx.x + j * block_threads));
    v[j] = times(Complex{v[j].im, v[j].re}, {z.x, z.y});
  }
  block_fft(v, exchange, *twiddles);

  const auto reach = static_cast<unsigned>(grid.form.reach);
#pragma unroll
  for (unsigned half = 0; half < 2; ++half) {
    const PlainBlock own = halves[half];
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      const unsigned i = threadIdx.x + j * block_threads - reach;
      const float value = half == 0 ? v[j].re : v[j].im;
      const unsigned at = i * own.stride;
      if (i < own.results) own.out[at] = value + fmaf(static_cast<float>(i), own.slope, own.added);
    }
  }
}

/// These three have a line of the grid for each FFT from `first` on.
__global__ void load_long_blocks(const __grid_constant__ FftGrid grid, std::size_t first,
                                 Complex* values) {
  Complex* own = values + blockIdx.x * grid.size;
  grid.with_blocks(first + blockIdx.x, [&](const auto& real, const auto& imaginary) {
    for_each_in_line(grid.size, [&](std::size_t i) { own[i] = {real.load(i), imaginary.load(i)}; });
  });
}

__global__ void multiply_long_blocks(Complex* values, const Complex* __restrict__ response,
                                     std::size_t size) {
  Complex* own = values + blockIdx.x * size;
  for_each_in_line(size, [&](std::size_t i) { own[i] = times(own[i], response[i]); });
}

__global__ void store_long_blocks(const __grid_constant__ FftGrid grid, std::size_t first,
                                  const Complex* values) {
  const Complex* own = values + blockIdx.x * grid.size;
  grid.with_blocks(first + blockIdx.x, [&](const auto& real, const auto& imaginary) {
    for_each_in_line(real.count(), [&](std::size_t i) {
      const Complex z = own[grid.form.reach + i];
      real.store(grid.form.reach + i, z.re);
      imaginary.store(grid.form.reach + i, z.im);
    });
  });
}

struct DeviceResponse {
  DeviceArray<Complex> values;
};

const Complex* device_response(const Convolution& convolution, const CudaChunk& chunk,
                               std::size_t size) {
  const auto make = [&] {
    std::vector<Complex> values;
    for (const std::complex<double> exact : convolution.response(size)) {
      values.push_back({static_cast<float>(exact.real() / static_cast<double>(size)),
                        static_cast<float>(exact.imag() / static_cast<double>(size))});
    }
    return DeviceResponse{{values, chunk.stream}};
  };
  return chunk.state<DeviceResponse>(std::to_string(size) + ' ' + convolution.key, make)
      .values.data();
}

void convolve_fused(const Convolution& convolution, const CudaChunk& chunk,
                    const Batch<StepWork>& batch) {
  const auto& twiddles = chunk.state<DeviceArray<BlockTwiddles>>("convolution", [&] {
    const BlockTwiddles own;
    return DeviceArray<BlockTwiddles>(std::span(&own, 1), chunk.stream);
  });
  const Complex* response = device_response(convolution, chunk, fused_points);
  const FftGrid grid(convolution.form, batch, fused_points);
  constexpr std::size_t most_blocks = std::size_t{1} << 30U;
  for (std::size_t first = 0; first < grid.count(); first += most_blocks) {
    const auto blocks = static_cast<unsigned>(std::min(grid.count() - first, most_blocks));
    convolve_in_block<<<blocks, block_threads, 0, chunk.stream>>>(grid, first, response,
                                                                  twiddles.data());
  }
}

void convolve_long(const Convolution& convolution, const CudaChunk& chunk,
                   const Batch<StepWork>& batch) {
  const std::size_t size = convolution.fft_size(FftGrid::most_results(convolution.form, batch),
                                                2 * std::size_t{fused_points});
  const std::size_t room = std::max(size, long_fft_values);
  // The second half is cuFFT's work area. Without a lane, other streams share the state.
  const auto make = [&] { return DeviceArray<Complex>(2 * room); };
  Complex* values =
      chunk.lanes == 0
          ? chunk.scratch<Complex>(2 * room)
          : chunk.state<DeviceArray<Complex>>("long convolution " + std::to_string(room), make)
                .data();
  CudaFft fft(chunk, {reinterpret_cast<std::byte*>(values + room), room * sizeof(Complex)});
  const Complex* response = device_response(convolution, chunk, size);
  const FftGrid grid(convolution.form, batch, size);
  for (std::size_t first = 0; first < grid.count(); first += room / size) {
    const std::size_t count = std::min(grid.count() - first, room / size);
    const dim3 lines = grid_for_lines(count, size / 4);
    load_long_blocks<<<lines, block_threads, 0, chunk.stream>>>(grid, first, values);
    fft.forward(values, size, count);
    multiply_long_blocks<<<lines, block_threads, 0, chunk.stream>>>(values, response, size);
    fft.inverse(values, size, count);
    store_long_blocks<<<lines, block_threads, 0, chunk.stream>>>(grid, first, values);
  }
}

}  // namespace

void convolve_on_cuda(const Convolution& convolution, const CudaChunk& chunk,
                      const Batch<StepWork>& batch) {
  (convolution.form.reach <= furthest_fused_reach ? convolve_fused : convolve_long)(convolution,
                                                                                    chunk, batch);
}

}  // namespace planeflow::detail
