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

/// Gathers a job's tiles in memory, and writes each chunk when its last byte has come.
class ChunkSink final : public Sink {
 public:
  /// `job` makes the planes `chosen`, which fill whole slabs. All arguments must outlive this.
  ChunkSink(const ZarrStore& store, const Planes& planes, const PlaneJob& job,
            std::span<const std::size_t> chosen);

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override;
  /// After the job: waits for the writes that are under way, and throws if one has failed. The
  /// destructor only waits.
  void flush();

 private:
  struct Unfinished {
    std::vector<char> bytes;
    std::size_t absent_bytes = 0;
  };

  /// Counts these bytes as come, and writes the chunk if they were its last.
  void add(std::size_t chunk, std::size_t bytes);
  char* buffer_of(std::size_t chunk);

  const ZarrStore* store_;
  const PlaneJob* job_;
  std::span<const std::size_t> chosen_;
  std::size_t plane_bytes_;
  std::mutex mutex_;
  std::map<std::size_t, Unfinished> unfinished_;
  /// The oldest first.
  std::deque<std::future<void>> writes_;
};

/// The planes of a store that has all its chunks, for one thread. The store must outlive this.
class ChunkReader final : public PlaneReader {
 public:
  ChunkReader(const ZarrStore& store, const Planes& planes)
      : store_(&store), plane_bytes_(planes.bytes(0)) {}

  void read(std::size_t plane, std::size_t offset, std::span<std::byte> to) const override;

 private:
  const ZarrStore* store_;
  std::size_t plane_bytes_;
  mutable std::map<std::size_t, std::vector<std::byte>> cache_;
};

}  // namespace planeflow::datasets
