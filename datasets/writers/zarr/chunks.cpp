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

ChunkSink::ChunkSink(const ZarrStore& store, const Planes& planes, const PlaneJob& job,
                     std::span<const std::size_t> chosen)
    : Sink(planes.number_type(), job.sizes),
      store_(&store),
      job_(&job),
      chosen_(chosen),
      plane_bytes_(planes.bytes(0)) {}

void ChunkSink::write(std::size_t item, std::size_t first, std::span<const std::byte> from) {
  const std::size_t owner = job_->channels.item_at(item);
  const std::size_t channel = item - job_->channels.start(owner);
  std::size_t byte =
      chosen_[owner] * plane_bytes_ + (channel * lengths()[item] + first) * dtype().bytes;
  while (!from.empty()) {
    const ChunkGrid::Piece piece = store_->grid().piece_at(byte);
    const std::size_t bytes = std::min(piece.bytes, from.size());
    std::memcpy(buffer_of(piece.chunk) + piece.offset, from.data(), bytes);
    add(piece.chunk, bytes);
    byte += bytes;
    from = from.subspan(bytes);
  }
}

char* ChunkSink::buffer_of(std::size_t chunk) {
  const std::scoped_lock lock(mutex_);
  Unfinished& own = unfinished_[chunk];
  if (own.bytes.empty())
    own = {std::vector<char>(store_->grid().chunk_bytes()), store_->grid().used_bytes(chunk)};
  return own.bytes.data();
}

void ChunkSink::add(std::size_t chunk, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  std::size_t& absent = unfinished_.at(chunk).absent_bytes;
  absent -= bytes;
  if (absent > 0) return;
  const std::vector<char> whole = std::move(unfinished_.extract(chunk).mapped().bytes);
  lock.unlock();
  std::future<void> own = std::async(std::launch::async, &ZarrStore::write_chunk, store_, chunk,
                                     zstd_compress({whole.data(), whole.size()}, store_->path()));
  lock.lock();
  writes_.push_back(std::move(own));
  if (writes_.size() <= most_writes) return;
  std::future<void> oldest = std::move(writes_.front());
  writes_.pop_front();
  lock.unlock();
  oldest.get();
}

void ChunkSink::flush() {
  for (std::future<void>& each : std::exchange(writes_, {})) each.get();
}

void ChunkReader::read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const {
  const ChunkGrid& grid = store_->grid();
  for (std::size_t done = 0; done < to.size();) {
    const ChunkGrid::Piece piece = grid.piece_at(plane * plane_bytes_ + offset + done);
    if (!cache_.contains(piece.chunk)) {
      if (cache_.size() * grid.chunk_bytes() > most_cached_bytes) cache_.erase(cache_.begin());
      std::vector<std::byte> chunk(grid.chunk_bytes());
      store_->read_chunk(piece.chunk, chunk);
      cache_[piece.chunk] = std::move(chunk);
    }
    const std::size_t bytes = std::min(piece.bytes, to.size() - done);
    std::memcpy(&to[done], &cache_[piece.chunk][piece.offset], bytes);
    done += bytes;
  }
}

}  // namespace planeflow::datasets
