#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <planeflow/detail/file.hpp>

#include "resume/record.hpp"

namespace planeflow::datasets {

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
  /// Whether that run began before version 3 of the record. It takes no lock, and does not throw.
  [[nodiscard]] bool needs_migration() const;
  /// Reads the earlier run's record, and takes its id.
  Record adopt();
  /// Drops what is here, and starts anew.
  void begin(const Record& record);
  /// The planes that are recorded must have the same numbers under the old record and the new.
  void replace_record(Record record) const;
  /// All planes that any process has recorded, in ascending order.
  [[nodiscard]] Runs read_done() const;
  /// Leaves only these recorded, and takes back `mark_whole`.
  void replace_done(const Runs& runs) const;
  /// Says that all planes are on the disk, and that they may since have been moved into place.
  void mark_whole() const;
  [[nodiscard]] bool is_whole() const;
  /// What `SkipList::text` gave. Reading takes no lock, and gives nothing if there is no list.
  [[nodiscard]] std::string read_skip_list() const;
  void write_skip_list(const std::string& text) const;
  /// Those of all earlier processes.
  [[nodiscard]] std::vector<std::string> read_warnings() const;
  /// Returns the cause if something has to stay. The next run then removes that.
  std::error_code remove();

  // For all ranks.

  [[nodiscard]] const std::string& id() const { return id_; }
  void join(const std::string& id) { id_ = id; }
  /// The file, or the folder of files, that holds the planes.
  [[nodiscard]] std::filesystem::path planes() const { return folder_ / ("planes-" + id_); }
  /// Replaces this process's own list of planes, whose data must have been synced.
  void write_done(const Runs& runs) const;
  /// Replaces this process's own warnings about its planes, which a later run cannot find again.
  void write_warnings(const std::vector<std::string>& warnings) const;

 private:
  [[nodiscard]] std::vector<std::filesystem::path> files_named(const std::string& prefix) const;
  [[nodiscard]] std::filesystem::path done_list(const std::string& name) const;
  static std::string random_name();

  std::filesystem::path folder_;
  std::unique_ptr<detail::File> lock_;
  std::string id_;
  std::string process_ = random_name();
};

/// Says why an unfinished run cannot go on, and how to start again.
[[noreturn]] void refuse_resume(const std::filesystem::path& from, const std::string& cause);

}  // namespace planeflow::datasets
