#include "writers/plane_format.hpp"

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/detail/npy_writer.hpp>

#include "refuse.hpp"
#include "writers/png.hpp"
#include "writers/signed_npy.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

class NpyFormat final : public PlaneFormat {
 public:
  explicit NpyFormat(const Planes& planes) : planes_(&planes) {}

  void write(std::size_t plane, std::size_t offset, std::span<const std::byte> bytes,
             const Open& open) override {
    detail::File file = open(0);
    const detail::NpyWriter writer = npy(plane);
    if (offset == 0) write_signed_header(file, planes_->dtype(), planes_->array_shape(plane));
    writer.write(file, offset, bytes);
    file.close();
  }

  void read(const fs::path& path, std::size_t plane, std::size_t offset,
            std::span<std::byte> to) override {
    detail::File(path).read(npy(plane).header_bytes() + offset, to);
  }

  [[nodiscard]] bool is_whole(const fs::path& path, std::size_t plane) const override {
    std::error_code absent;
    return fs::file_size(path, absent) == npy(plane).file_bytes();
  }

  [[nodiscard]] bool has_shape_of(const fs::path& path, std::size_t plane) const override {
    const std::vector<std::size_t> shape = stored_shape(path);
    return shape.empty() || shape == planes_->array_shape(plane);
  }

  [[nodiscard]] std::size_t least_bytes() const override { return planes_->total_bytes(); }

 private:
  [[nodiscard]] detail::NpyWriter npy(std::size_t plane) const {
    return {planes_->dtype(), planes_->array_shape(plane)};
  }

  const Planes* planes_;
};

/// The thread that brings a plane's last bytes encodes it, so images are encoded in parallel.
class PngFormat final : public PlaneFormat {
 public:
  explicit PngFormat(const Planes& planes)
      : planes_(&planes), rows_rise_(planes.plane_chain().rows_rise()) {
    for (std::size_t plane = 0; plane < planes.count(); ++plane) {
      const Shape shape = planes.shape(plane);
      if (shape.channels != 1 && shape.channels != 3)
        refuse_usage("`format=png` needs real numbers or colours, not {} channels", shape.channels);
      if (std::max(shape.rows, shape.columns) <= longest_png_side) continue;
      refuse_data(
          "{}: an image of {} x {} passes the limit of {} pixels a side; use `Window` or `Resize`",
          planes.describe(plane), shape.rows, shape.columns, longest_png_side);
    }
  }

  void write(std::size_t plane, std::size_t offset, std::span<const std::byte> bytes,
             const Open& open) override {
    const std::size_t size = planes_->bytes(plane);
    if (bytes.size() == size) return save(plane, bytes, open);
    std::unique_lock lock(mutex_);
    Pieces& pieces = unfinished_[plane];
    pieces.pixels.resize(size);
    std::ranges::copy(bytes, pieces.pixels.data() + offset);
    pieces.filled += bytes.size();
    if (pieces.filled < size) return;
    const auto whole = unfinished_.extract(plane);
    lock.unlock();
    save(plane, whole.mapped().pixels, open);
  }

  void read(const fs::path& path, std::size_t plane, std::size_t offset,
            std::span<std::byte> to) override {
    if (decoded_plane_ != plane) decoded_ = decode_png(path, planes_->shape(plane), rows_rise_);
    decoded_plane_ = plane;
    std::copy_n(decoded_.data() + offset, to.size(), to.data());
  }

  [[nodiscard]] bool is_whole(const fs::path& path, std::size_t /*plane*/) const override {
    return is_whole_png(path);
  }

  [[nodiscard]] bool has_shape_of(const fs::path& path, std::size_t plane) const override {
    if (!is_whole_png(path)) return true;
    try {
      decode_png(path, planes_->shape(plane), rows_rise_);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  [[nodiscard]] std::size_t least_bytes() const override { return 0; }

 private:
  struct Pieces {
    std::vector<std::byte> pixels;
    std::size_t filled = 0;
  };

  void save(std::size_t plane, std::span<const std::byte> pixels, const Open& open) const {
    const std::string image = encode_png(pixels, planes_->shape(plane), rows_rise_);
    detail::File file = open(O_TRUNC);
    file.write(0, std::as_bytes(std::span(image)));
    file.close();
  }

  const Planes* planes_;
  bool rows_rise_;
  std::mutex mutex_;
  /// The planes that come in tiles.
  std::map<std::size_t, Pieces> unfinished_;
  std::optional<std::size_t> decoded_plane_;
  std::vector<std::byte> decoded_;
};

}  // namespace

std::unique_ptr<PlaneFormat> format_of(const Planes& planes) {
  if (planes.are_images()) return std::make_unique<PngFormat>(planes);
  return std::make_unique<NpyFormat>(planes);
}

}  // namespace planeflow::datasets
