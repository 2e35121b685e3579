#include "steps/filters/blocks_simd.hpp"

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

#define HWY_TARGET_INCLUDE "steps/filters/blocks_simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

template <class Octets>
HWY_INLINE auto* number_of(Octets* values, std::size_t half, std::size_t position) {
  auto& octet = values[position / octet_size];
  return (half == 0 ? octet.re : octet.im) + position % octet_size;
}

/// The whole vectors within some positions.
Interval whole_vectors(Interval positions) {
  const std::size_t first = round_up(positions.first, vector_size);
  const std::size_t end = round_down(positions.end(), vector_size);
  return first < end ? Interval{first, end - first} : Interval{positions.first, 0};
}

void load_blocks(const BlockPair& blocks, Octet* values, std::size_t size) {
  for (const std::size_t half : {0U, 1U}) {
    const ConvolutionBlock block = blocks[half];
    const Interval plain = whole_vectors(block.plain());
    const std::size_t end = round_up(block.loaded(), vector_size);
    for (std::size_t i = 0; i < plain.first; ++i) *number_of(values, half, i) = block.load(i);
    const float* samples = plain.count > 0 ? block.address(plain.first) : nullptr;
    const Floats pivot = hn::Set(floats, block.pivot());
    for (std::size_t i = 0; i < plain.count; i += vector_size) {
      hn::Store(hn::Sub(hn::LoadU(floats, samples + i), pivot), floats,
                number_of(values, half, plain.first + i));
    }
    for (std::size_t i = plain.end(); i < end; ++i) *number_of(values, half, i) = block.load(i);
    for (std::size_t i = end; i < size; i += vector_size)
      hn::Store(hn::Zero(floats), floats, number_of(values, half, i));
  }
}

void store_blocks(const BlockPair& blocks, const Octet* values, std::size_t reach) {
  for (const std::size_t half : {0U, 1U}) {
    const ConvolutionBlock block = blocks[half];
    const Interval all{reach, block.count()};
    float* __restrict out = block.out();
    const float added = block.added();
    if (block.out_stride() != 1 || block.added_slope() != 0) {
      const float slope = block.added_slope();
      const std::size_t stride = block.out_stride();
      for (std::size_t i = 0; i < all.count; ++i) {
        out[i * stride] = *number_of(values, half, reach + i) + added +
                          slope * static_cast<float>(static_cast<std::ptrdiff_t>(i));
      }
      continue;
    }
    const Interval inner = whole_vectors(all);
    for (std::size_t i = reach; i < inner.first; ++i) block.store(i, *number_of(values, half, i));
    for (std::size_t i = inner.first; i < inner.end(); i += vector_size) {
      hn::StoreU(hn::Add(hn::Load(floats, number_of(values, half, i)), hn::Set(floats, added)),
                 floats, out + (i - reach));
    }
    for (std::size_t i = inner.end(); i < all.end(); ++i)
      block.store(i, *number_of(values, half, i));
  }
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void load_blocks(const BlockPair& blocks, Octet* values, std::size_t size) {
  PLANEFLOW_SIMD(load_blocks)(blocks, values, size);
}

void store_blocks(const BlockPair& blocks, const Octet* values, std::size_t reach) {
  PLANEFLOW_SIMD(store_blocks)(blocks, values, reach);
}

}  // namespace planeflow::detail
#endif
