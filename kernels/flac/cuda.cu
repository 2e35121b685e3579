// Runs the decoder's passes on a GPU. The host does not know how many frames there are, so grids
// are sized for one in each bucket.

#include <algorithm>

#include "common/cuda_support.cuh"
#include "flac/checksum.hpp"
#include "flac/locate.hpp"
#include "flac/output.hpp"
#include "flac/predictor.hpp"
#include "flac/residuals.hpp"

namespace planeflow::detail {
namespace flac {
namespace {

constexpr unsigned frame_threads = 128;

__device__ std::size_t thread_in_grid() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__global__ void find_all_headers(Tables tables) {
  Task& task = tables.tasks[tables.owner(&Task::first_piece, blockIdx.x)];
  const std::size_t first = (blockIdx.x - task.first_piece) * piece_quads;
  for (unsigned quad = threadIdx.x; quad < piece_quads; quad += block_threads)
    find_headers(tables, task, first + quad);
}

__global__ void link_frames(Tables tables) {
  if (thread_in_grid() < tables.bucket_count) link_frame(tables, thread_in_grid());
}

// The two serial passes have blocks of one warp, which spread over all multiprocessors.
__global__ void __launch_bounds__(warp_threads) read_frames(Tables tables) {
  __shared__ std::uint32_t rings[BitReader::warp_words];
  if (thread_in_grid() < *tables.frame_count)
    read_frame(tables, tables.frames[thread_in_grid()], rings + threadIdx.x);
}

__global__ void __launch_bounds__(warp_threads) restore_frames(Tables tables) {
  if (thread_in_grid() < *tables.frame_count)
    restore_samples(tables, tables.frames[thread_in_grid()], blockIdx.y);
}

// A warp for each frame.
__global__ void check_frames(Tables tables) {
  const std::size_t warps = std::size_t{gridDim.x} * blockDim.x / warp_threads;
  for (std::size_t i = thread_in_grid() / warp_threads; i < *tables.frame_count; i += warps) {
    const Frame& frame = tables.frames[i];
    if (!frame.is_read) continue;
    const std::uint32_t checksum =
        warp_reduce(checksum_share(tables, frame, threadIdx.x % warp_threads),
                    [](std::uint32_t a, std::uint32_t b) { return a ^ b; });
    if (checksum != 0) tables.tasks[frame.task].is_refused = 1;
  }
}

// A block for each frame.
__global__ void __launch_bounds__(frame_threads) write_frames(Tables tables) {
  for (std::size_t i = blockIdx.x; i < *tables.frame_count; i += gridDim.x) {
    const Frame frame = tables.frames[i];
    if (frame.is_read) write_samples(tables, frame, threadIdx.x, frame_threads);
  }
}

void enqueue_passes(const Tables& tables, cudaStream_t stream) {
  constexpr std::size_t most_blocks = 32'768;
  const auto pieces = static_cast<unsigned>(tables.piece_count);
  const auto warps = static_cast<unsigned>(divide_up(tables.bucket_count, warp_threads));
  const auto blocks = static_cast<unsigned>(std::min(tables.bucket_count, most_blocks));
  find_all_headers<<<pieces, block_threads, 0, stream>>>(tables);
  link_frames<<<warps, warp_threads, 0, stream>>>(tables);
  read_frames<<<warps, warp_threads, 0, stream>>>(tables);
  check_frames<<<divide_up(blocks, frame_threads / warp_threads), frame_threads, 0, stream>>>(
      tables);
  restore_frames<<<dim3(warps, tables.most_channels), warp_threads, 0, stream>>>(tables);
  write_frames<<<blocks, frame_threads, 0, stream>>>(tables);
  check_cuda(cudaGetLastError(), "starting the FLAC decoder");
}

}  // namespace
}  // namespace flac

std::vector<std::size_t> decode_flac(const CudaChunk& chunk, std::span<const FlacWork> works,
                                     DType type, Span<std::byte> scratch) {
  flac::Layout layout = flac::lay_out(works, type, scratch);
  const flac::Tables& tables = layout.tables;
  const std::span<flac::Task> tasks(layout.tasks);
  if (tables.piece_count == 0) {
    check_cuda(cudaStreamSynchronize(chunk.stream), "work on the GPU");
    return flac::refused_works(tasks);
  }
  check_cuda(cudaMemcpyAsync(tables.tasks, tasks.data(), tasks.size_bytes(), cudaMemcpyHostToDevice,
                             chunk.stream),
             "uploading the FLAC decoder's table");
  check_cuda(cudaMemsetAsync(tables.buckets, 0, (tables.bucket_count + 1) * sizeof(flac::Counter),
                             chunk.stream),
             "clearing the FLAC decoder's table");
  flac::enqueue_passes(tables, chunk.stream);
  download_now(tables.tasks, tasks, chunk.stream);
  return flac::refused_works(tasks);
}

}  // namespace planeflow::detail
