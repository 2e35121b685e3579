#include "writers/zarr/chunk_grid.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include <planeflow/detail/checked.hpp>
#include <planeflow/detail/sizes.hpp>

namespace planeflow::datasets {

ChunkGrid::ChunkGrid(std::vector<std::size_t> shape, std::vector<std::size_t> chunk_shape,
                     std::size_t element_bytes, std::size_t slab_axis)
    : shape_(std::move(shape)),
      chunk_shape_(std::move(chunk_shape)),
      element_bytes_(element_bytes),
      slab_axis_(slab_axis),
      chunk_bytes_(element_bytes),
      step_bytes_(element_bytes) {
  const auto fits = [](std::size_t part, std::size_t whole) { return part > 0 && part <= whole; };
  if (slab_axis >= shape_.size() || element_bytes == 0 ||
      !std::ranges::equal(chunk_shape_, shape_, fits))
    throw std::invalid_argument("its chunks do not fit its shape");
  std::size_t total_bytes = element_bytes;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    total_bytes = detail::checked_product(total_bytes, shape_[axis]);
    counts_.push_back(detail::divide_up(shape_[axis], chunk_shape_[axis]));
    chunk_bytes_ *= chunk_shape_[axis];
    if (axis != slab_axis) chunks_per_slab_ *= counts_.back();
    if (axis > slab_axis) slab_stride_ *= counts_.back();
    if (counts_.back() > 1) cut_axis_ = axis;
  }
  for (std::size_t axis = cut_axis_ + 1; axis < shape_.size(); ++axis) step_bytes_ *= shape_[axis];
}

Runs::value_type ChunkGrid::run_of(std::size_t slab) const {
  const std::size_t width = chunk_shape_[slab_axis_];
  return {slab * width, std::min((slab + 1) * width, extent())};
}

std::size_t ChunkGrid::shard_of(std::size_t slab, std::size_t shards) const {
  // With more shards than slabs, the last shards have none.
  return detail::checked_product(slab, std::min(shards, slabs())) / slabs();
}

std::size_t ChunkGrid::used_bytes(std::size_t chunk) const {
  std::size_t bytes = element_bytes_;
  for (std::size_t axis = shape_.size(); axis-- > 0; chunk /= counts_[axis]) {
    const std::size_t first = chunk % counts_[axis] * chunk_shape_[axis];
    bytes *= std::min(chunk_shape_[axis], shape_[axis] - first);
  }
  return bytes;
}

ChunkGrid::Piece ChunkGrid::piece_at(std::size_t byte) const {
  Piece piece{.chunk = 0, .offset = byte % step_bytes_, .bytes = 0};
  std::size_t steps = byte / step_bytes_;
  std::size_t chunk_stride = 1;
  std::size_t byte_stride = step_bytes_;
  for (std::size_t axis = cut_axis_ + 1; axis-- > 0; steps /= shape_[axis]) {
    const std::size_t position = steps % shape_[axis];
    const std::size_t within = position % chunk_shape_[axis];
    if (axis == cut_axis_) {
      const std::size_t left = std::min(chunk_shape_[axis] - within, shape_[axis] - position);
      piece.bytes = left * step_bytes_ - piece.offset;
    }
    piece.chunk += position / chunk_shape_[axis] * chunk_stride;
    piece.offset += within * byte_stride;
    chunk_stride *= counts_[axis];
    byte_stride *= chunk_shape_[axis];
  }
  return piece;
}

std::string ChunkGrid::name(std::size_t chunk) const {
  std::vector<std::size_t> position(counts_.size());
  for (std::size_t axis = counts_.size(); axis-- > 0; chunk /= counts_[axis])
    position[axis] = chunk % counts_[axis];
  return fmt::format("c.{}", fmt::join(position, "."));
}

std::optional<std::size_t> ChunkGrid::chunk_named(std::string_view name) const {
  std::size_t chunk = 0;
  std::size_t dot = 0;
  for (const std::size_t count : counts_) {
    dot = name.find('.', dot + 1);
    if (dot == std::string_view::npos) return std::nullopt;
    std::size_t position = 0;
    std::from_chars(name.data() + dot + 1, name.data() + name.size(), position);
    chunk = chunk * count + position;
  }
  return name == this->name(chunk) ? std::optional(chunk) : std::nullopt;
}

}  // namespace planeflow::datasets
