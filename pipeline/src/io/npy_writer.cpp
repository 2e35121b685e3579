#include <planeflow/detail/npy_writer.hpp>

namespace planeflow::detail {

NpyWriter::NpyWriter(const std::filesystem::path& path, DType type,
                     const std::vector<std::size_t>& shape)
    : header_(make_npy_header(type, shape)),
      pending_(path, IfExists::replace,
               header_.size() + NpyHeader{.type = type, .shape = shape}.data_bytes()) {
  pending_.write_text(header_);
}

void NpyWriter::write(std::size_t offset, std::span<const std::byte> from) const {
  pending_.file().write_through(header_.size() + offset, from);
}

}  // namespace planeflow::detail
