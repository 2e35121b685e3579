#include "flac/tables.hpp"

#include <algorithm>
#include <stdexcept>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/scratch.hpp>

namespace planeflow::detail {
namespace flac {
namespace {

/// What one work takes of each table.
struct Extents {
  std::uint32_t bucket_samples = 0;
  std::size_t pieces = 0;
  std::size_t buckets = 0;
  std::size_t channel_stride = 0;
};

Extents extents_of(const FlacWork& work) {
  constexpr std::uint32_t least_valid_block = 16;
  const std::uint32_t bucket_samples = std::max(work.stream.least_block, least_valid_block);
  if (work.samples.count == 0) return {.bucket_samples = bucket_samples};
  const std::size_t buckets = 1 + divide_up(work.samples.count - 1, bucket_samples);
  // The first and the last frame reach beyond the wanted samples, and each frame is padded.
  const std::size_t reach = work.samples.count + 2 * std::size_t{work.stream.most_block};
  return {.bucket_samples = bucket_samples,
          .pieces = divide_up(work.byte_count, std::size_t{piece_quads} * quad_bytes),
          .buckets = buckets,
          .channel_stride = round_up(reach, value_group) + buckets * value_group};
}

Output output_of(DType type) {
  if (type == dtype_of<std::int16_t>) return Output::int16;
  if (type == dtype_of<float>) return Output::float32;
  if (type == dtype_of<double>) return Output::float64;
  throw std::logic_error("FLAC is decoded only to int16, float32 or float64");
}

void check_work(const FlacWork& work, Output output) {
  const FlacStream& stream = work.stream;
  const auto is_channel = [&](std::uint8_t channel) { return channel < stream.channels; };
  if (stream.bits == 0 || stream.bits > (output == Output::int16 ? 16 : 24) ||
      stream.channels == 0 || stream.channels > 8 || work.rows > stream.channels ||
      !std::all_of(work.channel_of_row, work.channel_of_row + work.rows, is_channel) ||
      reinterpret_cast<std::uintptr_t>(work.bytes) % quad_bytes != 0)
    throw std::logic_error("a work is not one that the FLAC decoder takes");
}

}  // namespace

Layout lay_out(std::span<const FlacWork> works, DType type, Span<std::byte> scratch) {
  Layout layout;
  Tables& tables = layout.tables;
  tables.output = output_of(type);
  tables.task_count = works.size();
  if (works.empty()) return layout;
  layout.tasks.reserve(works.size());
  std::size_t subframes = 0;
  std::size_t values = 0;
  for (const FlacWork& work : works) {
    check_work(work, tables.output);
    const Extents extents = extents_of(work);
    layout.tasks.push_back({.work = work,
                            .first_piece = tables.piece_count,
                            .first_bucket = tables.bucket_count,
                            .first_subframe = subframes,
                            .first_value = values,
                            .channel_stride = extents.channel_stride,
                            .bucket_samples = extents.bucket_samples});
    tables.piece_count += extents.pieces;
    tables.bucket_count += extents.buckets;
    tables.most_channels = std::max(tables.most_channels, work.stream.channels);
    subframes += extents.buckets * work.stream.channels;
    values += extents.channel_stride * work.stream.channels;
  }

  const auto address = reinterpret_cast<std::uintptr_t>(scratch.data());
  const std::size_t skip = std::min(round_up(address, buffer_alignment) - address, scratch.size());
  scratch = {scratch.data() + skip, scratch.size() - skip};
  tables.tasks = carve<Task>(scratch, works.size());
  tables.buckets = carve<Counter>(scratch, tables.bucket_count + 1);
  tables.frame_count = tables.buckets + tables.bucket_count;
  tables.frames = carve<Frame>(scratch, tables.bucket_count);
  tables.subframes = carve<Subframe>(scratch, subframes);
  tables.values = carve<std::int32_t>(scratch, values);
  return layout;
}

std::vector<std::size_t> refused_works(std::span<const Task> tasks) {
  std::vector<std::size_t> refused;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].is_refused != 0 || tasks[i].linked_samples != tasks[i].work.samples.count)
      refused.push_back(i);
  }
  return refused;
}

}  // namespace flac

std::size_t flac_scratch_bytes(const FlacWork& work) {
  const flac::Extents extents = flac::extents_of(work);
  const std::size_t channels = work.stream.channels;
  return buffer_alignment + carved_bytes<flac::Task>(1) +
         carved_bytes<flac::Counter>(extents.buckets + 1) +
         carved_bytes<flac::Frame>(extents.buckets) +
         carved_bytes<flac::Subframe>(extents.buckets * channels) +
         carved_bytes<std::int32_t>(extents.channel_stride * channels);
}

}  // namespace planeflow::detail
