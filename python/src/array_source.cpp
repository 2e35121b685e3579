#include "array_source.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include <planeflow/error.hpp>

namespace planeflow::python {
namespace {

using Convert = void (*)(const std::byte* from, std::ptrdiff_t stride, std::span<std::byte> to);

template <class From, class To, bool swapped>
void convert(const std::byte* from, std::ptrdiff_t stride, std::span<std::byte> to) {
  if (std::is_same_v<From, To> && !swapped && stride == sizeof(To)) {
    std::copy_n(from, to.size(), to.data());
    return;
  }
  for (std::size_t i = 0; i < to.size() / sizeof(To); ++i) {
    std::array<std::byte, sizeof(From)> bytes{};
    std::memcpy(bytes.data(), from + static_cast<std::ptrdiff_t>(i) * stride, sizeof(From));
    if (swapped) std::ranges::reverse(bytes);
    using Number = std::conditional_t<std::is_same_v<From, Float16>, float, From>;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here
    const auto value = static_cast<To>(static_cast<Number>(std::bit_cast<From>(bytes)));
    std::memcpy(to.data() + i * sizeof(To), &value, sizeof(To));
  }
}

/// Each part of a complex number has its bytes in the array's order.
template <class From, class To, bool swapped>
void convert_complex(const std::byte* from, std::ptrdiff_t stride, std::span<std::byte> to) {
  constexpr std::size_t size = 2 * sizeof(To);
  if (stride == 2 * sizeof(From)) return convert<From, To, swapped>(from, sizeof(From), to);
  for (std::size_t i = 0; i < to.size() / size; ++i) {
    convert<From, To, swapped>(from + static_cast<std::ptrdiff_t>(i) * stride, sizeof(From),
                               to.subspan(i * size, size));
  }
}

template <class To>
Convert complex_converter_to(const StridedArray& array) {
  if (array.dtype == dtype_of<std::complex<float>>) {
    return array.swapped ? convert_complex<float, To, true> : convert_complex<float, To, false>;
  }
  if (array.dtype == dtype_of<std::complex<double>>) {
    return array.swapped ? convert_complex<double, To, true> : convert_complex<double, To, false>;
  }
  throw Error(Error::Kind::invalid_argument, "complex samples cannot be of " + array.dtype.name());
}

template <class To, class From, class... Others>
Convert find_converter(const StridedArray& array) {
  if (array.dtype == dtype_of<From>) {
    return array.swapped ? convert<From, To, true> : convert<From, To, false>;
  }
  if constexpr (sizeof...(Others) > 0) {
    return find_converter<To, Others...>(array);
  } else {
    throw Error(Error::Kind::invalid_argument, "samples cannot be of " + array.dtype.name());
  }
}

template <class To>
Convert converter_to(const StridedArray& array) {
  return find_converter<To, float, double, Float16, bool, std::int8_t, std::int16_t, std::int32_t,
                        std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(
      array);
}

Convert converter(const StridedArray& array, DType to) {
  if (to == dtype_of<std::int16_t>) return find_converter<std::int16_t, std::int16_t>(array);
  if (to == dtype_of<std::complex<float>>) return complex_converter_to<float>(array);
  if (to == dtype_of<std::complex<double>>) return complex_converter_to<double>(array);
  return to == dtype_of<float> ? converter_to<float>(array) : converter_to<double>(array);
}

std::size_t signal_count(const StridedArray& array) {
  return std::accumulate(array.shape.begin(), array.shape.end() - 1, std::size_t{1},
                         std::multiplies<>());
}

Lengths lengths_of(const std::vector<StridedArray>& arrays) {
  if (arrays.size() == 1) return {signal_count(arrays[0]), arrays[0].shape.back()};
  std::vector<std::size_t> lengths;
  for (const StridedArray& array : arrays) {
    lengths.insert(lengths.end(), signal_count(array), array.shape.back());
  }
  return Lengths(lengths);
}

class ArraySource : public Source {
 public:
  ArraySource(std::vector<StridedArray> arrays, DType to)
      : Source(to, lengths_of(arrays)), arrays_(std::move(arrays)) {
    std::vector<std::size_t> counts;
    for (const StridedArray& array : arrays_) {
      counts.push_back(signal_count(array));
      converters_.push_back(converter(array, to));
    }
    signals_by_array_ = Lengths(counts);
  }

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    const std::size_t number = signals_by_array_.item_at(item);
    const StridedArray& array = arrays_[number];
    std::size_t row = item - signals_by_array_.start(number);
    std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(first) * array.strides.back();
    for (std::size_t axis = array.shape.size() - 1; axis-- > 0; row /= array.shape[axis]) {
      offset += static_cast<std::ptrdiff_t>(row % array.shape[axis]) * array.strides[axis];
    }
    converters_[number](array.data + offset, array.strides.back(), to);
  }

 private:
  std::vector<StridedArray> arrays_;
  std::vector<Convert> converters_;
  Lengths signals_by_array_;
};

}  // namespace

std::shared_ptr<Source> array_source(std::vector<StridedArray> arrays, DType dtype) {
  return std::make_shared<ArraySource>(std::move(arrays), dtype);
}

}  // namespace planeflow::python
