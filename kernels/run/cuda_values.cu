#include "run/cuda_values.hpp"

#include <cuda_fp16.h>

#include <cstring>

#include "common/cuda_support.cuh"

namespace planeflow::detail {
namespace {

constexpr unsigned widest_block = 1024;

/// Nearly the 4 KiB that a launch's parameters may have.
struct Parcel {
  std::uint64_t words[480];
};

__global__ void unpack_parcel(const __grid_constant__ Parcel parcel, std::uint64_t* to) {
  to[threadIdx.x] = parcel.words[threadIdx.x];
}

/// A block for each tile. Counted from the first sample, the mean of a constant is exact.
template <class Number, std::size_t parts>
__global__ void __launch_bounds__(widest_block)
    sum_moments(Batch<LoadWork> batch, Moments* moments) {
  const LoadWork work = batch[blockIdx.x];
  const std::size_t count = work.in.window.measured.count;
  Moments found{static_cast<double>(count)};
  for (std::size_t part = 0; part < parts && count > 0; ++part) {
    const Number* numbers = reinterpret_cast<const Number*>(work.in.data) +
                            work.in.window.measured.first * parts + part;
    const double first = sample_value(numbers[0]);
    double sum = 0;
#pragma unroll 4
    for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) {
      sum += sample_value(numbers[i * parts]) - first;
    }
    found.mean[part] = first + block_sum(sum) / found.count;
    double squares = 0;
#pragma unroll 4
    for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) {
      const double distance = sample_value(numbers[i * parts]) - found.mean[part];
      squares += distance * distance;
    }
    found.squares += block_sum(squares);
  }
  if (threadIdx.x == 0) moments[blockIdx.x] = found;
}

template <class Number, std::size_t parts>
__global__ void round_to_floats(Batch<LoadWork> batch, Rounding rounding, const Moments* moments) {
  const LoadWork work = batch[blockIdx.x];
  const SampleLoader<Number, parts> loader(
      work.in, rounding, rounding.needs_moments() ? moments[blockIdx.x] : Moments());
  float* __restrict__ out = work.out.data;
  if (std::is_same_v<Number, double> && rounding.keeps_remainders) {
    for_each_in_line(work.out.count / 2, [&](std::size_t i) { loader.split(i, work.out); });
  } else if (work.in.window.start == 0 && work.in.window.count * parts >= work.out.count) {
    for_each_in_line(work.out.count, [&](std::size_t i) { out[i] = loader.stored(i); });
  } else {
    for_each_in_line(work.out.count, [&](std::size_t i) { out[i] = loader(i); });
  }
}

__global__ void find_too_large(Batch<TransformWork> batch, std::size_t parts, float limit,
                               Notes notes) {
  const Samples in = batch[blockIdx.x].in;
  bool is_bad = false;
  for_each_in_line(in.held.count * parts,
                   [&](std::size_t i) { is_bad |= !(fabsf(in.data[i]) <= limit); });
  if (is_bad) notes.statistics->note(notes.planes[blockIdx.x], Fault::too_large);
}

/// For each thread of a block: whether a signal is too small to be squared, and not all zeros. An
/// ordinary one is known by its first samples.
__device__ bool is_small(const Samples& in, std::size_t parts) {
  const std::size_t count = in.held.count * parts;
  bool has_any = false;
  for (std::size_t first = 0, step = blockDim.x; first < count; first += step, step *= 2) {
    float peak = 0;
    for (std::size_t i = first + threadIdx.x; i < min(first + step, count); i += blockDim.x)
      peak = fmaxf(peak, fabsf(in.data[i]));
    peak = block_max(peak);
    if (peak * peak >= smallest_safe_plane) return false;
    has_any = has_any || peak > 0;
  }
  return has_any;
}

/// A block for each tile.
__global__ void __launch_bounds__(widest_block)
    find_underflow(Batch<TransformWork> batch, std::size_t parts, Notes notes) {
  const TransformWork work = batch[blockIdx.x];
  if (!is_small(work.in, parts)) return;
  float peak = 0;
#pragma unroll 4
  for (std::size_t i = threadIdx.x; i < work.out.size(); i += blockDim.x)
    peak = fmaxf(peak, fabsf(work.out.data[i]));
  peak = block_max(peak);
  if (threadIdx.x == 0 && peak < notes.rule.least)
    notes.statistics->note(notes.planes[blockIdx.x], Fault::underflow);
}

/// A block for each tile.
__global__ void find_vanished(Batch<TransformWork> batch, std::size_t parts,
                              const Extremes* extremes, Notes notes) {
  if (extremes[blockIdx.x].greatest != 0) return;
  if (is_small(batch[blockIdx.x].in, parts) && threadIdx.x == 0)
    notes.statistics->note(notes.planes[blockIdx.x], Fault::underflow);
}

/// A block for each tile.
__global__ void fill_with_nan(Batch<TransformWork> batch, std::size_t parts) {
  const TransformWork work = batch[blockIdx.x];
  bool is_bad = false;
#pragma unroll 8
  for (std::size_t i = threadIdx.x; i < work.in.held.count * parts; i += blockDim.x) {
    is_bad |= !isfinite(work.in.data[i]);
  }
  if (__syncthreads_or(is_bad) == 0) return;
  for (std::size_t i = threadIdx.x; i < work.out.size(); i += blockDim.x) work.out.data[i] = NAN;
}

__global__ void raise_keys(Batch<StepWork> batch, ExtremeKeys* keys) {
  const Span<const float> values = batch[blockIdx.x].in.values();
  ExtremeKeys own;
  for_each_in_line(values.size(), [&](std::size_t i) { own.include(values[i]); });
  const std::uint32_t negated_low = block_max(own.negated_low);
  const std::uint32_t high = block_max(own.high);
  if (threadIdx.x > 0) return;
  atomicMax(&keys[blockIdx.x].negated_low, negated_low);
  atomicMax(&keys[blockIdx.x].high, high);
}

/// One block. The statistics are in host memory, which only this stream writes.
__global__ void read_keys(const ExtremeKeys* keys, std::size_t count, Extremes* extremes,
                          Notes notes) {
  float peak = 0;
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) {
    extremes[i] = keys[i].extremes();
    const float own = peak_of(extremes[i]);
    peak = fmaxf(peak, own);
    if (notes.statistics != nullptr) notes.statistics->note(notes.planes[i], notes.rule.fault(own));
  }
  peak = block_max(peak);
  if (threadIdx.x > 0 || notes.statistics == nullptr) return;
  if (peak > notes.statistics->peaks[notes.level]) notes.statistics->peaks[notes.level] = peak;
}

__global__ void convert_to_halves(Batch<StepWork> batch, const float* first, __half* out) {
  const Span<const float> values = batch[blockIdx.x].in.values();
  out += values.data() - first;
  for_each_in_line(values.size(), [&](std::size_t i) { out[i] = __float2half_rn(values[i]); });
}

__global__ void convert_to_bytes(Batch<StepWork> batch, const float* first, bool fixed,
                                 Extremes span, std::uint8_t* out, Notes notes) {
  const StepWork work = batch[blockIdx.x];
  const ByteScale scale(fixed ? span : *work.extremes);
  out += work.in.data - first;
  bool is_bad = false;
  for_each_in_line(work.in.size(), [&](std::size_t i) {
    const float value = work.in.data[i];
    is_bad |= !isfinite(value);
    out[i] = scale(value);
  });
  if (is_bad && notes.statistics != nullptr)
    notes.statistics->note(notes.planes[blockIdx.x], Fault::not_a_number);
}

/// Each thread takes more values than usual, since it does so little with each.
dim3 grid_for_values(const Batch<StepWork>& batch) {
  const std::size_t largest =
      largest_in(batch, [](const StepWork& work) { return work.in.size(); });
  return grid_for_lines(batch.count(), divide_up(largest, 4));
}

template <class Parts>
void launch_moments(const Batch<LoadWork>& batch, Moments* moments, cudaStream_t stream) {
  const std::size_t longest =
      largest_in(batch, [](const LoadWork& work) { return work.in.window.measured.count; });
  const unsigned threads = longest > std::size_t{16} * widest_block ? widest_block : 128;
  sum_moments<typename Parts::Number, Parts::count>
      <<<static_cast<unsigned>(batch.count()), threads, 0, stream>>>(batch, moments);
}

template <class Parts>
void launch_rounding(const Batch<LoadWork>& batch, const Rounding& rounding, const Moments* moments,
                     cudaStream_t stream) {
  const dim3 grid = grid_for_tiles(batch);
  round_to_floats<typename Parts::Number, Parts::count>
      <<<grid, block_threads, 0, stream>>>(batch, rounding, moments);
}

}  // namespace

void upload_by_launch(std::span<const std::byte> bytes, void* to, cudaStream_t stream) {
  Parcel parcel{};
  for (std::size_t done = 0; done < bytes.size(); done += sizeof parcel) {
    const std::size_t size = std::min(sizeof parcel, bytes.size() - done);
    std::memcpy(parcel.words, bytes.data() + done, size);
    unpack_parcel<<<1, static_cast<unsigned>(size / 8), 0, stream>>>(
        parcel, static_cast<std::uint64_t*>(to) + done / 8);
  }
}

void find_moments(DType dtype, const Batch<LoadWork>& batch, Moments* moments,
                  cudaStream_t stream) {
  with_sample_type(dtype, [&](auto type) {
    launch_moments<SampleParts<decltype(type)>>(batch, moments, stream);
  });
}

void round_samples(DType dtype, const Batch<LoadWork>& batch, const Rounding& rounding,
                   const Moments* moments, cudaStream_t stream) {
  with_sample_type(dtype, [&](auto type) {
    launch_rounding<SampleParts<decltype(type)>>(batch, rounding, moments, stream);
  });
}

void note_vanished(const Batch<TransformWork>& batch, std::size_t parts, const Extremes* extremes,
                   const Notes& notes, cudaStream_t stream) {
  find_vanished<<<static_cast<unsigned>(batch.count()), block_threads, 0, stream>>>(
      batch, parts, extremes, notes);
}

void note_underflow(const Batch<TransformWork>& batch, std::size_t parts, const Notes& notes,
                    cudaStream_t stream) {
  const std::size_t largest =
      largest_in(batch, [](const TransformWork& work) { return work.out.size(); });
  const unsigned threads = largest > std::size_t{256} * widest_block ? widest_block : 128;
  find_underflow<<<static_cast<unsigned>(batch.count()), threads, 0, stream>>>(batch, parts, notes);
}

void note_too_large(const Batch<TransformWork>& batch, std::size_t parts, float limit,
                    const Notes& notes, cudaStream_t stream) {
  const std::size_t longest =
      largest_in(batch, [](const TransformWork& work) { return work.in.held.count; });
  find_too_large<<<grid_for_lines(batch.count(), divide_up(longest * parts, 4)), block_threads, 0,
                   stream>>>(batch, parts, limit, notes);
}

void spread_nan(const Batch<TransformWork>& batch, std::size_t parts, cudaStream_t stream) {
  fill_with_nan<<<static_cast<unsigned>(batch.count()), block_threads, 0, stream>>>(batch, parts);
}

void find_extremes(const Batch<StepWork>& batch, ExtremeKeys* keys, Extremes* extremes,
                   const Notes& notes, cudaStream_t stream) {
  clear_keys(keys, batch.count(), stream);
  raise_keys<<<grid_for_values(batch), block_threads, 0, stream>>>(batch, keys);
  read_extremes(keys, batch.count(), extremes, notes, stream);
}

void clear_keys(ExtremeKeys* keys, std::size_t count, cudaStream_t stream) {
  check_cuda(cudaMemsetAsync(keys, 0, count * sizeof(ExtremeKeys), stream), "cudaMemsetAsync");
}

void read_extremes(const ExtremeKeys* keys, std::size_t count, Extremes* extremes,
                   const Notes& notes, cudaStream_t stream) {
  read_keys<<<1, block_threads, 0, stream>>>(keys, count, extremes, notes);
}

void convert_values(const Batch<StepWork>& batch, DType dtype, std::optional<Extremes> span,
                    std::byte* out, const Notes& notes, cudaStream_t stream) {
  const dim3 grid = grid_for_values(batch);
  const float* first = batch[0].in.data;
  if (dtype == dtype_of<Float16>) {
    convert_to_halves<<<grid, block_threads, 0, stream>>>(batch, first,
                                                          reinterpret_cast<__half*>(out));
  } else {
    convert_to_bytes<<<grid, block_threads, 0, stream>>>(
        batch, first, span.has_value(), span.value_or(Extremes{}),
        reinterpret_cast<std::uint8_t*>(out), notes);
  }
}

}  // namespace planeflow::detail
