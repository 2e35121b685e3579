#include <cuda_fp16.h>

#include <vector>

#include "common/cuda_support.cuh"
#include "common/finish.hpp"

namespace planeflow::detail {
namespace {

using Flag = OverflowFlags::Flag;

__global__ void find_ranges(Items<float> planes, Range* ranges) {
  const Span<float> plane = planes[blockIdx.x];
  Range range;
  for_each_in_line(plane.size(), [&](std::size_t i) { range.include(plane[i]); });
  range = {block_max(range.negated_low), block_max(range.high)};
  if (threadIdx.x > 0) return;
  atomicMax(&ranges[blockIdx.x].negated_low, range.negated_low);
  atomicMax(&ranges[blockIdx.x].high, range.high);
}

/// Each plane has its own range if `ranges` is given, and else all have `shared`.
template <class T>
__global__ void convert(Items<float> planes, T* out, const Range* ranges, float depth,
                        Levels shared, std::size_t first_signal, Flag* overflow) {
  const Span<float> plane = planes[blockIdx.x];
  const Levels levels = ranges != nullptr ? Levels(ranges[blockIdx.x], depth) : shared;
  out += plane.data() - planes.data();
  bool too_large = false;
  for_each_in_line(plane.size(), [&](std::size_t i) {
    const float value = levels.floored(plane[i]);
    too_large = too_large || (sizeof(T) == 2 && fabsf(value) >= float16_overflow);
    if constexpr (sizeof(T) == 1) {
      out[i] = levels.byte(value);
    } else {
      out[i] = static_cast<T>(value);
    }
  });
  if (__syncthreads_or(too_large) != 0 && threadIdx.x == 0)
    *overflow = first_signal + blockIdx.x + 1;
}

dim3 grid_for(const Items<float>& planes) {
  return grid_for_lines(planes.count(), divide_up(largest_plane(planes, 0, planes.count()), 4));
}

Range* enqueue_ranges(const CudaChunk& chunk, const Items<float>& planes) {
  auto* ranges = chunk.scratch<Range>(planes.count());
  check(cudaMemsetAsync(ranges, 0, planes.count() * sizeof(Range), chunk.stream),
        "cudaMemsetAsync");
  find_ranges<<<grid_for(planes), block_threads, 0, chunk.stream>>>(planes, ranges);
  return ranges;
}

/// The lane keeps its flags, so that a repeated job allocates none.
std::shared_ptr<Flag> spare_flag(const CudaChunk& chunk) {
  using Flags = std::vector<std::shared_ptr<Flag>>;
  Flags& flags = chunk.state<Flags>("overflow flags", [] { return Flags(); });
  for (const auto& flag : flags) {
    if (flag.use_count() == 1) return flag;
  }
  Flag* flag = nullptr;
  check(cudaMallocHost(&flag, sizeof(Flag)), "cudaMallocHost");
  return flags.emplace_back(flag, [](Flag* unused) { ignore(cudaFreeHost(unused)); });
}

}  // namespace

Range measure(const CudaChunk& chunk, Items<float> planes) {
  Range* on_device = enqueue_ranges(chunk, planes);
  Range range;
  check(cudaMemcpyAsync(&range, on_device, sizeof range, cudaMemcpyDeviceToHost, chunk.stream),
        "downloading a plane's range");
  check(cudaStreamSynchronize(chunk.stream), "work on the GPU");
  ChunkAccess::services(chunk).give_back(on_device);
  return range;
}

void finish(const CudaChunk& chunk, const Finish& work, OverflowFlags& flags) {
  const Range* ranges =
      work.needs_range() && !work.range ? enqueue_ranges(chunk, work.planes) : nullptr;
  const Levels shared = work.range ? Levels(*work.range, work.depth) : Levels();
  const auto launch = [&](auto* out, Flag* overflow) {
    convert<<<grid_for(work.planes), block_threads, 0, chunk.stream>>>(
        work.planes, out, ranges, work.depth, shared, chunk.first, overflow);
  };
  if (work.element_bytes == sizeof(float)) {
    launch(static_cast<float*>(work.out), nullptr);
  } else if (work.element_bytes == 1) {
    launch(static_cast<std::uint8_t*>(work.out), nullptr);
  } else {
    launch(static_cast<__half*>(work.out),
           flags.of_lane(chunk.lane, [&] { return spare_flag(chunk); }));
  }
}

}  // namespace planeflow::detail
