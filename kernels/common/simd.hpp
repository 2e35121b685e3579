// Highway, for a file whose name ends in simd.cpp. That file defines `HWY_TARGET_INCLUDE` as its
// own path and then includes this, which compiles it once for each `VectorSet`. So this has no
// guard.
//
// The file's kernels stand in `HWY_NAMESPACE`, where plain loops get the set's vectors too. Its
// entry points stand under `#if HWY_ONCE`, and call the kernels through `PLANEFLOW_SIMD`.

#include <cstddef>

#include "common/octet.hpp"
#include "common/vector_set.hpp"

#ifndef PLANEFLOW_SIMD
#define PLANEFLOW_SIMD(kernel) \
  for_this_cpu(&HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_SSSE3(kernel), HWY_CHOOSE_AVX2(kernel))

// No kernel takes more than eight floats at once, or a vector whose size is unknown.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX2 - 1) | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_DISABLE_PCLMUL_AES
// Its assertions would need its library.
#define HWY_IS_DEBUG_BUILD 0
#endif

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, octet_size>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag floats;
/// It divides `octet_size`.
constexpr std::size_t vector_size = hn::MaxLanes(floats);

struct Complexes {
  Floats re;
  Floats im;
};

HWY_INLINE Complexes operator+(Complexes a, Complexes b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

HWY_INLINE Complexes operator-(Complexes a, Complexes b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

HWY_INLINE Complexes operator*(Complexes a, Complexes b) {
  return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
          hn::MulAdd(a.im, b.re, hn::Mul(a.re, b.im))};
}

HWY_INLINE Floats squared_magnitudes(Complexes z) {
  return hn::MulAdd(z.im, z.im, hn::Mul(z.re, z.re));
}

HWY_INLINE Complexes broadcast(Complex z) { return {hn::Set(floats, z.re), hn::Set(floats, z.im)}; }

/// `part` is a multiple of `vector_size`.
HWY_INLINE Complexes load(const Octet& octet, std::size_t part) {
  return {hn::Load(floats, octet.re + part), hn::Load(floats, octet.im + part)};
}

HWY_INLINE void store(Complexes z, Octet& octet, std::size_t part) {
  hn::Store(z.re, floats, octet.re + part);
  hn::Store(z.im, floats, octet.im + part);
}

/// Transposes `vector_size` vectors.
HWY_INLINE void transpose([[maybe_unused]] Floats* rows) {
#if HWY_TARGET != HWY_SCALAR
  // Interleaving keeps to groups of four values.
  for (Floats* four = rows; four < rows + vector_size; four += 4) {
    const Floats low02 = hn::InterleaveLower(floats, four[0], four[2]);
    const Floats low13 = hn::InterleaveLower(floats, four[1], four[3]);
    const Floats high02 = hn::InterleaveUpper(floats, four[0], four[2]);
    const Floats high13 = hn::InterleaveUpper(floats, four[1], four[3]);
    four[0] = hn::InterleaveLower(floats, low02, low13);
    four[1] = hn::InterleaveUpper(floats, low02, low13);
    four[2] = hn::InterleaveLower(floats, high02, high13);
    four[3] = hn::InterleaveUpper(floats, high02, high13);
  }
  for (std::size_t i = 0; i + 4 < vector_size; ++i) {
    const Floats upper = hn::ConcatUpperUpper(floats, rows[i + 4], rows[i]);
    rows[i] = hn::ConcatLowerLower(floats, rows[i + 4], rows[i]);
    rows[i + 4] = upper;
  }
#endif
}

}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
