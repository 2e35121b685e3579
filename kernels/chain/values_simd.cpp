#include "chain/values_simd.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#define HWY_TARGET_INCLUDE "chain/values_simd.cpp"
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
Moments typed_moments(const StoredSamples& samples) {
  Moments found{static_cast<double>(samples.count)};
  for (std::size_t part = 0; part < Parts::count; ++part) {
    const auto* numbers = reinterpret_cast<const typename Parts::Number*>(samples.data) + part;
    const auto sum = [&](const auto& term) {
      return sum_of<Parts::count>(numbers, samples.count, term);
    };
    const double first = sample_value(numbers[0]);
    const double mean = first + sum([=](double x) { return x - first; }) / found.count;
    found.mean[part] = mean;
    found.squares += sum([=](double x) { return (x - mean) * (x - mean); });
  }
  return found;
}

Moments moments_of(const StoredSamples& samples) {
  Moments result;
  with_sample_type(samples.dtype, [&]<class Sample>(Sample /*type*/) {
    result = typed_moments<SampleParts<Sample>>(samples);
  });
  return result;
}

template <class Parts>
HWY_NOINLINE void round_typed(StoredSamples samples, Scaling scaling, float* __restrict out) {
  const auto* numbers = reinterpret_cast<const typename Parts::Number*>(samples.data);
  for (std::size_t i = 0; i < samples.count * Parts::count; ++i) {
    out[i] = scaling(numbers[i], i % Parts::count);
  }
}

void round_samples(const StoredSamples& samples, Scaling scaling, float* out) {
  with_sample_type(samples.dtype, [&]<class Sample>(Sample /*type*/) {
    round_typed<SampleParts<Sample>>(samples, scaling, out);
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

Moments moments_of(const StoredSamples& samples) { return PLANEFLOW_SIMD(moments_of)(samples); }

void round_samples(const StoredSamples& samples, Scaling scaling, float* out) {
  PLANEFLOW_SIMD(round_samples)(samples, scaling, out);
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
