#include "readers/arrays/stored_array.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::datasets {
namespace {

template <class From, class To>
void convert_elements(const std::byte* from, bool is_scaled, std::span<To> to) {
  const auto each = [&](const auto& change) {
    for (std::size_t i = 0; i < to.size(); ++i) {
      From value{};
      std::memcpy(&value, from + i * sizeof(From), sizeof(From));
      to[i] = static_cast<To>(change(value));
    }
  };
  if constexpr (std::is_same_v<From, Float16>) {
    each([](Float16 value) { return static_cast<float>(value); });
  } else if constexpr (std::is_integral_v<From> && sizeof(From) <= 4) {
    constexpr double half = std::numeric_limits<std::make_signed_t<From>>::max() + 1.0;
    constexpr double zero = std::is_signed_v<From> ? 0 : half;
    if (is_scaled) return each([](From value) { return (value - zero) / half; });
    each(std::identity());
  } else {
    each(std::identity());
  }
}

template <class To>
void convert_bytes(const Encoding& encoding, std::span<std::byte> from, std::span<To> to) {
  const std::size_t bytes = encoding.type.bytes;
  for (std::size_t at = 0; encoding.big_endian && at < from.size(); at += bytes)
    std::ranges::reverse(from.subspan(at, bytes));
  if (encoding.type == dtype_of<bool>) {
    std::ranges::transform(from, to.begin(),
                           [](std::byte value) { return static_cast<To>(value != std::byte{}); });
  }
  const auto as = [&]<class From>(From /*model*/) {
    if (encoding.type == dtype_of<From>)
      convert_elements<From>(from.data(), encoding.is_scaled, to);
  };
  std::apply(
      [&](auto... models) { (as(models), ...); },
      std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                 std::uint32_t, std::uint64_t, Float16, float, double, long double>());
}

struct PlainBoxes {
  void operator()(const ArrayBox& box, Samples samples) {
    std::visit([&](auto to) { read_box(box, to); }, samples);
  }

  template <class To>
  void read_box(ArrayBox box, std::span<To> to) {
    // Whole rows, and then whole slabs, make one run.
    std::size_t run = std::exchange(box.count[2], 1);
    if (run == extents[2]) run *= std::exchange(box.count[1], 1);
    if (run == extents[2] * extents[1]) run *= std::exchange(box.count[0], 1);
    for (std::size_t slab = box.start[0]; slab < box.start[0] + box.count[0]; ++slab) {
      for (std::size_t row = box.start[1]; row < box.start[1] + box.count[1]; ++row) {
        read_run((slab * extents[1] + row) * extents[2] + box.start[2], to.first(run));
        to = to.subspan(run);
      }
    }
  }

  void read_run(std::size_t first, std::span<std::complex<float>> to) {
    read_run(2 * first, std::span(reinterpret_cast<float*>(to.data()), 2 * to.size()));
  }

  template <class To>
  void read_run(std::size_t first, std::span<To> to) {
    const std::size_t bytes = encoding.type.bytes;
    if (encoding.type == dtype_of<To> && !encoding.big_endian)
      return read(first * bytes, std::as_writable_bytes(to));
    const std::size_t batch = 256 * detail::KiB / bytes;
    for (std::size_t done = 0; done < to.size(); done += batch) {
      const std::span<To> some = to.subspan(done, std::min(batch, to.size() - done));
      buffer.resize(some.size() * bytes);
      read((first + done) * bytes, buffer);
      convert_bytes(encoding, buffer, some);
    }
  }

  FileIndex extents;
  /// Of each part, if the elements are complex.
  Encoding encoding;
  ReadBytes read;
  std::vector<std::byte> buffer{};
};

}  // namespace

FileIndex StoredArray::in_file_order(const std::vector<std::size_t>& extents) const {
  FileIndex index{1, 1, 1};
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    index.at(file_axis(axis)) = extents[axis];
  return index;
}

StoredArray plain_array(std::vector<std::size_t> shape, bool column_major, const Encoding& encoding,
                        std::function<ReadBytes()> open) {
  StoredArray array{std::move(shape), column_major, encoding.type};
  // Such an array is refused by its layout.
  if (array.shape.size() > FileIndex().size()) return array;
  Encoding numbers = encoding;
  if (array.type.kind == DType::Kind::complex)
    numbers.type = {DType::Kind::floating, array.type.bytes / 2};
  array.open = [extents = array.in_file_order(array.shape), numbers, open = std::move(open)] {
    return PlainBoxes{extents, numbers, open()};
  };
  return array;
}

StoredArray plain_array(const detail::NpyHeader& header, std::function<ReadBytes()> open) {
  return plain_array(header.shape, header.fortran_order, {header.type, header.big_endian},
                     std::move(open));
}

ReadBytes bytes_of_file(const std::filesystem::path& path, std::size_t offset) {
  return [file = std::make_shared<detail::File>(path), offset](
             std::size_t at, std::span<std::byte> to) { file->read(offset + at, to); };
}

}  // namespace planeflow::datasets
