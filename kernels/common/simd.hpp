// Highway, for a file whose name ends in simd.cpp. That file defines `HWY_TARGET_INCLUDE` as its
// own path and then includes this, which compiles it once for each `VectorSet`. So this has no
// guard.
//
// The file's kernels stand in `HWY_NAMESPACE`, where plain loops get the set's vectors too. Its
// entry points stand under `#if HWY_ONCE`, and call the kernels through `PLANEFLOW_SIMD`.
//
// AVX-512 takes time to compile, so only a file that defines `PLANEFLOW_WITH_AVX512` gets it, and
// only a call through `PLANEFLOW_SIMD_512` uses it. Its vectors are wider than an octet, so such a
// file keeps its kernels on octets under `#if HWY_TARGET != HWY_AVX3`.

#include <cstddef>
#include <type_traits>

#include "common/octet.hpp"
#include "common/vector_set.hpp"

#ifndef PLANEFLOW_SIMD
#define PLANEFLOW_SIMD(kernel) \
  for_this_cpu(&HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_SSSE3(kernel), HWY_CHOOSE_AVX2(kernel))
#define PLANEFLOW_SIMD_512(kernel)                                                              \
  for_this_cpu(&HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_SSSE3(kernel), HWY_CHOOSE_AVX2(kernel), \
               HWY_CHOOSE_AVX3(kernel))

#ifdef PLANEFLOW_WITH_AVX512
#define PLANEFLOW_WIDEST_TARGET HWY_AVX3
#else
#define PLANEFLOW_WIDEST_TARGET HWY_AVX2
#endif
// No kernel takes a vector whose size is unknown.
#define HWY_DISABLED_TARGETS                                                                    \
  ((PLANEFLOW_WIDEST_TARGET - 1) | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | \
   HWY_RVV)
// Under -march=native, the kernels on octets still need their version for AVX2.
#ifdef __AVX512F__
#define HWY_BASELINE_TARGETS HWY_AVX2
#endif
#define HWY_DISABLE_PCLMUL_AES
// Its assertions would need its library.
#define HWY_IS_DEBUG_BUILD 0
#endif

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, wide_bundle_size>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag floats;
/// It divides `bundle_size`.
constexpr std::size_t vector_size = hn::MaxLanes(floats);

using Bundle = std::conditional_t<vector_size <= octet_size, Octet, WideBundle>;
constexpr std::size_t bundle_size = sizeof(Bundle) / sizeof(Complex);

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
template <class AnyBundle>
HWY_INLINE Complexes load(const AnyBundle& bundle, std::size_t part) {
  return {hn::Load(floats, bundle.re + part), hn::Load(floats, bundle.im + part)};
}

HWY_INLINE void store(Complexes z, Bundle& bundle, std::size_t part) {
  hn::Store(z.re, floats, bundle.re + part);
  hn::Store(z.im, floats, bundle.im + part);
}

/// `vector_size` numbers at any alignment.
HWY_INLINE Complexes load_interleaved(const Complex* from) {
  Complexes z;
  hn::LoadInterleaved2(floats, &from->re, z.re, z.im);
  return z;
}

HWY_INLINE void store_interleaved(Complexes z, Complex* to) {
  hn::StoreInterleaved2(z.re, z.im, floats, &to->re);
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
#if HWY_TARGET == HWY_AVX3
  for (const std::size_t i : {0U, 1U, 2U, 3U, 8U, 9U, 10U, 11U}) {
    const Floats odd = hn::OddEvenBlocks(rows[i + 4], hn::SwapAdjacentBlocks(rows[i]));
    rows[i] = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(rows[i + 4]), rows[i]);
    rows[i + 4] = odd;
  }
#endif
  constexpr std::size_t half = vector_size / 2;
  for (std::size_t i = 0; i < half && vector_size > 4; ++i) {
    const Floats upper = hn::ConcatUpperUpper(floats, rows[i + half], rows[i]);
    rows[i] = hn::ConcatLowerLower(floats, rows[i + half], rows[i]);
    rows[i + half] = upper;
  }
#endif
}

}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
