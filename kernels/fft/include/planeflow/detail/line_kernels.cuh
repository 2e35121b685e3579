#pragma once

// The CUDA side of lines.hpp.

#include <algorithm>
#include <cstddef>
#include <optional>

#include <planeflow/chunk.hpp>
#include <planeflow/detail/shared_fft.cuh>
#include <planeflow/scratch.hpp>

namespace planeflow::detail {

constexpr std::size_t line_block = 256;
constexpr unsigned shared_fft_threads = 512;

struct SharedFftBlocks {
  unsigned lines;
  /// All the shared memory that the GPU gives a block.
  int most_bytes;
};

/// Empty if cuFFT has to take lines of this size.
std::optional<SharedFftBlocks> shared_fft_blocks(const CudaChunk& chunk, std::size_t size);

/// How many lines the scratch takes at a time, and how many cuFFT needs for so many.
std::size_t fitting_cuda_lines(std::size_t size, std::size_t room);
std::size_t padded_cuda_lines(std::size_t lines);
void run_cuda_ffts(const CudaChunk& chunk, Complex* data, std::size_t size, std::size_t lines,
                   Span<std::byte> work_area);

inline unsigned blocks_for(std::size_t count, std::size_t each, std::size_t most) {
  return static_cast<unsigned>(std::min(divide_up(count, each), most));
}

template <class Visit>
__global__ void visit_indices(std::size_t lines, std::size_t count, Visit visit) {
  for (std::size_t line = blockIdx.y; line < lines; line += gridDim.y) {
    for (std::size_t index = blockIdx.x * line_block + threadIdx.x; index < count;
         index += gridDim.x * line_block) {
      visit(line, index);
    }
  }
}

/// A line for each `blockIdx.x`. The spare ones get zeros.
template <class LineOf>
__global__ void load_lines(Interval lines, std::size_t size, LineOf line_of, Complex* data) {
  Complex* out = data + blockIdx.x * size;
  const bool is_spare = blockIdx.x >= lines.count;
  const auto line = line_of(lines.first + (is_spare ? 0 : blockIdx.x));
  for (std::size_t i = blockIdx.y * line_block + threadIdx.x; i < size;
       i += gridDim.y * line_block) {
    out[i] = is_spare ? Complex{} : line.load(i);
  }
}

/// Neighbouring threads have neighbouring lines, since those are a plane's columns.
template <class LineOf>
__global__ void store_lines(Interval lines, std::size_t size, LineOf line_of, const Complex* data) {
  const std::size_t own = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (own >= lines.count) return;
  const auto line = line_of(lines.first + own);
  for (std::size_t bin = std::size_t{blockIdx.y} * blockDim.y + threadIdx.y; bin < size;
       bin += std::size_t{gridDim.y} * blockDim.y) {
    line.store(bin, data[own * size + bin]);
  }
}

template <class LineOf>
void fft_through_scratch(const CudaChunk& chunk, std::size_t lines, std::size_t size,
                         Span<std::byte> scratch, const LineOf& line_of) {
  constexpr std::size_t each_thread = 8;
  const std::size_t at_once = fitting_cuda_lines(size, scratch.size());
  auto* data = carve<Complex>(scratch, at_once * size);
  for (std::size_t first = 0; first < lines && !chunk.cancelled(); first += at_once) {
    const Interval some{first, std::min(at_once, lines - first)};
    const dim3 loads(static_cast<unsigned>(padded_cuda_lines(some.count)),
                     blocks_for(size, each_thread * line_block, 65535));
    load_lines<<<loads, line_block, 0, chunk.stream>>>(some, size, line_of, data);
    run_cuda_ffts(chunk, data, size, some.count, scratch);
    const unsigned across = some.count >= 16 ? 32 : 1;
    const dim3 block(across, static_cast<unsigned>(line_block) / across);
    const dim3 stores(blocks_for(some.count, across, some.count),
                      blocks_for(size, each_thread * block.y, 65535));
    store_lines<<<stores, block, 0, chunk.stream>>>(some, size, line_of, data);
  }
}

/// A line for each `threadIdx.x`.
template <class LineOf>
__global__ void __launch_bounds__(shared_fft_threads, 1)
    shared_ffts(std::size_t lines, unsigned size, LineOf line_of) {
  extern __shared__ Complex shared_fft_values[];
  const SharedFft fft(size, blockDim.x, shared_fft_values + threadIdx.x);
  const std::size_t own = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const auto line = line_of(own < lines ? own : 0);
  const unsigned shares = own < lines ? fft.shares() : 0;
  for (unsigned i = threadIdx.y; i < shares; i += blockDim.y) fft.first_pass(i, line);
  __syncthreads();
  for (unsigned i = threadIdx.y; i < shares; i += blockDim.y) fft.middle_pass(i);
  __syncthreads();
  for (unsigned i = threadIdx.y; i < shares; i += blockDim.y) fft.last_pass(i, line);
}

template <class LineOf>
void fft_in_shared_memory(const CudaChunk& chunk, SharedFftBlocks blocks, std::size_t lines,
                          std::size_t size, const LineOf& line_of) {
  // Always the most, since another thread may be about to launch a larger size.
  cudaFuncSetAttribute(shared_ffts<LineOf>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       blocks.most_bytes);
  const auto points = static_cast<unsigned>(size);
  const dim3 block(blocks.lines, std::min(shared_fft_threads / blocks.lines, points / 16));
  const std::size_t bytes = blocks.lines * SharedFft::room(size) * sizeof(Complex);
  shared_ffts<<<blocks_for(lines, blocks.lines, lines), block, bytes, chunk.stream>>>(lines, points,
                                                                                      line_of);
}

}  // namespace planeflow::detail
