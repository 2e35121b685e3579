// The passes of the FFTs. All turn by positive angles, as an inverse FFT does. The forward FFT runs
// them backwards, with the real and imaginary parts swapped.

#include "fft/octet_fft.hpp"

#define HWY_TARGET_INCLUDE "fft/fft_simd.cpp"
#define PLANEFLOW_WITH_AVX512
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

using Pass = BundleFft::Pass;

enum class Direction { forward, inverse };

/// So many bundles stay in the first-level cache through all their passes.
constexpr std::size_t cached_run = 16'384 / sizeof(Bundle);
static_assert(cached_run >= BundleFft::largest_radix);

template <Direction direction>
HWY_INLINE Complexes oriented(Complexes z) {
  return direction == Direction::forward ? Complexes{z.im, z.re} : z;
}

/// `a + i b` and `a - i b`.
HWY_INLINE void turn(Complexes a, Complexes b, Complexes& plus, Complexes& minus) {
  plus = {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
  minus = {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
}

HWY_INLINE Complexes scaled(float factor, Complexes z) {
  return {hn::Mul(hn::Set(floats, factor), z.re), hn::Mul(hn::Set(floats, factor), z.im)};
}

/// `factor * z + sum`.
HWY_INLINE Complexes scaled(float factor, Complexes z, Complexes sum) {
  return {hn::MulAdd(hn::Set(floats, factor), z.re, sum.re),
          hn::MulAdd(hn::Set(floats, factor), z.im, sum.im)};
}

HWY_INLINE void butterfly(Complexes (&z)[2]) {
  const Complexes difference = z[0] - z[1];
  z[0] = z[0] + z[1];
  z[1] = difference;
}

HWY_INLINE void butterfly(Complexes (&z)[3]) {
  constexpr float sine = 0.866025403784F;
  const Complexes sum = z[1] + z[2];
  turn(scaled(-0.5F, sum, z[0]), scaled(sine, z[1] - z[2]), z[1], z[2]);
  z[0] = z[0] + sum;
}

HWY_INLINE void butterfly(Complexes (&z)[4]) {
  const Complexes even = z[0] + z[2];
  const Complexes odd = z[1] + z[3];
  turn(z[0] - z[2], z[1] - z[3], z[1], z[3]);
  z[0] = even + odd;
  z[2] = even - odd;
}

HWY_INLINE void butterfly(Complexes (&z)[5]) {
  // Of one fifth and of two fifths of a turn.
  constexpr float cosines[] = {0.309016994375F, -0.809016994375F};
  constexpr float sines[] = {0.951056516295F, 0.587785252292F};
  const Complexes sums[] = {z[1] + z[4], z[2] + z[3]};
  const Complexes differences[] = {z[1] - z[4], z[2] - z[3]};
  turn(scaled(cosines[0], sums[0], scaled(cosines[1], sums[1], z[0])),
       scaled(sines[0], differences[0], scaled(sines[1], differences[1])), z[1], z[4]);
  turn(scaled(cosines[1], sums[0], scaled(cosines[0], sums[1], z[0])),
       scaled(sines[1], differences[0], scaled(-sines[0], differences[1])), z[2], z[3]);
  z[0] = z[0] + sums[0] + sums[1];
}

HWY_INLINE void butterfly(Complexes (&z)[8]) {
  constexpr float root = 0.707106781187F;
  Complexes even[] = {z[0], z[2], z[4], z[6]};
  Complexes odd[] = {z[1], z[3], z[5], z[7]};
  butterfly(even);
  butterfly(odd);
  z[0] = even[0] + odd[0];
  z[4] = even[0] - odd[0];
  turn(even[2], odd[2], z[2], z[6]);
  // Times 1 + i, and times 1 - i.
  const Complexes first{hn::Sub(odd[1].re, odd[1].im), hn::Add(odd[1].re, odd[1].im)};
  const Complexes third{hn::Add(odd[3].re, odd[3].im), hn::Sub(odd[3].im, odd[3].re)};
  z[1] = scaled(root, first, even[1]);
  z[5] = scaled(-root, first, even[1]);
  z[3] = scaled(-root, third, even[3]);
  z[7] = scaled(root, third, even[3]);
}

/// One butterfly on bundles that are `stride` apart.
template <Direction direction, std::size_t radix, bool twiddled>
HWY_INLINE void combine(Bundle* values, std::size_t stride, const Complex* twiddles) {
  for (std::size_t part = 0; part < bundle_size; part += vector_size) {
    Complexes z[radix];
    for (std::size_t i = 0; i < radix; ++i) {
      z[i] = oriented<direction>(load(values[i * stride], part));
    }
    if constexpr (direction == Direction::forward) butterfly(z);
    if constexpr (twiddled) {
      for (std::size_t i = 1; i < radix; ++i) z[i] = z[i] * broadcast(twiddles[i - 1]);
    }
    if constexpr (direction == Direction::inverse) butterfly(z);
    for (std::size_t i = 0; i < radix; ++i) {
      store(oriented<direction>(z[i]), values[i * stride], part);
    }
  }
}

template <Direction direction, std::size_t radix>
void run_radix(const Pass& pass, Bundle* values, std::size_t count) {
  const std::size_t stride = pass.stride;
  if (stride == 1) {
    for (std::size_t i = 0; i < count; i += radix)
      combine<direction, radix, false>(values + i, 1, nullptr);
    return;
  }
  for (Bundle* run = values; run < values + count; run += radix * stride) {
    const Complex* twiddles = pass.twiddles.data();
    for (std::size_t step = 0; step < stride; ++step, twiddles += radix - 1) {
      combine<direction, radix, true>(run + step, stride, twiddles);
    }
  }
}

/// One forward butterfly of any odd radix, on a vector of each bundle. A value and its mirror image
/// meet the same cosine and opposite sines, and so do a bin and its mirror image.
HWY_INLINE void combine_by_matrix(std::size_t radix, const Complex* matrix, Bundle* values,
                                  std::size_t stride, std::size_t part, const Complex* twiddles) {
  const auto value = [=](std::size_t i) HWY_ATTR {
    return oriented<Direction::forward>(load(values[i * stride], part));
  };
  const auto set_bin = [=](std::size_t i, Complexes z) HWY_ATTR {
    if (stride > 1) z = z * broadcast(twiddles[i - 1]);
    store(oriented<Direction::forward>(z), values[i * stride], part);
  };
  const std::size_t half = radix / 2;
  Complexes sums[BundleFft::largest_radix / 2];
  Complexes differences[BundleFft::largest_radix / 2];
  const Complexes first = value(0);
  Complexes total = first;
  for (std::size_t i = 0; i < half; ++i) {
    sums[i] = value(i + 1) + value(radix - 1 - i);
    differences[i] = value(i + 1) - value(radix - 1 - i);
    total = total + sums[i];
  }
  store(oriented<Direction::forward>(total), values[0], part);
  // Two bins at a time give the multipliers enough sums that do not wait for each other.
  for (std::size_t bin = 1; bin <= half; bin += 2) {
    Complexes even[] = {first, first};
    Complexes odd[] = {broadcast({}), broadcast({})};
    for (std::size_t i = 0; i < half; ++i, matrix += 2) {
      for (std::size_t which = 0; which < 2; ++which) {
        even[which] = scaled(matrix[which].re, sums[i], even[which]);
        odd[which] = scaled(matrix[which].im, differences[i], odd[which]);
      }
    }
    for (std::size_t which = 0; which < 2; ++which) {
      if (bin + which > half) break;
      Complexes own;
      Complexes mirror;
      turn(even[which], odd[which], own, mirror);
      set_bin(bin + which, own);
      set_bin(radix - bin - which, mirror);
    }
  }
}

void run_odd_radix(const Pass& pass, Bundle* values, std::size_t count) {
  const std::size_t radix = pass.radix;
  const std::size_t stride = pass.stride;
  for (Bundle* run = values; run < values + count; run += radix * stride) {
    for (std::size_t step = 0; step < stride; ++step) {
      for (std::size_t part = 0; part < bundle_size; part += vector_size) {
        combine_by_matrix(radix, pass.matrix.data(), run + step, stride, part,
                          pass.twiddles.data() + step * (radix - 1));
      }
    }
  }
}

/// On all runs among `count` bundles. Only a `BlockFft` has an inverse, so that needs no other
/// radix.
template <Direction direction>
void run_pass(const Pass& pass, Bundle* values, std::size_t count) {
  switch (pass.radix) {
    case 2:
      return run_radix<direction, 2>(pass, values, count);
    case 3:
      return run_radix<direction, 3>(pass, values, count);
    case 4:
      return run_radix<direction, 4>(pass, values, count);
    case 5:
      return run_radix<direction, 5>(pass, values, count);
    case 8:
      return run_radix<direction, 8>(pass, values, count);
    default:
      if constexpr (direction == Direction::forward) run_odd_radix(pass, values, count);
  }
}

/// Takes the run at `first` from `pass` on. It goes depth first, so that each run is finished while
/// it is in a cache, and then calls `finished(first, count)`.
template <class Finished>
void split_run(const Pass* pass, std::size_t first, Bundle* values, const Finished& finished) {
  const std::size_t count = pass->radix * pass->stride;
  run_pass<Direction::forward>(*pass, values + first, count);
  if (count > cached_run) {
    for (std::size_t i = 0; i < pass->radix; ++i) {
      split_run(pass + 1, first + i * pass->stride, values, finished);
    }
    return;
  }
  while (pass->stride > 1) run_pass<Direction::forward>(*++pass, values + first, count);
  finished(first, count);
}

void split_bundles(const Pass* passes, void* bundles) {
  split_run(passes, 0, static_cast<Bundle*>(bundles), [](std::size_t, std::size_t) {});
}

#if HWY_TARGET != HWY_AVX3

/// Stores eight vectors as the columns from `part` on of eight octets.
HWY_INLINE void store_across(const Complexes (&z)[octet_size], Octet* octets, std::size_t part) {
  for (std::size_t first = 0; first < octet_size; first += vector_size) {
    Floats rows[vector_size];
    for (std::size_t i = 0; i < vector_size; ++i) rows[i] = z[first + i].re;
    transpose(rows);
    for (std::size_t i = 0; i < vector_size; ++i) {
      hn::Store(rows[i], floats, octets[part + i].re + first);
    }
    for (std::size_t i = 0; i < vector_size; ++i) rows[i] = z[first + i].im;
    transpose(rows);
    for (std::size_t i = 0; i < vector_size; ++i) {
      hn::Store(rows[i], floats, octets[part + i].im + first);
    }
  }
}

HWY_INLINE void load_across(const Octet* octets, std::size_t part, Complexes (&z)[octet_size]) {
  for (std::size_t first = 0; first < octet_size; first += vector_size) {
    Floats rows[vector_size];
    for (std::size_t i = 0; i < vector_size; ++i) rows[i] = load(octets[part + i], first).re;
    transpose(rows);
    for (std::size_t i = 0; i < vector_size; ++i) z[first + i].re = rows[i];
    for (std::size_t i = 0; i < vector_size; ++i) rows[i] = load(octets[part + i], first).im;
    transpose(rows);
    for (std::size_t i = 0; i < vector_size; ++i) z[first + i].im = rows[i];
  }
}

/// The last pass of a `BlockFft`'s forward transform.
void split_across(const Octet* values, const Octet* twiddles, Octet* spectrum, std::size_t count) {
  for (std::size_t first = 0; first < count; first += octet_size) {
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      Complexes z[octet_size];
      load_across(values + first, part, z);
      for (Complexes& each : z) each = oriented<Direction::forward>(each);
      for (std::size_t i = 1; i < octet_size; ++i) z[i] = z[i] * load(twiddles[first + i], part);
      butterfly(z);
      for (std::size_t i = 0; i < octet_size; ++i) {
        store(oriented<Direction::forward>(z[i]), spectrum[first + i], part);
      }
    }
  }
}

/// The first pass of its inverse.
template <bool filtered>
void join_across(const Octet* spectrum, const Octet* filter, const Octet* twiddles, Octet* values,
                 std::size_t begin, std::size_t end) {
  for (std::size_t first = begin; first < end; first += octet_size) {
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      Complexes z[octet_size];
      for (std::size_t i = 0; i < octet_size; ++i) {
        z[i] = load(spectrum[first + i], part);
        if constexpr (filtered) z[i] = z[i] * load(filter[first + i], part);
      }
      butterfly(z);
      for (std::size_t i = 1; i < octet_size; ++i) z[i] = z[i] * load(twiddles[first + i], part);
      store_across(z, values + first, part);
    }
  }
}

void split_block(const Pass* passes, Octet* values, const Octet* twiddles, Octet* spectrum) {
  split_run(passes, 0, values, [=](std::size_t first, std::size_t count) {
    split_across(values + first, twiddles + first, spectrum + first, count);
  });
}

void join_run(const Pass* pass, std::size_t first, const Octet* spectrum, const Octet* filter,
              const Octet* twiddles, Octet* values) {
  const std::size_t count = pass->radix * pass->stride;
  if (count > cached_run) {
    for (std::size_t i = 0; i < pass->radix; ++i) {
      join_run(pass + 1, first + i * pass->stride, spectrum, filter, twiddles, values);
    }
  } else {
    const auto across = filter != nullptr ? join_across<true> : join_across<false>;
    across(spectrum, filter, twiddles, values, first, first + count);
    const Pass* inner = pass;
    while (inner->stride > 1) ++inner;
    for (; inner > pass; --inner) run_pass<Direction::inverse>(*inner, values + first, count);
  }
  run_pass<Direction::inverse>(*pass, values + first, count);
}

#endif

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void BundleFft::forward(Octet* values) const {
  PLANEFLOW_SIMD(split_bundles)(passes_.data(), values);
}

void BundleFft::forward(WideBundle* values) const {
  PLANEFLOW_SIMD_512(split_bundles)(passes_.data(), values);
}

void BlockFft::forward(Octet* values, Octet* spectrum) const {
  PLANEFLOW_SIMD(split_block)(eighths_.passes().data(), values, twiddles_.data(), spectrum);
}

void BlockFft::inverse(const Octet* spectrum, const Octet* filter, Octet* values) const {
  PLANEFLOW_SIMD(join_run)(eighths_.passes().data(), 0, spectrum, filter, twiddles_.data(), values);
}

}  // namespace planeflow::detail
#endif
