#pragma once

// From planes to the chunks of a Zarr store, and back.

#include <cstddef>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <planeflow/source.hpp>

#include "writers/writer.hpp"
#include "writers/zarr/store.hpp"

namespace planeflow::datasets {

/// Puts chunks into a store, several at a time. Any number of threads may use it.
class ChunkWriter {
 public:
  /// The store must outlive this.
  explicit ChunkWriter(const ZarrStore& store) : store_(&store) {}

  [[nodiscard]] const ChunkGrid& grid() const { return store_->grid(); }
  [[nodiscard]] std::string compressed(std::span<const std::byte> chunk) const;
  void write(std::size_t chunk, std::string frame);
  /// After the last write: waits for those that are under way, and throws if one has failed. The
  /// destructor only waits.
  void flush();

 private:
  const ZarrStore* store_;
  std::mutex mutex_;
  /// The oldest first.
  std::deque<std::future<void>> writes_;
};

/// Cuts a timeline's blocks into chunks. Any number of threads may use it.
class BlockWriter {
 public:
  /// Both must outlive this.
  BlockWriter(ChunkWriter& chunks, const TimelineColumns& columns);

  /// As `BlockMaker::Deliver`. The columns are those of a slab.
  void write(Interval columns, std::span<const std::byte> values) const;

 private:
  ChunkWriter* chunks_;
  const TimelineColumns* columns_;
  /// Of a chunk that has only gaps.
  std::string frame_of_gaps_;
};

/// Gathers a job's tiles in memory, and writes each chunk when its last byte has come.
class ChunkSink final : public Sink {
 public:
  /// `job` makes the planes `chosen`, which fill whole slabs. All arguments must outlive this.
  ChunkSink(ChunkWriter& chunks, const Planes& planes, const PlaneJob& job,
            std::span<const std::size_t> chosen);

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override;

 private:
  struct Unfinished {
    std::vector<std::byte> bytes;
    std::size_t absent_bytes = 0;
  };

  /// Counts these bytes as come, and writes the chunk if they were its last.
  void add(std::size_t chunk, std::size_t bytes);
  std::byte* buffer_of(std::size_t chunk);

  ChunkWriter* chunks_;
  const PlaneJob* job_;
  std::span<const std::size_t> chosen_;
  std::size_t plane_bytes_;
  std::mutex mutex_;
  std::map<std::size_t, Unfinished> unfinished_;
};

/// The planes of a store that has all its chunks, for one thread. The store must outlive this.
class ChunkReader final : public PlaneReader {
 public:
  ChunkReader(const ZarrStore& store, const Planes& planes);

  void read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const override;

 private:
  const ZarrStore* store_;
  std::size_t plane_bytes_;
  std::size_t most_cached_bytes_;
  mutable std::map<std::size_t, std::vector<std::byte>> cache_;
  /// Its chunks, the oldest first.
  mutable std::deque<std::size_t> cached_;
};

}  // namespace planeflow::datasets
