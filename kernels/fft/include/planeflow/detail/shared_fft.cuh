#pragma once

// An FFT that stays in a block's shared memory from a line's load to its store. Its size is
// `16 * middle * 16`, and it takes a pass of each factor, in place. A pass has a share for every 16
// points. Threads take the shares in any order, and meet between the passes.

#include <bit>
#include <cstddef>

#include <planeflow/detail/register_fft.cuh>

namespace planeflow::detail {

/// Of one line. The values of a block's lines are interleaved, as its threads are, so that no
/// access has a bank conflict and neighbouring threads store neighbouring lines.
class SharedFft {
 public:
  static constexpr bool takes(std::size_t size) {
    return std::has_single_bit(size) && size >= 256 && size <= 4096;
  }
  /// The values that a line takes.
  static constexpr std::size_t room(std::size_t size) { return size + 16; }

  /// `values` is this line's first.
  __device__ SharedFft(unsigned size, unsigned lines, Complex* values)
      : shares_(size / 16), lines_(lines), values_(values) {}

  [[nodiscard]] __device__ unsigned shares() const { return shares_; }

  template <class Line>
  __device__ __forceinline__ void first_pass(unsigned share, const Line& line) const {
    Complex v[16];
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) v[i] = swapped(line.load(share + i * shares_));
    register_fft(v);
    const TurnPowers<16> powers(share, 16 * shares_);
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) at(i, share) = powers.turn(v[i], i);
  }

  __device__ __forceinline__ void middle_pass(unsigned share) const {
    if (shares_ == 32) middle_pass_of<2>(share);
    if (shares_ == 64) middle_pass_of<4>(share);
    if (shares_ == 128) middle_pass_of<8>(share);
    if (shares_ == 256) middle_pass_of<16>(share);
  }

  template <class Line>
  __device__ __forceinline__ void last_pass(unsigned share, const Line& line) const {
    Complex v[16];
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) v[i] = at(share % 16, share / 16 * 16 + i);
    register_fft(v);
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) line.store(share + i * shares_, swapped(v[i]));
  }

 private:
  /// Before and after an FFT, this changes the sign of its exponent.
  __device__ static Complex swapped(Complex z) { return {z.im, z.re}; }

  [[nodiscard]] __device__ Complex& at(unsigned row, unsigned column) const {
    const unsigned index = (row * (shares_ + 1) + column) * lines_;
    return values_[index];
  }

  template <unsigned middle>
  __device__ __forceinline__ void middle_pass_of(unsigned share) const {
    const TurnPowers<middle> powers(share % 16, 16 * middle);
    for (unsigned row = share / 16; row < 16; row += middle) {
      Complex v[middle];
#pragma unroll
      for (unsigned i = 0; i < middle; ++i) v[i] = at(row, share % 16 + 16 * i);
      register_fft(v);
#pragma unroll
      for (unsigned i = 0; i < middle; ++i) at(row, share % 16 + 16 * i) = powers.turn(v[i], i);
    }
  }

  unsigned shares_;
  unsigned lines_;
  Complex* values_;
};

}  // namespace planeflow::detail
