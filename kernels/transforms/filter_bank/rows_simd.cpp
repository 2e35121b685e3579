#include "transforms/filter_bank/rows_simd.hpp"

#include <algorithm>
#include <array>

#include "transforms/filter_bank/host_blocks.hpp"

#define HWY_TARGET_INCLUDE "transforms/filter_bank/rows_simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

void load_block(const Samples samples, std::size_t start, Edge edge, float factor,
                Span<Octet> block) {
  for (Octet& octet : block) {
    const float* run = held_run(samples, start, octet_size);
    if (run == nullptr) {
      for (std::size_t i = 0; i < octet_size; ++i) octet.re[i] = extended(samples, start + i, edge);
      run = octet.re;
    }
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      const Floats values = hn::Mul(hn::LoadU(floats, run + part), hn::Set(floats, factor));
      store({values, hn::Zero(floats)}, octet, part);
    }
    start += octet_size;
  }
}

/// As `store_coefficient`.
template <Coefficients kind>
HWY_INLINE void store_coefficients(Complexes z, Floats gain, float* row, std::size_t column) {
  if constexpr (kind == Coefficients::magnitude) {
    hn::StoreU(hn::Mul(hn::Sqrt(squared_magnitudes(z)), gain), floats, row + column);
  } else if constexpr (kind == Coefficients::power) {
    hn::StoreU(hn::Mul(hn::Mul(squared_magnitudes(z), gain), gain), floats, row + column);
  } else if constexpr (kind == Coefficients::real) {
    hn::StoreU(hn::Mul(z.re, gain), floats, row + column);
  } else {
    hn::StoreInterleaved2(hn::Mul(z.re, gain), hn::Mul(z.im, gain), floats, row + 2 * column);
  }
}

template <Coefficients kind>
void store_as(const Octet* coefficients, const RowPart row) {
  const std::size_t whole = row.columns / octet_size;
  for (std::size_t i = 0; i < whole; ++i) {
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      store_coefficients<kind>(load(coefficients[i], part), hn::Set(floats, row.gain), row.values,
                               i * octet_size + part);
    }
  }
  for (std::size_t column = whole * octet_size; column < row.columns; ++column) {
    store_coefficient<kind>(number_at(coefficients, column), row.gain, row.values, column);
  }
}

void store_row(const Octet* coefficients, const RowPart& row) {
  switch (row.kind) {
    case Coefficients::magnitude:
      return store_as<Coefficients::magnitude>(coefficients, row);
    case Coefficients::power:
      return store_as<Coefficients::power>(coefficients, row);
    case Coefficients::real:
      return store_as<Coefficients::real>(coefficients, row);
    case Coefficients::complex:
      return store_as<Coefficients::complex>(coefficients, row);
  }
}

/// For each knot, its weights in the columns from one knot to the next.
template <std::size_t spacing>
struct alignas(Octet) SplineTable {
  SplineTable() {
    for (std::size_t column = 0; column < spacing; ++column) {
      const auto own = spline_weights(static_cast<double>(column) / spacing);
      for (std::size_t knot = 0; knot < spline_knots; ++knot) weights[knot][column] = own[knot];
    }
  }

  float weights[spline_knots][spacing] = {};
};

/// Fills `count` gaps between knots. `re` and `im` start at the first knot that they need.
template <Coefficients kind, std::size_t spacing>
void fill_gaps(const float* re, const float* im, std::size_t count, float gain, float* out) {
  static const SplineTable<spacing> table;
  for (std::size_t gap = 0; gap < count; ++gap, out += spacing) {
    Complexes knots[spline_knots];
    for (std::size_t i = 0; i < spline_knots; ++i) knots[i] = broadcast({re[gap + i], im[gap + i]});
    for (std::size_t column = 0; column < spacing; column += vector_size) {
      Floats weight = hn::Load(floats, table.weights[0] + column);
      Complexes sum{hn::Mul(knots[0].re, weight), hn::Mul(knots[0].im, weight)};
      for (std::size_t i = 1; i < spline_knots; ++i) {
        weight = hn::Load(floats, table.weights[i] + column);
        sum = {hn::MulAdd(knots[i].re, weight, sum.re), hn::MulAdd(knots[i].im, weight, sum.im)};
      }
      store_coefficients<kind>(sum, hn::Set(floats, gain), out, column);
    }
  }
}

template <Coefficients kind>
auto gap_filler(std::size_t spacing) {
  static_assert(closest_knots == 8 && furthest_knots == 32);
  if (spacing == 8) return fill_gaps<kind, 8>;
  return spacing == 16 ? fill_gaps<kind, 16> : fill_gaps<kind, 32>;
}

void interpolate_row(Span<const Octet> knots, std::size_t first, std::size_t spacing, float* room,
                     const RowPart& row) {
  float* re = room;
  float* im = room + knots.size() * octet_size;
  for (std::size_t i = 0; i < knots.size(); ++i) {
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      const Complexes z = load(knots[i], part);
      hn::Store(z.re, floats, re + i * octet_size + part);
      hn::Store(z.im, floats, im + i * octet_size + part);
    }
  }
  re += first - knots_before;
  im += first - knots_before;
  const auto fill = row.kind == Coefficients::power ? gap_filler<Coefficients::power>(spacing)
                                                    : gap_filler<Coefficients::magnitude>(spacing);
  const std::size_t whole = row.columns / spacing;
  fill(re, im, whole, row.gain, row.values);
  if (row.columns % spacing == 0) return;
  std::array<float, furthest_knots> last{};
  fill(re + whole, im + whole, 1, row.gain, last.data());
  std::copy_n(last.begin(), row.columns % spacing, row.values + whole * spacing);
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void load_block(const Samples& samples, std::size_t start, Edge edge, float factor,
                Span<Octet> block) {
  PLANEFLOW_SIMD(load_block)(samples, start, edge, factor, block);
}

void store_row(const Octet* coefficients, const RowPart& row) {
  PLANEFLOW_SIMD(store_row)(coefficients, row);
}

void interpolate_row(Span<const Octet> knots, std::size_t first, std::size_t spacing, float* room,
                     const RowPart& row) {
  PLANEFLOW_SIMD(interpolate_row)(knots, first, spacing, room, row);
}

}  // namespace planeflow::detail
#endif
