#include "readers/arrays/stored_array.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::datasets {
namespace {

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

  template <class To>
  void read_run(std::size_t first, std::span<To> to) {
    const std::size_t bytes = format.dtype.bytes;
    if (format.dtype == dtype_of<To> && !format.swapped)
      return read(first * bytes, std::as_writable_bytes(to));
    const SampleConverter convert(format, dtype_of<To>);
    const std::size_t batch = 256 * detail::KiB / bytes;
    for (std::size_t done = 0; done < to.size(); done += batch) {
      const std::span<To> some = to.subspan(done, std::min(batch, to.size() - done));
      buffer.resize(some.size() * bytes);
      read((first + done) * bytes, buffer);
      convert(buffer.data(), static_cast<std::ptrdiff_t>(bytes), std::as_writable_bytes(some));
    }
  }

  FileIndex extents;
  SampleFormat format;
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

StoredArray plain_array(std::vector<std::size_t> shape, bool column_major,
                        const SampleFormat& format, std::function<ReadBytes()> open) {
  StoredArray array{std::move(shape), column_major, format.dtype};
  // Such an array is refused by its layout.
  if (array.shape.size() > FileIndex().size()) return array;
  array.open = [extents = array.in_file_order(array.shape), format, open = std::move(open)] {
    return PlainBoxes{extents, format, open()};
  };
  return array;
}

StoredArray plain_array(const detail::NpyHeader& header, std::function<ReadBytes()> open) {
  return plain_array(header.shape, header.fortran_order, {header.type, header.big_endian},
                     std::move(open));
}

StoredArray array_in_file(std::vector<std::size_t> shape, bool column_major, const Location& path,
                          const PlainElements& elements) {
  StoredArray array =
      plain_array(std::move(shape), column_major, elements.format,
                  [path, elements] { return bytes_of_file(path, elements.offset); });
  array.plain = elements;
  return array;
}

ReadBytes bytes_of_file(const Location& path, std::size_t offset) {
  return [file = std::make_shared<OpenFile>(path), offset](
             std::size_t at, std::span<std::byte> to) { file->read(offset + at, to); };
}

}  // namespace planeflow::datasets
