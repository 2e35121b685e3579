#include "run/values_simd.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#define HWY_TARGET_INCLUDE "run/values_simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

Extremes extremes_of(Span<const float> values) {
  ExtremeKeys keys;
  for (const float value : values) keys.include(value);
  return keys.extremes();
}

/// Without branches, so that it vectorises on any CPU.
HWY_INLINE std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude =
      std::min(bits & 0x7fffffffU, std::bit_cast<std::uint32_t>(least_infinite_float16));
  const std::uint32_t rebiased = magnitude - ((127U - 15U) << 23U);
  const std::uint32_t normal = (rebiased + 0xfffU + ((rebiased >> 13U) & 1U)) >> 13U;
  // Beside 0.5, float32's last place is float16's smallest step, so the sum does the rounding.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) & 0x7ffU;
  const bool is_normal = magnitude >= std::bit_cast<std::uint32_t>(0x1p-14F);
  return static_cast<std::uint16_t>((is_normal ? normal : subnormal) | ((bits >> 16U) & 0x8000U));
}

void store_halves(Span<const float> values, std::uint16_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = to_float16(values[i]);
}

void store_bytes(Span<const float> values, ByteScale scale, std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = scale(values[i]);
}

/// In several sums, which can be added side by side.
template <std::size_t stride, class Number, class Term>
double sum_of(const Number* numbers, std::size_t count, const Term& term) {
  constexpr std::size_t ways = 8;
  std::array<double, ways> sums{};
  std::size_t i = 0;
  for (; i + ways <= count; i += ways) {
    for (std::size_t way = 0; way < ways; ++way)
      sums[way] += term(sample_value(numbers[(i + way) * stride]));
  }
  double sum = 0;
  for (; i < count; ++i) sum += term(sample_value(numbers[i * stride]));
  for (const double part : sums) sum += part;
  return sum;
}

/// Counted from the first sample, the mean of a constant is exact.
template <class Parts>
Moments typed_moments(const LoadWork::Stored& in) {
  const Interval measured = in.window.measured;
  Moments found{static_cast<double>(measured.count)};
  for (std::size_t part = 0; part < Parts::count && measured.count > 0; ++part) {
    const auto* numbers = reinterpret_cast<const typename Parts::Number*>(in.data) +
                          measured.first * Parts::count + part;
    const auto sum = [&](const auto& term) {
      return sum_of<Parts::count>(numbers, measured.count, term);
    };
    const double first = sample_value(numbers[0]);
    const double mean = first + sum([=](double x) { return x - first; }) / found.count;
    found.mean[part] = mean;
    found.squares += sum([=](double x) { return (x - mean) * (x - mean); });
  }
  return found;
}

Moments moments_of(DType dtype, const LoadWork::Stored& in) {
  Moments result;
  with_sample_type(dtype, [&]<class Sample>(Sample /*type*/) {
    result = typed_moments<SampleParts<Sample>>(in);
  });
  return result;
}

template <class Parts>
HWY_NOINLINE void round_typed(const LoadWork work, const Rounding& rounding,
                              const Moments& moments) {
  using Number = typename Parts::Number;
  const SampleLoader<Number, Parts::count> loader(work.in, rounding, moments);
  if (std::is_same_v<Number, double> && rounding.keeps_remainders) {
    for (std::size_t i = 0; i < work.out.count / 2; ++i) loader.split(i, work.out);
    return;
  }
  float* __restrict out = work.out.data;
  // The floats from `first` to `end` are stored ones, and the loop over them vectorises.
  const auto start = static_cast<std::ptrdiff_t>(work.in.window.start * Parts::count);
  const auto stored = static_cast<std::ptrdiff_t>(work.in.window.count * Parts::count);
  const auto within = [&](std::ptrdiff_t index) {
    return std::min(static_cast<std::size_t>(std::max<std::ptrdiff_t>(index, 0)), work.out.count);
  };
  const std::size_t first = within(-start);
  const std::size_t end = within(stored - start);
  const auto shift = static_cast<std::size_t>(start);
  for (std::size_t i = 0; i < first; ++i) out[i] = loader(i);
  if (rounding.centering == Centering::none && rounding.gain == 1) {
    const auto* numbers = reinterpret_cast<const Number*>(work.in.data);
    constexpr float scale = std::is_integral_v<Number> ? 1.0F / 32768 : 1;
    for (std::size_t i = first; i < end; ++i)
      out[i] = static_cast<float>(numbers[i + shift]) * scale;
  } else {
    for (std::size_t i = first; i < end; ++i) out[i] = loader.stored(i + shift);
  }
  if (work.in.window.edge == Edge::zeros && Parts::count == 1 && end < work.out.count) {
    std::fill(out + end, out + work.out.count, loader(end));
  } else {
    for (std::size_t i = end; i < work.out.count; ++i) out[i] = loader(i);
  }
}

void round_samples(DType dtype, const LoadWork& work, const Rounding& rounding,
                   const Moments& moments) {
  with_sample_type(dtype, [&]<class Sample>(Sample /*type*/) {
    round_typed<SampleParts<Sample>>(work, rounding, moments);
  });
}

SampleBounds bounds_of(Span<const double> samples) {
  const hn::ScalableTag<double> doubles;
  SampleBounds bounds;
  auto least = hn::Set(doubles, bounds.least);
  auto greatest = hn::Set(doubles, bounds.greatest);
  auto nans = hn::IsNaN(least);
  std::size_t i = 0;
  for (; i + hn::Lanes(doubles) <= samples.size(); i += hn::Lanes(doubles)) {
    const auto x = hn::LoadU(doubles, &samples[i]);
    least = hn::Min(least, x);
    greatest = hn::Max(greatest, x);
    nans = hn::Or(nans, hn::IsNaN(x));
  }
  bounds = {hn::GetLane(hn::MinOfLanes(doubles, least)),
            hn::GetLane(hn::MaxOfLanes(doubles, greatest)), !hn::AllFalse(doubles, nans)};
  for (; i < samples.size(); ++i) {
    bounds = {std::min(bounds.least, samples[i]), std::max(bounds.greatest, samples[i]),
              bounds.has_nan || std::isnan(samples[i])};
  }
  return bounds;
}

// As integers, magnitudes keep their order, NaN is above all, and the maximum vectorises.
float peak_of(Span<const float> samples) {
  std::int32_t peak = 0;
  for (const float x : samples) peak = std::max(peak, std::bit_cast<std::int32_t>(x) & 0x7fffffff);
  return std::bit_cast<float>(peak);
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

Moments moments_of(DType dtype, const LoadWork::Stored& in) {
  return PLANEFLOW_SIMD(moments_of)(dtype, in);
}

void round_samples(DType dtype, const LoadWork& work, const Rounding& rounding,
                   const Moments& moments) {
  PLANEFLOW_SIMD(round_samples)(dtype, work, rounding, moments);
}

SampleBounds bounds_of(Span<const double> samples) { return PLANEFLOW_SIMD(bounds_of)(samples); }

float peak_of(Span<const float> samples) { return PLANEFLOW_SIMD(peak_of)(samples); }

Extremes extremes_of(Span<const float> values) { return PLANEFLOW_SIMD(extremes_of)(values); }

void store_halves(Span<const float> values, std::uint16_t* out) {
  PLANEFLOW_SIMD(store_halves)(values, out);
}

void store_bytes(Span<const float> values, ByteScale scale, std::uint8_t* out) {
  PLANEFLOW_SIMD(store_bytes)(values, scale, out);
}

}  // namespace planeflow::detail
#endif
