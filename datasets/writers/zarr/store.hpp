#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "writers/zarr/manifest.hpp"
#include "writers/zarr/store_files.hpp"

namespace planeflow::datasets {

/// The files of one job's Zarr store. Any number of threads and processes may write them at once,
/// without a lock: a file appears whole or not at all, and all writers give it the same meaning.
///
/// On a disk, files grow in a scratch folder that is named after the manifest. So a process that is
/// still at work cannot write into a store that has since been begun for another job.
class ZarrStore {
 public:
  using Files = std::shared_ptr<const StoreFiles>;

  /// Empty if there is no manifest. Throws if that cannot be read.
  static std::optional<ZarrStore> find(const Files& files);
  /// Begins a store, unless another process is first; the result then has that one's manifest.
  /// Throws if something else is there, except an empty folder.
  static ZarrStore create(const Files& files, const Manifest& manifest);

  [[nodiscard]] const std::filesystem::path& path() const { return files_->path(); }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const ChunkGrid& grid() const { return manifest_.grid; }

  /// Throws if the store has been removed, or begun for another job, since it was found.
  void require_own_manifest() const;
  /// In ascending order.
  [[nodiscard]] std::vector<std::size_t> missing_chunks() const;
  /// The slabs that lack a chunk, in ascending order.
  [[nodiscard]] std::vector<std::size_t> missing_slabs() const;
  /// Of so many shards, those that have such a slab.
  [[nodiscard]] std::vector<std::size_t> missing_shards(std::size_t shards) const;
  /// Whether it has its root's metadata, without which no reader opens it.
  [[nodiscard]] bool is_published() const;
  /// Each N that `begin_writing` has been given since the store was last whole.
  [[nodiscard]] std::set<std::size_t> shard_counts() const;
  void read_chunk(std::size_t chunk, std::span<std::byte> to) const;

  /// Comes before a process's first write. The process is one of so many `shards`.
  void begin_writing(std::size_t shards = 1) const;
  /// `frame` is the compressed chunk.
  void write_chunk(std::size_t chunk, std::string_view frame) const;
  /// Syncs a file of the metadata, and makes its folder.
  void write(const std::string& key, std::string_view bytes) const;
  /// Writes the root's metadata, once all else is on the disk.
  void publish(std::string_view root) const;
  /// Of a whole store. What another process is still writing there is no longer needed.
  void remove_scratch() const;

  /// Makes the store unfinished, and removes the chunks that hold one of these planes, or one of
  /// these columns of a timeline. The runs ascend.
  void remove_planes(const Runs& planes) const;
  /// `manifest` must be true of all chunks that are there.
  void replace_manifest(const Manifest& manifest);
  /// Removes a store without chunks or shards, so that the path is free for another job.
  void remove_if_empty() const;

 private:
  ZarrStore(Files files, std::string_view manifest_text);

  [[nodiscard]] std::string chunk_key(std::size_t chunk) const;
  /// A write may fail because another process has finished the store and removed the scratch
  /// folder. Nothing is lost then.
  [[nodiscard]] bool is_finished() const;
  void put(const std::string& key, std::string_view bytes) const;

  Files files_;
  Manifest manifest_;
  std::string scratch_;
};

}  // namespace planeflow::datasets
