#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include <planeflow/bytes.hpp>

namespace planeflow::detail {

/// An open file. Any number of threads may read and write at once. Every failure is an `Error`
/// that names the file.
class File final : public Bytes {
 public:
  enum class Mode { read, write, create };
  /// Opens a regular file. `write` needs it to exist, and `create` makes it if it does not.
  explicit File(const std::filesystem::path& path, Mode mode = Mode::read);
  /// Adopts a descriptor; messages call it `name`.
  File(int descriptor, std::filesystem::path name);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  [[nodiscard]] const std::filesystem::path& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::size_t size() const override;

  void read(std::size_t offset, std::span<std::byte> to) const override;
  /// Starts the disk on these bytes.
  void will_need(std::size_t offset, std::size_t count) const override;
  void write(std::size_t offset, std::span<const std::byte> from) const;
  /// Also starts the disk on these bytes now, rather than at the next `sync`, and lets the page
  /// cache forget those far before them. A large output then reuses a few pages, which is quicker
  /// than taking new ones and pushes nobody else's out.
  void write_through(std::size_t offset, std::span<const std::byte> from) const;
  /// Finds a full disk before the work is done, where the file system can tell.
  void reserve(std::size_t bytes) const;
  /// Returns once all that was written is on the disk. Also throws what only `close` would tell.
  void sync() const;
  /// Throws if the system has failed to store some of the file's data, whoever wrote it.
  void check_writeback() const;
  /// For a file that was written and not synced: NFS, quotas and FUSE may report a failure only
  /// here.
  void close();

 private:
  std::filesystem::path name_;
  int descriptor_;
};

enum class IfExists { replace, refuse };

/// Where an output of this name goes, links followed. Throws if no file can be there.
std::filesystem::path writable_target(const std::filesystem::path& path, IfExists if_exists);

/// Throws, with both sizes, if `bytes` do not fit on the disk that holds `near`.
void require_space(const std::filesystem::path& near, std::size_t bytes,
                   const std::filesystem::path& name);

/// Removes `target`, if it exists, and gives its permissions to the file that is to replace it.
void make_way(const std::filesystem::path& from, const std::filesystem::path& target);

/// Gives a file that has been synced its final name, in one step.
void move_into_place(const std::filesystem::path& from, const std::filesystem::path& target,
                     IfExists if_exists);

/// Makes a folder's new names survive a power cut, where the file system can.
void sync_folder(const std::filesystem::path& folder);

/// Syncs all files and names of the file system that holds `folder`.
void sync_file_system(const std::filesystem::path& folder);

/// A file that appears under its name only when `commit` has synced it. Until then it has a hidden
/// name in the same folder, and the destructor removes it. After a kill, the next one for the same
/// path does.
class PendingFile {
 public:
  /// Throws at once if the path cannot be written, or if `bytes` do not fit on the disk.
  PendingFile(const std::filesystem::path& path, IfExists if_exists, std::size_t bytes = 0);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const File& file() const { return file_; }
  void write_text(std::string_view text) const { file_.write(0, std::as_bytes(std::span(text))); }
  /// Removes the earlier file now, rather than in `commit`.
  void make_way() const;
  void commit();

 private:
  IfExists if_exists_;
  /// Where the name leads, if it is a link.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  File file_;
};

/// Removes what killed processes have left of their `PendingFile`s in a folder.
void remove_abandoned_files(const std::filesystem::path& folder);

/// 16 hexadecimal digits that stand for a text, the same in every build.
std::string digest(std::string_view text);

/// Throws "cannot ACTION PATH: " and the system's words for `code`.
[[noreturn]] void throw_io_error(std::string_view action, const std::filesystem::path& path,
                                 int code);

/// All of a file that is at most `limit` bytes long. It may be a pipe.
std::string read_text(const std::filesystem::path& path, std::size_t limit);

/// Replaces a file in one step.
void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace planeflow::detail
