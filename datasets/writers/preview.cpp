#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <planeflow/detail/sizes.hpp>

#include "refuse.hpp"
#include "writers/extras.hpp"

namespace planeflow::datasets {
namespace {

using Colour = std::array<unsigned char, 3>;

constexpr std::size_t most_tiles = 16;
constexpr std::size_t sheet_width = 1280;
constexpr std::size_t gap = 6;
/// The most of a plane's rows that go into one row of pixels.
constexpr std::size_t rows_averaged = 4;

/// From dark violet over teal to yellow, in even steps of Oklab's lightness: equal differences look
/// equal, in grey too.
Colour colour_at(double share) {
  const double lightness = 0.22 + 0.72 * share;
  const double hue = (300 - 195 * share) * M_PI / 180;
  const double chroma = 0.09 + 0.22 * share * (share - 0.55);
  const double a = chroma * std::cos(hue);
  const double b = chroma * std::sin(hue);
  // Oklab to cone responses, and those to linear sRGB.
  const std::array cones{std::pow(lightness + 0.39634 * a + 0.21580 * b, 3),
                         std::pow(lightness - 0.10556 * a - 0.06385 * b, 3),
                         std::pow(lightness - 0.08948 * a - 1.29149 * b, 3)};
  const auto channel = [&](double l, double m, double s) {
    const double linear = std::clamp(l * cones[0] + m * cones[1] + s * cones[2], 0.0, 1.0);
    const double encoded =
        linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
    return static_cast<unsigned char>(std::lround(255 * encoded));
  };
  return {channel(4.07674, -3.30771, 0.23097), channel(-1.26844, 2.60976, -0.34132),
          channel(-0.00420, -0.70342, 1.70761)};
}

float value_at(const std::byte* data, std::size_t index, DType dtype) {
  if (dtype == dtype_of<std::uint8_t>) return static_cast<float>(data[index]);
  if (dtype == dtype_of<Float16>)
    return static_cast<float>(reinterpret_cast<const Float16*>(data)[index]);
  return reinterpret_cast<const float*>(data)[index];
}

/// The elements under a pixel: at least one.
std::pair<std::size_t, std::size_t> under(std::size_t pixel, std::size_t pixels,
                                          std::size_t elements) {
  const std::size_t begin = pixel * elements / pixels;
  return {begin, std::max((pixel + 1) * elements / pixels, begin + 1)};
}

/// A plane averaged down, or stretched, to `tile`.
std::vector<double> resample(const Planes& planes, const Writer& writer, std::size_t plane,
                             Shape tile) {
  const Shape shape = planes.shape(plane);
  const std::size_t width = shape.columns * shape.channels;
  std::vector<double> pixels(tile.size());
  std::vector<std::byte> row(width * planes.dtype().bytes);
  for (std::size_t y = 0; y < tile.rows; ++y) {
    const auto [top, bottom] = under(y, tile.rows, shape.rows);
    const std::size_t rows = std::min(bottom - top, rows_averaged);
    for (std::size_t pick = 0; pick < rows; ++pick) {
      writer.read(plane, (top + pick * (bottom - top) / rows) * row.size(), row);
      for (std::size_t x = 0; x < tile.columns; ++x) {
        const auto [left, right] = under(x, tile.columns, shape.columns);
        const std::size_t values = (right - left) * shape.channels;
        double sum = 0;
        for (std::size_t i = 0; i < values; ++i)
          sum += value_at(row.data(), left * shape.channels + i, planes.dtype());
        pixels[y * tile.columns + x] += sum / static_cast<double>(values * rows);
      }
    }
  }
  return pixels;
}

std::string encode(const std::vector<Colour>& pixels, Shape sheet) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(sheet.columns),
                  .height = static_cast<png_uint_32>(sheet.rows),
                  .format = PNG_FORMAT_RGB};
  std::string bytes(2 * pixels.size() * sizeof(Colour), '\0');
  png_alloc_size_t size = bytes.size();
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    refuse_output("cannot encode the preview: {}", image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::string make_preview(const Planes& planes, const Writer& writer) {
  const std::size_t tiles = std::min(planes.count(), most_tiles);
  const auto across = static_cast<std::size_t>(std::ceil(std::sqrt(tiles)));
  const std::size_t width = std::min<std::size_t>((sheet_width - gap) / across - gap, 640);
  const Shape tile{planes.shape(0).rows == planes.shape(0).columns ? width : width * 5 / 8, width};
  const Shape sheet{detail::divide_up(tiles, across) * (tile.rows + gap) + gap,
                    across * (tile.columns + gap) + gap};
  std::vector<Colour> pixels(sheet.size(), {255, 255, 255});
  const bool rows_rise = planes.preparation().chain().rows_rise();
  std::array<Colour, 256> palette{};
  for (std::size_t level = 0; level < palette.size(); ++level)
    palette.at(level) = colour_at(static_cast<double>(level) / 255);

  for (std::size_t index = 0; index < tiles; ++index) {
    const std::vector<double> values =
        resample(planes, writer, index * planes.count() / tiles, tile);
    const auto [least, greatest] = std::ranges::minmax(values);
    const std::size_t top = gap + index / across * (tile.rows + gap);
    const std::size_t left = gap + index % across * (tile.columns + gap);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t y = rows_rise ? tile.rows - 1 - i / width : i / width;
      const double share = greatest > least ? (values[i] - least) / (greatest - least) : 0;
      pixels[(top + y) * sheet.columns + left + i % width] =
          palette.at(static_cast<std::size_t>(share * 255));
    }
  }
  return encode(pixels, sheet);
}

}  // namespace planeflow::datasets
