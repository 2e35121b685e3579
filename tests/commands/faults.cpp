// A library for LD_PRELOAD that makes the system misbehave as real ones do. Each fault is switched
// on by an environment variable:
//
//   FAULT_READ=TEXT       reading a file whose path has TEXT fails with EIO past 1,000 bytes
//   FAULT_CLOSE=TEXT      closing such a file after writing fails with EDQUOT, as on NFS
//   FAULT_WRITEBACK=TEXT  waiting for such a file's data fails with EIO, but syncfs does not
//   FAULT_REMOVE=TEXT     removing such a file fails with EIO
//   FAULT_FLOCK=1         no file system has locks
//   FAULT_KILL_AT=N       the process is killed just before its Nth rename or removal
//   FAULT_FREE=BYTES      so much of every disk is left to users, and the rest is reserved
//   FAULT_SEEK=1          libsndfile cannot seek
//   FAULT_XATTR=1         no file system has extended attributes
//   FAULT_ABSENCE=1       ranks after the first remember that a folder was absent, as NFS does

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

namespace {

int fail(int code) {
  errno = code;
  return -1;
}

bool is_named_by(const char* variable, int descriptor) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return false;
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error)
             .native()
             .find(text) != std::string::npos;
}

bool stays(const char* path, int at = AT_FDCWD) {
  const char* text = std::getenv("FAULT_REMOVE");
  return text != nullptr && std::strstr(path, text) != nullptr && faccessat(at, path, F_OK, 0) == 0;
}

void count_step() {
  static std::atomic<long> steps = 0;
  const char* last = std::getenv("FAULT_KILL_AT");
  if (last != nullptr && ++steps == std::strtol(last, nullptr, 10)) kill(getpid(), SIGKILL);
}

/// Whether `path` lies in a folder that was once absent. Notes `path` itself if it `is_absent`.
bool seems_absent(const char* path, bool is_absent) {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (std::getenv("FAULT_ABSENCE") == nullptr || rank == nullptr || *rank == '0') return false;
  // An empty path is absent, but names no folder.
  if (*path == '\0') return false;
  static std::mutex mutex;
  static auto& absent = *new std::vector<std::string>;
  const std::string full = (std::filesystem::current_path() / path / "").lexically_normal();
  if (!full.starts_with(std::filesystem::current_path().native())) return false;
  const std::scoped_lock lock(mutex);
  if (is_absent) absent.push_back(full);
  return std::ranges::any_of(absent, [&](const std::string& folder) {
    return full.size() > folder.size() && full.starts_with(folder);
  });
}

}  // namespace

// Defines a function under the symbol `name`, in which `real` is the one that it replaces.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define REPLACE(Result, name, parameters, ...)                                                \
  extern "C" Result faulty_##name parameters __asm__(#name);                                  \
  Result faulty_##name parameters {                                                           \
    static const auto real = reinterpret_cast<Result(*) parameters>(dlsym(RTLD_NEXT, #name)); \
    __VA_ARGS__                                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

REPLACE(ssize_t, read, (int file, void* to, size_t size), {
  if (is_named_by("FAULT_READ", file) && lseek(file, 0, SEEK_CUR) + static_cast<off_t>(size) > 1000)
    return fail(EIO);
  return real(file, to, size);
})

// A header is read from the file's start, and may take a short file's samples along.
REPLACE(ssize_t, pread, (int file, void* to, size_t size, off_t at), {
  const bool fails =
      is_named_by("FAULT_READ", file) && at > 0 && at + static_cast<off_t>(size) > 1000;
  return fails && size > 0 ? fail(EIO) : real(file, to, size, at);
})

REPLACE(int, close, (int file), {
  const bool fails =
      is_named_by("FAULT_CLOSE", file) && (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
  const int result = real(file);
  return fails ? fail(EDQUOT) : result;
})

REPLACE(int, fsync, (int file),
        { return is_named_by("FAULT_WRITEBACK", file) ? fail(EIO) : real(file); })

REPLACE(int, sync_file_range, (int file, off_t offset, off_t size, unsigned flags), {
  const bool waits = (flags & SYNC_FILE_RANGE_WAIT_AFTER) != 0;
  return waits && is_named_by("FAULT_WRITEBACK", file) ? fail(EIO)
                                                       : real(file, offset, size, flags);
})

REPLACE(int, renameat2, (int at, const char* from, int to_at, const char* to, unsigned flags), {
  count_step();
  return real(at, from, to_at, to, flags);
})

REPLACE(int, rename, (const char* from, const char* to), {
  count_step();
  return real(from, to);
})

REPLACE(int, unlink, (const char* path), {
  count_step();
  return stays(path) ? fail(EIO) : real(path);
})

REPLACE(int, remove, (const char* path), {
  count_step();
  return stays(path) ? fail(EIO) : real(path);
})

REPLACE(int, unlinkat, (int at, const char* path, int flags),
        { return stays(path, at) ? fail(EIO) : real(at, path, flags); })

REPLACE(int, flock, (int file, int operation),
        { return std::getenv("FAULT_FLOCK") != nullptr ? fail(ENOSYS) : real(file, operation); })

REPLACE(int, statvfs, (const char* path, struct statvfs* disk), {
  const int result = real(path, disk);
  if (const char* bytes = std::getenv("FAULT_FREE"); bytes != nullptr && result == 0)
    disk->f_bavail = std::strtoul(bytes, nullptr, 10) / disk->f_frsize;
  return result;
})

REPLACE(std::int64_t, sf_seek, (void* sound, std::int64_t frames, int whence),
        { return std::getenv("FAULT_SEEK") != nullptr ? -1 : real(sound, frames, whence); })

REPLACE(int, setxattr,
        (const char* path, const char* name, const void* value, size_t size, int flags), {
          return std::getenv("FAULT_XATTR") != nullptr ? fail(ENOTSUP)
                                                       : real(path, name, value, size, flags);
        })

REPLACE(int, stat, (const char* path, struct stat* status), {
  const int result = real(path, status);
  const int code = errno;
  if (seems_absent(path, result != 0 && code == ENOENT)) return fail(ENOENT);
  errno = code;
  return result;
})

REPLACE(int, open, (const char* path, int flags, mode_t mode),
        { return seems_absent(path, false) ? fail(ENOENT) : real(path, flags, mode); })
