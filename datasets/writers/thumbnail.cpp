#include "writers/thumbnail.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

namespace planeflow::datasets {
namespace {

/// The most of a plane's rows that go into one row of pixels.
constexpr std::size_t rows_averaged = 4;
constexpr std::size_t values_read_at_once = 65'536;

/// The elements under a pixel: at least one.
std::pair<std::size_t, std::size_t> under(std::size_t pixel, std::size_t pixels,
                                          std::size_t elements) {
  const std::size_t begin = pixel * elements / pixels;
  return {begin, std::max((pixel + 1) * elements / pixels, begin + 1)};
}

/// A plane's values, read in pieces. A level of uint8 gives what it stands for, if that is known.
class StoredValues {
 public:
  StoredValues(const Planes& planes, const PlaneReader& reader, std::size_t plane)
      : reader_(&reader),
        plane_(plane),
        dtype_(planes.number_type()),
        span_(planes.plane_chain().meaning().span.value_or(Extremes{0, 255})) {}

  /// It reads ahead no further than to `end`.
  double at(std::size_t index, std::size_t end) {
    if (index < held_.first || index >= held_.end()) {
      held_ = {index, std::min(values_read_at_once, end - index)};
      bytes_.resize(held_.count * dtype_.bytes);
      reader_->read(plane_, index * dtype_.bytes, bytes_);
    }
    index -= held_.first;
    if (dtype_ == dtype_of<float>) return reinterpret_cast<const float*>(bytes_.data())[index];
    if (dtype_ == dtype_of<Float16>)
      return static_cast<float>(reinterpret_cast<const Float16*>(bytes_.data())[index]);
    return std::lerp(double{span_.least}, double{span_.greatest},
                     std::to_integer<int>(bytes_[index]) / 255.0);
  }

 private:
  const PlaneReader* reader_;
  std::size_t plane_;
  DType dtype_;
  Extremes span_;
  Interval held_;
  std::vector<std::byte> bytes_;
};

}  // namespace

std::vector<double> thumbnail(const Planes& planes, const PlaneReader& reader, std::size_t plane,
                              const Shape& size) {
  const Shape shape = planes.shape(plane);
  const std::size_t channels = shape.channels == 3 ? 3 : 1;
  StoredValues values(planes, reader, plane);
  std::vector<double> pixels(size.rows * size.columns * channels);
  std::vector<std::size_t> counts(size.rows * size.columns);
  const TimelineColumns* timeline = planes.columns();
  const std::size_t width = strip_width(planes, plane);
  for (std::size_t first = 0; first < shape.columns; first += width) {
    const Interval strip{first, std::min(width, shape.columns - first)};
    const std::vector<bool> is_gap =
        timeline != nullptr ? timeline->gaps(strip) : std::vector<bool>();
    if (timeline != nullptr && std::ranges::count(is_gap, false) == 0) continue;
    const auto add_row = [&](std::size_t row, std::size_t y) {
      const std::size_t end =
          timeline != nullptr ? (row * shape.columns + strip.end()) * shape.channels : shape.size();
      for (std::size_t x = 0; x < size.columns; ++x) {
        const auto [left, right] = under(x, size.columns, shape.columns);
        for (std::size_t column = std::max(left, first); column < std::min(right, strip.end());
             ++column) {
          if (timeline != nullptr && is_gap[column - first]) continue;
          const std::size_t pixel = y * size.columns + x;
          const std::size_t place = (row * shape.columns + column) * shape.channels;
          for (std::size_t channel = 0; channel < channels; ++channel) {
            const double value = values.at(place + channel, end);
            pixels[pixel * channels + channel] +=
                shape.channels == 2 ? std::hypot(value, values.at(place + 1, end)) : value;
          }
          ++counts[pixel];
        }
      }
    };
    for (std::size_t y = 0; y < size.rows; ++y) {
      const auto [top, bottom] = under(y, size.rows, shape.rows);
      const std::size_t rows = std::min(bottom - top, rows_averaged);
      for (std::size_t pick = 0; pick < rows; ++pick)
        add_row(top + pick * (bottom - top) / rows, y);
    }
  }
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t count = counts[i / channels];
    pixels[i] = count > 0 ? pixels[i] / static_cast<double>(count) : NAN;
  }
  return pixels;
}

}  // namespace planeflow::datasets
