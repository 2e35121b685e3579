#include "writers/zarr/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include <planeflow/detail/sizes.hpp>

#include "resume/parameters.hpp"
#include "writers/writer.hpp"

namespace planeflow::datasets {
namespace {

/// Large enough for an object store, and small enough to have one unfinished for each of hundreds
/// of channels.
constexpr std::size_t most_chunk_bytes = 2 * detail::MiB;
/// A transform that works row by row leaves a band of this height unfinished.
constexpr std::size_t most_chunk_rows = 1024;
/// A slab is the least that a shard takes and the most that a kill wastes. Small planes may be much
/// work, so these two bound it as well.
constexpr std::size_t most_slab_samples = std::size_t{1} << 24;
constexpr std::size_t fewest_slabs = 64;

/// Cuts an extent into equal parts of at most `most`, so that the last chunk has little padding.
std::size_t even_part(std::size_t extent, std::size_t most) {
  return detail::divide_up(extent, detail::divide_up(extent, std::max<std::size_t>(most, 1)));
}

std::vector<std::size_t> chunk_shape_for(const Planes& planes, std::vector<std::size_t> chunk) {
  const Shape shape = planes.shape(0);
  const bool is_stacked = planes.catalog().inputs().stack_channels;
  const bool has_rows = planes.chain().has_transform();
  const std::size_t channel_bytes = planes.bytes(0) / planes.channels(0);
  if (channel_bytes > most_chunk_bytes) {
    const std::size_t first_axis = is_stacked ? 2 : 1;
    const std::size_t rows = even_part(shape.rows, most_chunk_rows);
    const std::size_t column_bytes = channel_bytes / shape.columns / shape.rows * rows;
    if (has_rows) chunk[first_axis] = rows;
    chunk[first_axis + (has_rows ? 1 : 0)] =
        even_part(shape.columns, most_chunk_bytes / column_bytes);
  }
  if (is_stacked) chunk[1] = even_part(planes.channels(0), most_chunk_bytes / channel_bytes);
  const std::size_t samples = std::max<std::size_t>(planes.length(0) * planes.channels(0), 1);
  chunk[0] = even_part(planes.count(),
                       std::min({most_chunk_bytes / planes.bytes(0), most_slab_samples / samples,
                                 planes.count() / fewest_slabs}));
  return chunk;
}

/// A chunk has some rows of one channel, and a block's columns.
ChunkGrid grid_of_timeline(const Planes& planes, const std::vector<std::size_t>& shape) {
  const TimelineColumns& columns = *planes.columns();
  const std::size_t rows_axis = planes.catalog().inputs().stack_channels ? 2 : 1;
  const std::size_t time_axis = rows_axis + (planes.chain().has_transform() ? 1 : 0);
  std::vector<std::size_t> chunk = shape;
  std::fill_n(chunk.begin(), rows_axis, 1);
  const std::size_t width = columns.block_width();
  chunk[rows_axis] =
      even_part(columns.shape().rows, most_chunk_bytes / width / columns.cell_bytes());
  chunk[time_axis] = width;
  return {shape, chunk, planes.dtype().bytes, time_axis};
}

}  // namespace

Manifest Manifest::of(const Planes& planes) {
  const std::vector<std::size_t> shape = stacked_shape(planes);
  if (planes.columns() != nullptr) return {record_of(planes), grid_of_timeline(planes, shape)};
  return {record_of(planes), {shape, chunk_shape_for(planes, shape), planes.dtype().bytes}};
}

std::string Manifest::text() const {
  const nlohmann::json all{
      {"format_version", zarr_layout_version}, {"shape", grid.shape()},
      {"chunk_shape", grid.chunk_shape()},     {"element_bytes", grid.element_bytes()},
      {"slab_axis", grid.slab_axis()},         {"record", nlohmann::json::parse(record.text())}};
  return all.dump(1) + '\n';
}

Manifest Manifest::parse(std::string_view text) {
  try {
    const nlohmann::json all = nlohmann::json::parse(text);
    if (const long version = all.at("format_version"); version != zarr_layout_version) {
      throw std::invalid_argument(fmt::format(
          "its layout has version {}, and this planeflow knows {}", version, zarr_layout_version));
    }
    return {Record::parse(all.at("record").dump()),
            {all.at("shape"), all.at("chunk_shape"), all.at("element_bytes"), all.at("slab_axis")}};
  } catch (const nlohmann::json::exception&) {
    throw std::invalid_argument("it is damaged");
  }
}

}  // namespace planeflow::datasets
