#include "stored/unpack.hpp"

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

void convert_row(const SampleConverter& convert, const std::byte* from, const PackedRows& rows,
                 std::size_t row, std::size_t first, std::size_t bytes, std::span<std::byte> to) {
  const auto stride =
      static_cast<std::ptrdiff_t>(rows.run == 1 ? rows.pitch : rows.format.dtype.bytes);
  while (!to.empty()) {
    const std::size_t in_run = rows.run - (first + rows.phase) % rows.run;
    const std::size_t size = rows.run == 1 ? to.size() : std::min(to.size(), in_run * bytes);
    convert(from + rows.place(row, first), stride, to.first(size));
    first += in_run;
    to = to.subspan(size);
  }
}

}  // namespace

std::size_t PackedRows::numbers_before(std::size_t row, std::size_t byte) const {
  const std::size_t distance = byte - std::min(byte, offset + row * row_step);
  const std::size_t numbers =
      distance / pitch * run + std::min(run, divide_up(distance % pitch, format.dtype.bytes));
  return std::clamp(numbers, phase, phase + count) - phase;
}

bool can_unpack(DType stored) {
  return stored.bytes <= sizeof(double) &&
         (stored.kind == DType::Kind::floating || stored.kind == DType::Kind::signed_integer ||
          stored.kind == DType::Kind::unsigned_integer);
}

void unpack_row(const std::byte* from, const PackedRows& rows, std::size_t row, std::size_t first,
                DType number, std::span<std::byte> to) {
  convert_row(SampleConverter(rows.format, number), from, rows, row, first, number.bytes, to);
}

void unpack(const HostChunk& /*chunk*/, std::span<const UnpackWork> works, DType number) {
  // The rows take turns at a stretch of the bytes that stays in the cache.
  constexpr std::size_t stretch_bytes = 32 * KiB;
  constexpr std::size_t fewest_numbers = 64;
  for (const auto& [from, rows, to] : works) {
    const SampleConverter convert(rows.format, number);
    const std::size_t step = std::max(stretch_bytes / rows.pitch * rows.run, fewest_numbers);
    for (std::size_t first = 0; first < rows.count; first += step) {
      const std::size_t bytes = std::min(step, rows.count - first) * number.bytes;
      for (std::size_t row = 0; row < rows.rows; ++row) {
        convert_row(convert, from, rows, row, first, number.bytes,
                    {to + (row * rows.count + first) * number.bytes, bytes});
      }
    }
  }
}

}  // namespace planeflow::detail
