#pragma once

#include <cstddef>
#include <cstdint>

#include "flac/intrinsics.hpp"

namespace planeflow::detail::flac {

/// Reads one frame's bits, for one thread. Past its bytes it gives ones, so every code ends.
///
/// A warp waits whenever one of its threads waits for memory. So the bits come from a ring in
/// shared memory, which all threads refill at the same points, with loads that they began at the
/// refill before. At most 512 bits may be taken between two refills.
class BitReader {
 public:
  static constexpr std::uint32_t ring_words = 32;
  /// The rings of a warp are interleaved, so that each lies in a bank of its own.
  static constexpr std::uint32_t ring_stride = warp_threads;
  /// Of a warp's rings. Each has its first word again after its last.
  static constexpr std::uint32_t warp_words = (ring_words + 1) * ring_stride;
  static constexpr std::uint32_t most_bytes = 1U << 28U;
  /// The codes that `take_rice_run` reads.
  static constexpr std::uint32_t run = 8;

  /// `bytes` is aligned to a quad. Reading starts at byte `first`.
  PLANEFLOW_HOST_DEVICE BitReader(const std::byte* bytes, std::uint32_t first, std::uint32_t size,
                                  std::uint32_t* ring)
      : bytes_(bytes),
        quads_((size + quad_bytes - 1) / quad_bytes),
        ring_(ring),
        position_(8 * first) {
    load();
  }

  /// In bits.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint32_t position() const { return position_; }

  PLANEFLOW_HOST_DEVICE void refill() {
    while (filled_ + load_words <= position_ / 32 + ring_words) {
      std::uint32_t* const to = &word(filled_);
      PLANEFLOW_FLAC_UNROLL
      for (std::size_t i = 0; i < load_words; ++i)
        to[i * ring_stride] = swap_bytes(loaded_[i / 4].words[i % 4]);
      if (to == ring_) ring_[std::size_t{ring_words} * ring_stride] = to[0];
      filled_ += load_words;
      load();
    }
  }

  /// From 0 to 31 bits.
  PLANEFLOW_HOST_DEVICE std::uint32_t take(std::uint32_t bits) {
    const std::uint32_t value = funnel(0, peek(position_), bits);
    position_ += bits;
    return value;
  }

  PLANEFLOW_HOST_DEVICE std::int32_t take_signed(std::uint32_t bits) {
    const std::uint32_t sign = 1U << bits >> 1U;
    return static_cast<std::int32_t>((take(bits) ^ sign) - sign);
  }

  /// Counts the zeros before the next one. Refills as it needs to.
  PLANEFLOW_HOST_DEVICE std::uint32_t take_unary() {
    const std::uint32_t start = position_;
    while (peek(position_) == 0) {
      position_ += 32;
      refill();
    }
    position_ += leading_zeros(peek(position_)) + 1;
    return position_ - start - 1;
  }

  /// Returns false if the value is too large for a residual.
  PLANEFLOW_HOST_DEVICE bool take_rice(std::uint32_t parameter, std::int32_t& value) {
    const std::uint64_t high = std::uint64_t{take_unary()} << parameter;
    const std::uint64_t folded = high | take(parameter);
    value = unfold(static_cast<std::uint32_t>(folded));
    return folded < 0xffffffffU;
  }

  /// Reads several codes without a branch. If one has over 32 bits, takes none and returns false.
  PLANEFLOW_HOST_DEVICE bool take_rice_run(std::uint32_t parameter, std::int32_t (&values)[run]) {
    std::uint32_t at = position_;
    std::uint32_t window = peek(at);
    std::int32_t least_top = 31;
    PLANEFLOW_FLAC_UNROLL
    for (std::int32_t& value : values) {
      // The next window comes from registers, so this load overlaps the search for the code's end.
      const std::uint32_t following = peek(at + 32);
      const std::int32_t top = top_bit(window);
      const std::uint32_t spare = static_cast<std::uint32_t>(top) - parameter;
      // The code's own bits hold the one that ends its zeros, which stands for one of them.
      value = unfold((window >> spare % 32) + (static_cast<std::uint32_t>(30 - top) << parameter));
      least_top = top < least_top ? top : least_top;
      window = clamped_funnel(window, following, 32 - spare);
      at += 32 - spare;
    }
    if (least_top < static_cast<std::int32_t>(parameter)) return false;
    position_ = at;
    return true;
  }

 private:
  static constexpr std::uint32_t load_words = 8;
  static constexpr std::uint32_t prefetch_quads = 16;

  PLANEFLOW_HOST_DEVICE static std::int32_t unfold(std::uint32_t folded) {
    return static_cast<std::int32_t>(folded >> 1U ^ (0 - (folded & 1U)));
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint32_t& word(std::uint32_t index) const {
    const std::uint32_t place = index % ring_words * ring_stride;
    return ring_[place];
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint32_t peek(std::uint32_t at) const {
    const std::uint32_t* const first = &word(at / 32);
    return funnel(first[0], first[ring_stride], at);
  }

  PLANEFLOW_HOST_DEVICE void load() {
    const std::uint32_t first = filled_ / 4;
    PLANEFLOW_FLAC_UNROLL
    for (std::uint32_t i = 0; i < load_words / 4; ++i) {
      loaded_[i] = {{~0U, ~0U, ~0U, ~0U}};
      if (first + i < quads_) loaded_[i] = load_quad(bytes_, first + i);
    }
    if (first + prefetch_quads < quads_)
      prefetch(bytes_ + std::size_t{first + prefetch_quads} * quad_bytes);
  }

  const std::byte* bytes_;
  std::uint32_t quads_;
  std::uint32_t* ring_;
  std::uint32_t position_;
  /// The words that have entered the ring. `loaded_` holds the next ones.
  std::uint32_t filled_ = 0;
  Quad<std::uint32_t> loaded_[load_words / 4] = {};
};

}  // namespace planeflow::detail::flac
