#include <planeflow/detail/npy_reader.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>
#include <vector>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/error.hpp>

namespace planeflow::detail {
namespace {

template <class To, class From, class Widen>
void convert_all(std::span<const std::byte> from, To* to, const Widen& widen) {
  for (std::size_t i = 0; i < from.size() / sizeof(From); ++i) {
    From value{};
    std::memcpy(&value, &from[i * sizeof(From)], sizeof(From));
    to[i] = static_cast<To>(widen(value));
  }
}

template <class To>
void convert(DType type, std::span<const std::byte> from, To* to) {
  const auto as = [&]<class From>(From /*model*/) {
    if (type == dtype_of<From>) convert_all<To, From>(from, to, std::identity());
  };
  std::apply([&](auto... models) { (as(models), ...); },
             std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                        std::uint16_t, std::uint32_t, std::uint64_t, float, double, long double>());
  if (type == dtype_of<Float16>)
    convert_all<To, Float16>(from, to, [](Float16 x) { return float(x); });
  if (type == dtype_of<bool>)
    convert_all<To, std::uint8_t>(from, to, [](auto b) { return b != 0; });
}

}  // namespace

NpyReader::NpyReader(const std::filesystem::path& path)
    : file_(path), header_(read_npy_header(file_)) {
  if (header_.type.kind == DType::Kind::complex) {
    throw Error(Error::Kind::invalid_data,
                "cannot read " + path.string() +
                    ": it holds complex numbers; save the real part or the magnitude");
  }
  const auto long_axes = std::ranges::count_if(header_.shape, [](auto axis) { return axis > 1; });
  if (long_axes <= 1) header_.fortran_order = false;
}

void NpyReader::read(std::size_t first, DType type, std::span<std::byte> to) const {
  if (type == header_.type) {
    read_raw(first, to);
    return;
  }
  const std::size_t count = to.size() / type.bytes;
  const std::size_t batch = 4 * MiB / header_.type.bytes;
  std::vector<std::byte> raw;
  for (std::size_t done = 0; done < count; done += batch) {
    raw.resize(std::min(batch, count - done) * header_.type.bytes);
    read_raw(first + done, raw);
    if (type == dtype_of<float>) {
      convert(header_.type, raw, reinterpret_cast<float*>(to.data()) + done);
    } else {
      convert(header_.type, raw, reinterpret_cast<double*>(to.data()) + done);
    }
  }
}

void NpyReader::read_raw(std::size_t first, std::span<std::byte> to) const {
  const std::size_t element = header_.type.bytes;
  if (header_.fortran_order) {
    gather_transposed(first, to);
  } else {
    file_.read(header_.data_offset + first * element, to);
  }
  for (std::size_t at = 0; header_.big_endian && at < to.size(); at += element) {
    std::ranges::reverse(to.subspan(at, element));
  }
}

// In Fortran order the wanted rows make one short run in each column. Runs that lie close together
// are fetched in one read.
void NpyReader::gather_transposed(std::size_t first, std::span<std::byte> to) const {
  if (to.empty()) return;
  const std::vector<std::size_t>& shape = header_.shape;
  const std::size_t element = header_.type.bytes;
  const std::size_t count = to.size() / element;
  const std::size_t total = header_.data_bytes() / element;
  const std::size_t columns = total / shape.front();
  const std::size_t read_ahead =
      shape.size() == 2 && shape.front() * element <= page_bytes ? 64 * KiB / element : 0;

  std::vector<std::byte> buffer;
  std::size_t buffered = 0;
  for (std::size_t at = first; at < first + std::min(count, columns); ++at) {
    // The same index, with its axes reversed.
    std::size_t start = 0;
    std::size_t rest = at;
    for (auto axis = shape.rbegin(); axis != shape.rend(); ++axis) {
      start = start * *axis + rest % *axis;
      rest /= *axis;
    }
    const std::size_t rows = divide_up(first + count - at, columns);
    if (start < buffered || (start + rows - buffered) * element > buffer.size()) {
      buffered = start;
      buffer.resize(std::min(std::max(rows, read_ahead), total - start) * element);
      file_.read(header_.data_offset + start * element, buffer);
    }
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(&to[(at - first + row * columns) * element],
                  &buffer[(start - buffered + row) * element], element);
    }
  }
}

}  // namespace planeflow::detail
