#include <planeflow/detail/npy_writer.hpp>

#include <planeflow/detail/npy_header.hpp>
#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {

NpyWriter::NpyWriter(DType type, const std::vector<std::size_t>& shape)
    : header_(make_npy_header(type, shape)),
      data_bytes_(NpyHeader{.type = type, .shape = shape}.data_bytes()) {}

void NpyWriter::write_header(const File& file) const {
  file.write(0, std::as_bytes(std::span(header_)));
}

void NpyWriter::write(const File& file, std::size_t offset, std::span<const std::byte> from) const {
  // Starting the disk on a part of a page would only make the next write wait for it, and small
  // files are quicker to sync all at once.
  if (from.size() >= 64 * KiB && data_bytes_ >= 16 * MiB) {
    file.write_through(header_.size() + offset, from);
  } else {
    file.write(header_.size() + offset, from);
  }
}

}  // namespace planeflow::detail
