// A .npy file: one array.

#include "readers/arrays/array_reader.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

std::unique_ptr<Reader> open_npy(const Location& path, const Inputs& inputs) {
  const detail::NpyHeader header = detail::read_npy_header(OpenFile(path), path);
  const auto open = [path, header]() -> ReadBytes {
    const auto file = std::make_shared<OpenFile>(path);
    const detail::NpyHeader now = detail::read_npy_header(*file, path);
    if (now.shape != header.shape || now.type != header.type)
      refuse_data("{} has changed during the run", path.string());
    return [file, start = now.data_offset](std::size_t offset, std::span<std::byte> to) {
      file->read(start + offset, to);
    };
  };
  auto reader = std::make_unique<ArrayReader>();
  StoredArray array = plain_array(header, open);
  array.plain = {header.data_offset, {header.type, header.big_endian}};
  reader->add(path, "", std::move(array), inputs);
  return reader;
}

}  // namespace

Format array_format() { return {.extensions = {".npy"}, .open = open_npy}; }

}  // namespace planeflow::datasets
