#include <planeflow/detail/file.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/error.hpp>

namespace planeflow::detail {
namespace {

namespace fs = std::filesystem;

/// How much of a file that is written through stays in the page cache.
constexpr std::size_t cached_bytes = GiB;

[[noreturn]] void refuse(std::string_view action, const fs::path& path, std::string_view cause) {
  throw Error(Error::Kind::io, fmt::format("cannot {} {}: {}", action, path.string(), cause));
}

int open_regular(const fs::path& path, File::Mode mode) {
  const char* action = mode == File::Mode::read ? "read" : "write";
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) throw_io_error(action, path, EISDIR);
  if (fs::is_other(status)) refuse(action, path, "it is not a regular file");
  const int flags =
      (mode == File::Mode::read ? O_RDONLY : O_RDWR) | (mode == File::Mode::create ? O_CREAT : 0);
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_io_error(action, path, errno);
  return descriptor;
}

fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".planeflow-{:08x}{:08x}.part", random(), random());
}

int create(const fs::path& temporary, const fs::path& name) {
  const int descriptor = open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_io_error("write", name, errno);
  return descriptor;
}

}  // namespace

void throw_io_error(std::string_view action, const fs::path& path, int code) {
  refuse(action, path, std::generic_category().message(code));
}

File::File(const fs::path& path, Mode mode) : File(open_regular(path, mode), path) {}
File::File(int descriptor, fs::path name) : name_(std::move(name)), descriptor_(descriptor) {}
File::~File() { close(descriptor_); }

std::size_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_io_error("read", name_, errno);
  return static_cast<std::size_t>(status.st_size);
}

void File::read(std::size_t offset, std::span<std::byte> to) const {
  for (std::size_t done = 0; done < to.size();) {
    const ssize_t bytes =
        pread(descriptor_, &to[done], to.size() - done, static_cast<off_t>(offset + done));
    if (bytes == 0) refuse("read", name_, "it ends too early");
    if (bytes < 0 && errno != EINTR) throw_io_error("read", name_, errno);
    if (bytes > 0) done += static_cast<std::size_t>(bytes);
  }
}

void File::write(std::size_t offset, std::span<const std::byte> from) const {
  for (std::size_t done = 0; done < from.size();) {
    const ssize_t bytes =
        pwrite(descriptor_, &from[done], from.size() - done, static_cast<off_t>(offset + done));
    if (bytes < 0 && errno != EINTR) throw_io_error("write", name_, errno);
    if (bytes > 0) done += static_cast<std::size_t>(bytes);
  }
}

void File::write_through(std::size_t offset, std::span<const std::byte> from) const {
  write(offset, from);
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(from.size()),
                  SYNC_FILE_RANGE_WRITE);
  if (offset < cached_bytes) return;
  // The cache holds pages in runs of up to a huge page, and drops only those that are wholly named.
  const std::size_t begin = round_down(offset - cached_bytes, huge_page_bytes);
  const std::size_t end = round_up(offset - cached_bytes + from.size(), huge_page_bytes);
  posix_fadvise(descriptor_, static_cast<off_t>(begin), static_cast<off_t>(end - begin),
                POSIX_FADV_DONTNEED);
}

void File::reserve(std::size_t bytes) const {
  require_space(fmt::format("/proc/self/fd/{}", descriptor_), bytes, name_);
  if (fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    throw_io_error(fmt::format("reserve {} for", rounded_size(bytes)), name_, errno);
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0) throw_io_error("write", name_, errno);
}

fs::path writable_target(const fs::path& path, IfExists if_exists) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status) || !path.has_filename()) throw_io_error("write", path, EISDIR);
  if (fs::is_other(status)) refuse("write", path, "it is not a regular file");
  if (fs::exists(status) && if_exists == IfExists::refuse) throw_io_error("write", path, EEXIST);
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw_io_error("write", path, error.value());
  return target;
}

void require_space(const fs::path& near, std::size_t bytes, const fs::path& name) {
  struct statvfs disk{};
  if (statvfs(near.c_str(), &disk) == 0 && disk.f_blocks > 0 &&
      bytes > disk.f_bfree * disk.f_frsize) {
    refuse("write", name,
           fmt::format("it needs {}, and its disk has {} free", rounded_size(bytes),
                       rounded_size(disk.f_bavail * disk.f_frsize)));
  }
}

void move_into_place(const fs::path& from, const fs::path& target, IfExists if_exists) {
  // A file that was private stays private.
  if (struct stat old{}; stat(target.c_str(), &old) == 0)
    chmod(from.c_str(), old.st_mode & ACCESSPERMS);
  const unsigned flags = if_exists == IfExists::refuse ? RENAME_NOREPLACE : 0U;
  int result = renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, target.c_str(), flags);
  // NFS knows no such flag.
  if (result != 0 && errno == EINVAL) {
    writable_target(target, if_exists);
    result = rename(from.c_str(), target.c_str());
  }
  if (result != 0) throw_io_error("write", target, errno);
}

void sync_folder(const fs::path& folder) {
  fsync(File(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder).descriptor());
}

PendingFile::PendingFile(const fs::path& path, IfExists if_exists, std::size_t bytes)
    : if_exists_(if_exists),
      target_(writable_target(path, if_exists)),
      temporary_(temporary_beside(target_)),
      file_(create(temporary_, path), path) {
  try {
    if (bytes > 0) file_.reserve(bytes);
  } catch (...) {
    unlink(temporary_.c_str());
    throw;
  }
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  file_.sync();
  move_into_place(temporary_, target_, if_exists_);
  temporary_.clear();
  sync_folder(target_.parent_path());
}

std::string read_text(const fs::path& path, std::size_t limit) {
  std::ifstream stream(path, std::ios::binary);
  std::string text(limit + 1, '\0');
  if (stream) stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) throw_io_error("read", path, errno);
  if (stream) refuse("read", path, "it is larger than the limit of " + exact_size(limit));
  text.resize(static_cast<std::size_t>(stream.gcount()));
  return text;
}

void write_text(const fs::path& path, std::string_view text) {
  PendingFile pending(path, IfExists::replace);
  pending.write_text(text);
  pending.commit();
}

}  // namespace planeflow::detail
