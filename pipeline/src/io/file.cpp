#include <planeflow/detail/file.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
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

}  // namespace

void throw_io_error(std::string_view action, const fs::path& path, int code) {
  refuse(action, path, std::generic_category().message(code));
}

File::File(const fs::path& path, Mode mode) : File(open_regular(path, mode), path) {}
File::File(int descriptor, fs::path name) : name_(std::move(name)), descriptor_(descriptor) {}
File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_io_error("write", name_, errno);
}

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

void File::will_need(std::size_t offset, std::size_t count) const {
  // Linux cuts a longer request down to a device's own limit, which is this by default.
  constexpr std::size_t longest_request = 128 * KiB;
  for (std::size_t done = 0; done < count; done += longest_request) {
    posix_fadvise(descriptor_, static_cast<off_t>(offset + done),
                  static_cast<off_t>(std::min(longest_request, count - done)), POSIX_FADV_WILLNEED);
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
  require_space(fmt::format("/proc/self/fd/{}", descriptor_), bytes - std::min(bytes, size()),
                name_);
  if (fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    throw_io_error(fmt::format("reserve {} for", rounded_size(bytes)), name_, errno);
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0) throw_io_error("write", name_, errno);
  // The file system hears of each copy that is closed, and the file stays open.
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw_io_error("write", name_, errno);
  File(copy, name_).close();
}

void File::check_writeback() const {
  const unsigned flags =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  if (sync_file_range(descriptor_, 0, 0, flags) != 0 && errno != ENOSYS)
    throw_io_error("write", name_, errno);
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
      bytes > disk.f_bavail * disk.f_frsize) {
    refuse("write", name,
           fmt::format("it needs {}, and its disk has {} free", rounded_size(bytes),
                       rounded_size(disk.f_bavail * disk.f_frsize)));
  }
}

void sync_folder(const fs::path& folder) {
  fsync(File(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder).descriptor());
}

void sync_file_system(const fs::path& folder) {
  const File opened(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder);
  if (opened.descriptor() < 0 || syncfs(opened.descriptor()) != 0)
    throw_io_error("write", folder, errno);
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

}  // namespace planeflow::detail
