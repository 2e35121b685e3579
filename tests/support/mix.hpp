#pragma once

#include <cstddef>
#include <cstdint>

#include <planeflow/chunk.hpp>
#include <planeflow/items.hpp>

namespace planeflow::test {

using Word = std::uint32_t;

/// Differs for neighbouring items and elements, and depends on their high bits too.
PLANEFLOW_HOST_DEVICE inline Word pattern(std::uint64_t item, std::uint64_t element) {
  const std::uint64_t mixed = (item * 0x9e3779b97f4a7c15U + element + 1) * 0xbf58476d1ce4e5b9U;
  return static_cast<Word>(mixed >> 32U);
}

/// The kernel of `Workload`: each output depends on its position, on every item of the halo, on
/// the table and, in place, on its old value.
struct Mix {
  Items<const Word> in;
  Items<Word> out;
  Span<const Word> table;
  std::size_t first = 0;
  std::ptrdiff_t before = 0;
  std::ptrdiff_t after = 0;
  bool in_place = false;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t item, std::size_t element) const {
    Word value = pattern(first + item, element) + (in_place ? 3 * out[item][element] : 0);
    for (std::ptrdiff_t step = -before; step <= after; ++step) {
      const Span<const Word> other = in[static_cast<std::ptrdiff_t>(item) + step];
      if (!other.empty()) value += static_cast<Word>(2 * step + 1) * other[element % other.size()];
    }
    if (!table.empty()) value += table[(first + item + element) % table.size()];
    out[item][element] = value;
  }
};

void launch_on_gpu(const Mix& mix, const CudaChunk& chunk);
void copy_on_gpu(const CudaChunk& chunk, void* to, const void* from, std::size_t bytes);

}  // namespace planeflow::test
