#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cli/outputs/record.hpp"
#include "io/file.hpp"

namespace planeflow::cli {

/// The folder in which an output grows until it is whole, with the record of what is on the disk.
class Workspace {
 public:
  explicit Workspace(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // For the first rank.

  /// Makes the folder, and keeps other runs out while this object lives. Messages name `output`.
  void lock(const std::filesystem::path& output);
  [[nodiscard]] bool is_locked() const { return lock_ != nullptr; }
  /// Whether an earlier run has left planes here.
  [[nodiscard]] bool has_progress() const;
  /// Goes on with the earlier run. Throws, saying why, if `record` describes another.
  void adopt(const Record& record);
  /// Drops what is here, and starts anew.
  void begin(Record record);
  /// Says that all planes are on the disk, and that they may since have been moved into place.
  void mark_whole() const;
  void remove();

  // For all ranks.

  [[nodiscard]] const std::string& id() const { return id_; }
  void join(const std::string& id) { id_ = id; }
  /// The file, or the folder of files, that holds the planes.
  [[nodiscard]] std::filesystem::path planes() const { return folder_ / ("planes-" + id_); }
  [[nodiscard]] bool is_whole() const;
  /// For each of `count` planes, whether a run has recorded it.
  [[nodiscard]] std::vector<bool> read_done(std::size_t count) const;
  /// Replaces this process's own list of planes, whose data must have been synced.
  void write_done(const Runs& runs) const;

 private:
  [[nodiscard]] std::vector<std::filesystem::path> files_named(const std::string& prefix) const;

  std::filesystem::path folder_;
  std::unique_ptr<detail::File> lock_;
  std::string id_;
  std::string process_ = random_name();

  static std::string random_name();
};

}  // namespace planeflow::cli
