#include <planeflow/detail/npy_reader.hpp>

#include <algorithm>
#include <cstring>
#include <vector>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/strided.hpp>

namespace planeflow::detail {

NpyReader::NpyReader(const std::filesystem::path& path)
    : file_(path), header_(read_npy_header(file_)) {
  const auto long_axes = std::ranges::count_if(header_.shape, [](auto axis) { return axis > 1; });
  if (long_axes <= 1) header_.fortran_order = false;
}

void NpyReader::read(std::size_t first, DType type, std::span<std::byte> to) const {
  if (type == header_.type && !header_.big_endian) {
    read_raw(first, to);
    return;
  }
  const SampleConverter convert({header_.type, header_.big_endian}, type);
  const std::size_t count = to.size() / type.bytes;
  const std::size_t batch = 4 * MiB / header_.type.bytes;
  std::vector<std::byte> raw;
  for (std::size_t done = 0; done < count; done += batch) {
    const std::size_t some = std::min(batch, count - done);
    raw.resize(some * header_.type.bytes);
    read_raw(first + done, raw);
    convert(raw.data(), static_cast<std::ptrdiff_t>(header_.type.bytes),
            to.subspan(done * type.bytes, some * type.bytes));
  }
}

void NpyReader::read_raw(std::size_t first, std::span<std::byte> to) const {
  if (header_.fortran_order) return gather_transposed(first, to);
  file_.read(header_.data_offset + first * header_.type.bytes, to);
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
