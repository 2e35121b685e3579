#include <planeflow/strided.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include <planeflow/error.hpp>

namespace planeflow {
namespace {

struct Int24 {
  std::array<std::byte, 3> bytes;
};

template <class From>
constexpr DType stored_type = dtype_of<From>;
template <>
constexpr DType stored_type<Int24>{DType::Kind::signed_integer, sizeof(Int24)};

template <class From, bool swapped>
auto load_number(const std::byte* from) {
  std::array<std::byte, sizeof(From)> bytes{};
  std::memcpy(bytes.data(), from, sizeof(From));
  if constexpr (swapped) std::ranges::reverse(bytes);
  if constexpr (std::is_same_v<From, bool>) {
    return bytes[0] != std::byte{};
  } else if constexpr (std::is_same_v<From, Int24>) {
    return std::bit_cast<std::int32_t>(std::array{std::byte{}, bytes[0], bytes[1], bytes[2]}) >> 8;
  } else if constexpr (std::is_same_v<From, Float16>) {
    return static_cast<float>(std::bit_cast<Float16>(bytes));
  } else {
    return std::bit_cast<From>(bytes);
  }
}

template <class From, class To>
void convert_numbers(const SampleFormat& format, const std::byte* from, std::ptrdiff_t stride,
                     std::span<std::byte> to) {
  const auto each = [=](auto swapped, auto step, auto change) {
    for (std::size_t i = 0; i < to.size() / sizeof(To); ++i) {
      const std::byte* at = from + static_cast<std::ptrdiff_t>(i) * step;
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here
      const auto value = static_cast<To>(change(load_number<From, decltype(swapped)::value>(at)));
      std::memcpy(to.data() + i * sizeof(To), &value, sizeof(To));
    }
  };
  const auto with = [&](auto change) {
    if (format.swapped) return each(std::true_type(), stride, change);
    if (stride != sizeof(From)) return each(std::false_type(), stride, change);
    // A constant step lets the compiler use vector instructions.
    each(std::false_type(), std::integral_constant<std::ptrdiff_t, sizeof(From)>(), change);
  };
  if (format.scale == 1 && format.offset == 0) return with(std::identity());
  with([scale = format.scale, offset = format.offset](auto number) {
    return static_cast<double>(number) * scale + offset;
  });
}

/// For numbers that keep their type.
template <std::size_t Bytes>
void copy_numbers(const SampleFormat& format, const std::byte* from, std::ptrdiff_t stride,
                  std::span<std::byte> to) {
  if (stride == Bytes) {
    std::copy_n(from, to.size(), to.data());
  } else {
    for (std::size_t i = 0; i < to.size() / Bytes; ++i)
      std::memcpy(&to[i * Bytes], from + static_cast<std::ptrdiff_t>(i) * stride, Bytes);
  }
  for (std::size_t at = 0; format.swapped && at < to.size(); at += Bytes)
    std::ranges::reverse(to.subspan(at, Bytes));
}

DType type_of_parts(DType type) {
  return type.kind == DType::Kind::complex ? DType{DType::Kind::floating, type.bytes / 2} : type;
}

std::size_t signal_count(const StridedArray& array) {
  return std::accumulate(array.shape.begin(), array.shape.end() - 1, std::size_t{1},
                         std::multiplies<>());
}

Lengths strided_lengths(const std::vector<StridedArray>& arrays) {
  if (arrays.size() == 1) return {signal_count(arrays[0]), arrays[0].shape.back()};
  std::vector<std::size_t> lengths;
  for (const StridedArray& array : arrays) {
    lengths.insert(lengths.end(), signal_count(array), array.shape.back());
  }
  return Lengths(lengths);
}

class StridedSource final : public Source {
 public:
  StridedSource(std::vector<StridedArray> arrays, DType to)
      : Source(to, strided_lengths(arrays)), arrays_(std::move(arrays)) {
    std::vector<std::size_t> counts;
    for (const StridedArray& array : arrays_) {
      counts.push_back(signal_count(array));
      converters_.emplace_back(SampleFormat{array.dtype, array.swapped}, to);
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
  std::vector<SampleConverter> converters_;
  Lengths signals_by_array_;
};

}  // namespace

SampleConverter::SampleConverter(const SampleFormat& from, DType to)
    : part_{type_of_parts(from.dtype), from.swapped, from.scale, from.offset},
      is_complex_(from.dtype.kind == DType::Kind::complex),
      sample_bytes_(to.bytes) {
  const DType to_part = type_of_parts(to);
  const auto choose = [&]<class From>(From /*model*/) {
    if (part_.dtype != stored_type<From>) return;
    if (to_part == dtype_of<float>) convert_ = convert_numbers<From, float>;
    if (to_part == dtype_of<double>) convert_ = convert_numbers<From, double>;
    if (to == from.dtype && from.scale == 1 && from.offset == 0)
      convert_ = copy_numbers<sizeof(From)>;
  };
  std::apply([&](auto... models) { (choose(models), ...); },
             std::tuple<bool, std::int8_t, std::int16_t, Int24, std::int32_t, std::int64_t,
                        std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Float16, float,
                        double, long double>());
  if (convert_ == nullptr || is_complex_ != (to.kind == DType::Kind::complex)) {
    throw Error(Error::Kind::invalid_argument,
                "samples of " + from.dtype.name() + " cannot be read as " + to.name());
  }
}

void SampleConverter::operator()(const std::byte* from, std::ptrdiff_t stride,
                                 std::span<std::byte> to) const {
  if (!is_complex_) return convert_(part_, from, stride, to);
  const auto part_stride = static_cast<std::ptrdiff_t>(part_.dtype.bytes);
  if (stride == 2 * part_stride) return convert_(part_, from, part_stride, to);
  for (std::size_t i = 0; i < to.size() / sample_bytes_; ++i) {
    convert_(part_, from + static_cast<std::ptrdiff_t>(i) * stride, part_stride,
             to.subspan(i * sample_bytes_, sample_bytes_));
  }
}

std::shared_ptr<Source> strided_source(std::vector<StridedArray> arrays, DType dtype) {
  for (const StridedArray& array : arrays) {
    if (!array.shape.empty() && array.shape.size() == array.strides.size()) continue;
    throw Error(Error::Kind::invalid_argument,
                "a strided array needs at least one axis, and a stride for each");
  }
  return std::make_shared<StridedSource>(std::move(arrays), dtype);
}

}  // namespace planeflow
