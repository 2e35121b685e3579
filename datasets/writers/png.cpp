#include "writers/png.hpp"

#include <png.h>
#include <zlib.h>

#include <csetjmp>
#include <cstring>
#include <fstream>
#include <string_view>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// Takes the bytes without an allocation, since no exception may pass through libpng.
void append_to_span(png_structp png, png_bytep bytes, std::size_t count) {
  auto& room = *static_cast<std::span<char>*>(png_get_io_ptr(png));
  if (count > room.size()) png_longjmp(png, 1);
  std::memcpy(room.data(), bytes, count);
  room = room.subspan(count);
}

/// libpng's failures jump back here, so no local may have a destructor.
bool write_image(png_structp png, png_infop info, const Shape& shape, png_bytepp rows) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;  // NOLINT(cert-err52-cpp)
  png_set_IHDR(png, info, static_cast<png_uint_32>(shape.columns),
               static_cast<png_uint_32>(shape.rows), 8,
               shape.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // Planes have few repeats, so a search for them, or for the best filter, costs more than it
  // saves.
  png_set_filter(png, 0, PNG_FILTER_SUB);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, info);
  png_write_image(png, rows);
  png_write_end(png, nullptr);
  return true;
}

}  // namespace

std::string encode_png(std::span<const std::byte> pixels, const Shape& shape, bool rows_rise) {
  std::vector<png_bytep> rows(shape.rows);
  for (std::size_t row = 0; row < shape.rows; ++row) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libpng only reads them
    auto* start = const_cast<std::byte*>(&pixels[row * shape.columns * shape.channels]);
    rows[rows_rise ? shape.rows - 1 - row : row] = reinterpret_cast<png_bytep>(start);
  }
  std::string bytes((pixels.size() + shape.rows) / 4 * 5 + 1024, '\0');
  std::span<char> room = bytes;
  png_structp png = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp own, png_const_charp) { png_longjmp(own, 1); },
      [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(png, &room, append_to_span, [](png_structp) {});
  const bool written = info != nullptr && write_image(png, info, shape, rows.data());
  png_destroy_write_struct(&png, &info);
  if (!written) refuse_output("cannot encode an image of {} x {}", shape.rows, shape.columns);
  bytes.resize(bytes.size() - room.size());
  return bytes;
}

std::vector<std::byte> decode_png(const std::filesystem::path& path, const Shape& shape,
                                  bool rows_rise) {
  std::vector<std::byte> pixels(shape.size());
  png_image image{.version = PNG_IMAGE_VERSION};
  const bool fits = png_image_begin_read_from_file(&image, path.c_str()) != 0 &&
                    image.height == shape.rows && image.width == shape.columns;
  image.format = shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  const auto pitch = static_cast<png_int_32>(shape.columns * shape.channels);
  if (!fits || png_image_finish_read(&image, nullptr, pixels.data(), rows_rise ? -pitch : pitch,
                                     nullptr) == 0) {
    png_image_free(&image);
    refuse_output("cannot read {} back as an image of {} x {}", path.string(), shape.rows,
                  shape.columns);
  }
  return pixels;
}

bool is_whole_png(const std::filesystem::path& path) {
  constexpr std::string_view last_chunk = "IEND\xae\x42\x60\x82";
  std::string ending(last_chunk.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(-std::ssize(ending), std::ios::end).read(ending.data(), std::ssize(ending));
  return ending == last_chunk;
}

}  // namespace planeflow::datasets
