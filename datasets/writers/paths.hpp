#pragma once

// Where a run writes, and that none of it is where it reads.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "writers/writer.hpp"

namespace planeflow::datasets {

/// The outputs beside the planes, as far as they were asked for.
std::vector<std::filesystem::path> extras_of(const Outputs& outputs);

/// Whether an output of this name is a Zarr store.
bool names_zarr(const std::filesystem::path& name);

/// What the first rank finds out about the outputs, and tells the others. They must not look for
/// themselves: NFS would remember for a minute that a folder was absent, although it has been made.
struct OutputPaths {
  bool is_folder = false;
  /// On the output's own file system, so that a rename can finish it. A Zarr store has none.
  std::filesystem::path workspace;
  /// Those of the outputs and the workspace that exist already.
  std::vector<std::filesystem::path> existing;

  /// Throws if the output is neither a folder nor a file for one array, or if two outputs are one.
  static OutputPaths find(const Outputs& outputs);

  [[nodiscard]] std::string encode() const;
  static OutputPaths decode(const std::string& message);
};

/// The files that a run reads, under whatever name or link.
class ReadFiles {
 public:
  ReadFiles(const Catalog& catalog, std::vector<std::filesystem::path> others);

  [[nodiscard]] bool contains(const std::filesystem::path& path) const;
  /// Throws if one of them would be replaced, or would go with the workspace, or if an extra has
  /// the name of a plane.
  void refuse_overlaps(const Outputs& outputs, const Writer& writer,
                       const std::filesystem::path& workspace) const;
  /// Throws if one of them would be replaced by an extra, or lies in the Zarr store.
  void refuse_overlaps_with_store(const Outputs& outputs) const;

 private:
  void refuse_if_read(const std::filesystem::path& path) const;

  std::set<FileIdentity> identities_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace planeflow::datasets
