#pragma once

// From plain numbers as a file has them to rows of samples.

#include <cstddef>
#include <span>

#include <planeflow/chunk.hpp>
#include <planeflow/items.hpp>
#include <planeflow/strided.hpp>

namespace planeflow::detail {

/// Where the numbers of some evenly spaced rows lie among some bytes. Each is aligned to its size,
/// if that is a power of two.
struct PackedRows {
  SampleFormat format{};
  std::size_t rows = 1;
  /// Of the numbers in each row.
  std::size_t count = 0;
  /// The first row's first run, and the distance to each next row's, in bytes.
  std::size_t offset = 0;
  std::size_t row_step = 0;
  /// As in `StoredSignal`. A row starts at number `phase` of its first run.
  std::size_t run = 1;
  std::size_t pitch = 0;
  std::size_t phase = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t place(std::size_t row, std::size_t number) const {
    const std::size_t start = offset + row * row_step;
    if (run == 1) return start + number * pitch;
    number += phase;
    return start + number / run * pitch + number % run * format.dtype.bytes;
  }

  /// How many of a row's numbers start before this byte.
  [[nodiscard]] std::size_t numbers_before(std::size_t row, std::size_t byte) const;
  /// Whether the bytes are one row of this type already.
  [[nodiscard]] bool is_unpacked(DType number) const {
    return rows == 1 && run == 1 && pitch == number.bytes && format == SampleFormat{number};
  }
};

struct UnpackWork {
  const std::byte* from = nullptr;
  PackedRows rows{};
  /// `rows` x `count`, packed.
  std::byte* to = nullptr;
};

/// Whether both back ends can unpack such numbers.
bool can_unpack(DType stored);

/// Numbers `first` on of one row. `number` is int16, float32 or float64.
void unpack_row(const std::byte* from, const PackedRows& rows, std::size_t row, std::size_t first,
                DType number, std::span<std::byte> to);

void unpack(const HostChunk& chunk, std::span<const UnpackWork> works, DType number);
/// Enqueues it. The works lie on the host, and point into device memory.
void unpack(const CudaChunk& chunk, std::span<const UnpackWork> works, DType number);

}  // namespace planeflow::detail
