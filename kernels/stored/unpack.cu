#include <cuda_fp16.h>

#include <cstdint>

#include "common/cuda_support.cuh"
#include "stored/unpack.hpp"

namespace planeflow::detail {
namespace {

/// A thread takes so many numbers: of neighbouring rows first, since those share cache lines.
constexpr unsigned unpacked_by_a_thread = 16;

/// Nearly the 4 KiB that a launch's parameters may have.
struct UnpackWorks {
  static constexpr std::size_t most = 32;
  UnpackWork each[most];
};

/// Which part of a work each block takes.
struct UnpackGrid {
  __host__ __device__ explicit UnpackGrid(const PackedRows& packed)
      : rows(packed.rows < unpacked_by_a_thread ? packed.rows : unpacked_by_a_thread),
        numbers(unpacked_by_a_thread / rows * block_threads),
        row_groups((packed.rows + rows - 1) / rows),
        blocks(row_groups * ((packed.count + numbers - 1) / numbers)) {}

  std::size_t rows;
  std::size_t numbers;
  std::size_t row_groups;
  std::size_t blocks;
};

/// A number's bytes, in the machine's order, at the top of a word.
__device__ std::uint64_t stored_bits(const std::byte* at, unsigned bytes, bool swapped) {
  const auto* octets = reinterpret_cast<const std::uint8_t*>(at);
  std::uint64_t bits = 0;
  if (bytes == 2) {
    bits = __ldg(reinterpret_cast<const std::uint16_t*>(at));
  } else if (bytes == 3) {
    bits = __ldg(octets) | __ldg(octets + 1) << 8U | __ldg(octets + 2) << 16U;
  } else if (bytes == 4) {
    bits = __ldg(reinterpret_cast<const std::uint32_t*>(at));
  } else {
    bits = bytes == 1 ? __ldg(octets) : __ldg(reinterpret_cast<const std::uint64_t*>(at));
  }
  if (!swapped) return bits << (64 - 8 * bytes);
  return std::uint64_t{__byte_perm(static_cast<unsigned>(bits), 0, 0x0123)} << 32U |
         __byte_perm(static_cast<unsigned>(bits >> 32U), 0, 0x0123);
}

__device__ double stored_number(std::uint64_t bits, DType::Kind kind, unsigned bytes) {
  const unsigned unused = 64 - 8 * bytes;
  if (kind == DType::Kind::signed_integer)
    return static_cast<double>(static_cast<std::int64_t>(bits) >> unused);
  if (kind == DType::Kind::unsigned_integer) return static_cast<double>(bits >> unused);
  if (bytes == 2) return __half2float(__ushort_as_half(static_cast<std::uint16_t>(bits >> 48U)));
  if (bytes == 4) return __uint_as_float(static_cast<unsigned>(bits >> 32U));
  return __longlong_as_double(static_cast<long long>(bits));
}

/// `blockIdx.y` is the work.
__global__ void __launch_bounds__(block_threads)
    unpack_numbers(const __grid_constant__ UnpackWorks works, std::size_t number_bytes) {
  const UnpackWork work = works.each[blockIdx.y];
  const PackedRows& packed = work.rows;
  const UnpackGrid grid(packed);
  if (blockIdx.x >= grid.blocks) return;
  const auto groups = static_cast<unsigned>(grid.row_groups);
  const std::size_t top = blockIdx.x % groups * grid.rows;
  const std::size_t first = blockIdx.x / groups * grid.numbers;
  const SampleFormat& format = packed.format;
  const auto bytes = static_cast<unsigned>(format.dtype.bytes);
  const bool is_scaled = format.scale != 1 || format.offset != 0;
  for (std::size_t i = first + threadIdx.x; i < min(first + grid.numbers, packed.count);
       i += block_threads) {
    const std::byte* at = work.from + packed.place(top, i);
    for (std::size_t row = top; row < min(top + grid.rows, packed.rows); ++row) {
      const std::uint64_t bits = stored_bits(at, bytes, format.swapped);
      const std::size_t to = row * packed.count + i;
      at += packed.row_step;
      if (number_bytes == sizeof(std::int16_t)) {
        reinterpret_cast<std::uint16_t*>(work.to)[to] = static_cast<std::uint16_t>(bits >> 48U);
        continue;
      }
      double value = stored_number(bits, format.dtype.kind, bytes);
      if (is_scaled) value = value * format.scale + format.offset;
      if (number_bytes == sizeof(float)) {
        reinterpret_cast<float*>(work.to)[to] = static_cast<float>(value);
      } else {
        reinterpret_cast<double*>(work.to)[to] = value;
      }
    }
  }
}

}  // namespace

void unpack(const CudaChunk& chunk, std::span<const UnpackWork> works, DType number) {
  while (!works.empty()) {
    UnpackWorks some;
    const std::size_t count = std::min(works.size(), UnpackWorks::most);
    std::size_t blocks = 1;
    for (std::size_t i = 0; i < count; ++i) {
      some.each[i] = works[i];
      blocks = std::max(blocks, UnpackGrid(works[i].rows).blocks);
    }
    const dim3 grid(static_cast<unsigned>(blocks), static_cast<unsigned>(count));
    unpack_numbers<<<grid, block_threads, 0, chunk.stream>>>(some, number.bytes);
    works = works.subspan(count);
  }
}

}  // namespace planeflow::detail
