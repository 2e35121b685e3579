#include "io/npy_writer.hpp"

#include <fcntl.h>

namespace planeflow::detail {

NpyWriter::NpyWriter(const std::filesystem::path& path, PendingFile::IfExists if_exists,
                     NpyType type, const std::vector<std::size_t>& shape)
    : header_(make_npy_header(type, shape)),
      pending_(path, if_exists,
               header_.size() + NpyHeader{.type = type, .shape = shape}.data_bytes()) {
  pending_.write_text(header_);
}

void NpyWriter::write(std::size_t offset, std::span<const std::byte> from) const {
  pending_.file().write(header_.size() + offset, from);
  // The disk starts now, rather than at the final sync.
  sync_file_range(pending_.file().descriptor(), static_cast<off_t>(header_.size() + offset),
                  static_cast<off_t>(from.size()), SYNC_FILE_RANGE_WRITE);
}

}  // namespace planeflow::detail
