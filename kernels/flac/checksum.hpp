#pragma once

// Checks a frame's CRC-16 with a warp, and without a table.
//
// With its CRC, a frame is a multiple of x^16 + x^15 + x^2 + 1 = (x + 1)(x^15 + x + 1). So its bits
// have even parity, and leave no remainder by x^15 + x + 1. Both tests are linear, and neither
// minds zeros before or after the frame, so threads can take whole quads in turn.

#include "flac/tables.hpp"

namespace planeflow::detail::flac {

/// A polynomial of up to 32 bits, modulo x^15 + x + 1.
PLANEFLOW_HOST_DEVICE constexpr std::uint32_t reduce(std::uint32_t value) {
  for (int round = 0; round < 2; ++round) {
    const std::uint32_t high = value >> 15U;
    value = (value & 0x7fffU) ^ high ^ high << 1U;
  }
  return value;
}

/// The product of two remainders.
PLANEFLOW_HOST_DEVICE constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (std::uint32_t bit = 0; bit < 15; ++bit) product ^= a * (b & 1U << bit);
  return reduce(product);
}

/// x^128 to a power of up to 63, which moves a remainder up by so many quads.
PLANEFLOW_HOST_DEVICE constexpr std::uint32_t quad_factor(std::uint32_t quads) {
  std::uint32_t factor = 1;
  std::uint32_t square = 2;
  for (int i = 0; i < 7; ++i) square = multiply(square, square);
  for (std::uint32_t bit = 0; bit < 6; ++bit, square = multiply(square, square)) {
    if ((quads >> bit & 1U) != 0) factor = multiply(factor, square);
  }
  return factor;
}

/// Of the big-endian word at byte `at`, the bits that lie before byte `end`.
PLANEFLOW_HOST_DEVICE inline std::uint32_t mask_before(std::size_t at, std::size_t end) {
  if (at + 4 <= end) return ~0U;
  return at >= end ? 0 : ~(~0U >> 8 * (end - at));
}

/// The CRC of a frame that has been read is right if the shares of all lanes XOR to 0.
PLANEFLOW_HOST_DEVICE inline std::uint32_t checksum_share(const Tables& tables, const Frame& frame,
                                                          std::uint32_t lane) {
  constexpr std::uint32_t round_factor = quad_factor(warp_threads);
  const std::byte* const bytes = tables.tasks[frame.task].work.bytes;
  const std::size_t begin = frame.begin;
  const std::size_t end = frame.end;
  std::uint32_t remainder = 0;
  std::uint32_t all_bits = 0;
  for (std::size_t first = begin / quad_bytes; first * quad_bytes < end; first += warp_threads) {
    remainder = multiply(remainder, round_factor);
    const std::size_t at = (first + lane) * quad_bytes;
    if (at >= end) continue;
    const Quad<std::uint32_t> quad = load_quad(bytes, first + lane);
    const bool is_inside = at >= begin && at + quad_bytes <= end;
    std::uint32_t own = 0;
    PLANEFLOW_FLAC_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      std::uint32_t word = swap_bytes(quad.words[i]);
      if (!is_inside) word &= mask_before(at + 4 * i, end) & ~mask_before(at + 4 * i, begin);
      all_bits ^= word;
      // x^32 leaves x^4 + x^2.
      own = reduce(own << 4U ^ own << 2U ^ word);
    }
    remainder ^= own;
  }
  return multiply(remainder, quad_factor(warp_threads - 1 - lane)) << 1U | parity(all_bits);
}

}  // namespace planeflow::detail::flac
