#include "writers/zarr/chunks.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "writers/zarr/compression.hpp"

namespace planeflow::datasets {
namespace {

/// A plane is read row by row, and each row passes through the same chunks.
constexpr std::size_t most_cached_bytes = 512 * detail::MiB;
/// A write mostly waits for a disk or a network, so it has a thread of its own. This many run at
/// once.
constexpr std::size_t most_writes = 8;

}  // namespace

std::string ChunkWriter::compressed(std::span<const std::byte> chunk) const {
  return zstd_compress({reinterpret_cast<const char*>(chunk.data()), chunk.size()}, store_->path());
}

void ChunkWriter::write(std::size_t chunk, std::string frame) {
  std::future<void> own =
      std::async(std::launch::async, &ZarrStore::write_chunk, store_, chunk, std::move(frame));
  std::unique_lock lock(mutex_);
  writes_.push_back(std::move(own));
  if (writes_.size() <= most_writes) return;
  std::future<void> oldest = std::move(writes_.front());
  writes_.pop_front();
  lock.unlock();
  oldest.get();
}

void ChunkWriter::flush() {
  for (std::future<void>& each : std::exchange(writes_, {})) each.get();
}

BlockWriter::BlockWriter(ChunkWriter& chunks, const TimelineColumns& columns)
    : chunks_(&chunks), columns_(&columns) {
  std::vector<std::byte> gaps(chunks.grid().chunk_bytes());
  columns.fill_with_gaps(gaps);
  frame_of_gaps_ = chunks.compressed(gaps);
}

void BlockWriter::write(Interval columns, std::span<const std::byte> values) const {
  const ChunkGrid& grid = chunks_->grid();
  const std::size_t cell = columns_->cell_bytes();
  const std::size_t rows = columns_->shape().rows;
  const std::size_t pitch = grid.chunk_shape()[grid.slab_axis()] * cell;
  const std::size_t width = columns.count * cell;
  std::vector<std::byte> chunk(values.empty() ? 0 : grid.chunk_bytes());
  // The rows count through all channels.
  for (std::size_t first = 0, count = 0; first < columns_->channels() * rows; first += count) {
    count = std::min(grid.chunk_bytes() / pitch, rows - first % rows);
    if (count * width < chunk.size()) columns_->fill_with_gaps(chunk);
    for (std::size_t row = 0; row < count && !values.empty(); ++row)
      std::memcpy(&chunk[row * pitch], &values[(first + row) * width], width);
    chunks_->write(grid.piece_at((first * grid.extent() + columns.first) * cell).chunk,
                   values.empty() ? frame_of_gaps_ : chunks_->compressed(chunk));
  }
}

ChunkSink::ChunkSink(ChunkWriter& chunks, const Planes& planes, const PlaneJob& job,
                     std::span<const std::size_t> chosen)
    : Sink(planes.number_type(), job.sizes),
      chunks_(&chunks),
      job_(&job),
      chosen_(chosen),
      plane_bytes_(planes.bytes(0)) {}

void ChunkSink::write(std::size_t item, std::size_t first, std::span<const std::byte> from) {
  const std::size_t owner = job_->channels.item_at(item);
  const std::size_t channel = item - job_->channels.start(owner);
  std::size_t byte =
      chosen_[owner] * plane_bytes_ + (channel * lengths()[item] + first) * dtype().bytes;
  while (!from.empty()) {
    const ChunkGrid::Piece piece = chunks_->grid().piece_at(byte);
    const std::size_t bytes = std::min(piece.bytes, from.size());
    std::memcpy(buffer_of(piece.chunk) + piece.offset, from.data(), bytes);
    add(piece.chunk, bytes);
    byte += bytes;
    from = from.subspan(bytes);
  }
}

std::byte* ChunkSink::buffer_of(std::size_t chunk) {
  const std::scoped_lock lock(mutex_);
  Unfinished& own = unfinished_[chunk];
  if (own.bytes.empty())
    own = {std::vector<std::byte>(chunks_->grid().chunk_bytes()),
           chunks_->grid().used_bytes(chunk)};
  return own.bytes.data();
}

void ChunkSink::add(std::size_t chunk, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  std::size_t& absent = unfinished_.at(chunk).absent_bytes;
  absent -= bytes;
  if (absent > 0) return;
  const std::vector<std::byte> whole = std::move(unfinished_.extract(chunk).mapped().bytes);
  lock.unlock();
  chunks_->write(chunk, chunks_->compressed(whole));
}

ChunkReader::ChunkReader(const ZarrStore& store, const Planes& planes)
    : store_(&store),
      plane_bytes_(planes.bytes(0)),
      most_cached_bytes_(planes.columns() != nullptr
                             ? (strip_width(planes, 0) + 2 * planes.columns()->block_width()) *
                                       planes.columns()->column_bytes() +
                                   4 * store.grid().chunk_bytes()
                             : most_cached_bytes) {}

void ChunkReader::read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const {
  const ChunkGrid& grid = store_->grid();
  for (std::size_t done = 0; done < to.size();) {
    const ChunkGrid::Piece piece = grid.piece_at(plane * plane_bytes_ + offset + done);
    if (!cache_.contains(piece.chunk)) {
      if (cache_.size() * grid.chunk_bytes() > most_cached_bytes_) {
        cache_.erase(cached_.front());
        cached_.pop_front();
      }
      std::vector<std::byte> chunk(grid.chunk_bytes());
      store_->read_chunk(piece.chunk, chunk);
      cache_[piece.chunk] = std::move(chunk);
      cached_.push_back(piece.chunk);
    }
    const std::size_t bytes = std::min(piece.bytes, to.size() - done);
    std::memcpy(&to[done], &cache_[piece.chunk][piece.offset], bytes);
    done += bytes;
  }
}

}  // namespace planeflow::datasets
