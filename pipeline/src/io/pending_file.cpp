// Files that get their name only when they are whole. The writer of a temporary file holds a lock
// on it, so one that can be locked has been abandoned.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <random>

#include <planeflow/detail/file.hpp>

namespace planeflow::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_prefix = ".planeflow-";
constexpr std::string_view temporary_suffix = ".part";

bool is_name_of(const fs::path& path, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return lstat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

void remove_if_abandoned(const fs::path& path) {
  const File file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), path);
  if (flock(file.descriptor(), LOCK_SH | LOCK_NB) == 0 && is_name_of(path, file.descriptor()))
    unlink(path.c_str());
}

/// The first choice follows from the target's name, so that the next writer finds what a killed one
/// has left without listing the folder.
int create_temporary(const fs::path& target, const fs::path& name, fs::path& temporary) {
  for (std::string seed = target.filename();; seed += std::to_string(std::random_device()())) {
    temporary = target.parent_path() /
                fmt::format("{}{}{}", temporary_prefix, digest(seed), temporary_suffix);
    remove_if_abandoned(temporary);
    const int descriptor = open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) throw_io_error("write", name, errno);
    // Where the file system has no locks, nobody else can take the file for abandoned either.
    flock(descriptor, LOCK_EX);
    if (is_name_of(temporary, descriptor)) return descriptor;
    close(descriptor);
  }
}

/// A file that was private stays private.
void copy_permissions(const fs::path& from, const fs::path& to) {
  if (struct stat old{}; stat(from.c_str(), &old) == 0)
    chmod(to.c_str(), old.st_mode & ACCESSPERMS);
}

}  // namespace

std::string digest(std::string_view text) {
  // FNV-1a.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

void remove_abandoned_files(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(temporary_prefix) && name.ends_with(temporary_suffix))
      remove_if_abandoned(entry->path());
  }
}

void make_way(const fs::path& from, const fs::path& target) {
  copy_permissions(target, from);
  if (unlink(target.c_str()) != 0 && errno != ENOENT) throw_io_error("replace", target, errno);
}

void move_into_place(const fs::path& from, const fs::path& target, IfExists if_exists) {
  if (if_exists == IfExists::replace) copy_permissions(target, from);
  const unsigned flags = if_exists == IfExists::refuse ? RENAME_NOREPLACE : 0U;
  int result = renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, target.c_str(), flags);
  // NFS knows no such flag.
  if (result != 0 && errno == EINVAL) {
    writable_target(target, if_exists);
    result = rename(from.c_str(), target.c_str());
  }
  if (result != 0) throw_io_error("write", target, errno);
}

PendingFile::PendingFile(const fs::path& path, IfExists if_exists, std::size_t bytes)
    : if_exists_(if_exists),
      target_(writable_target(path, if_exists)),
      file_(create_temporary(target_, path, temporary_), path) {
  try {
    if (bytes > 0) file_.reserve(bytes);
  } catch (...) {
    unlink(temporary_.c_str());
    throw;
  }
}

PendingFile::~PendingFile() {
  if (is_name_of(temporary_, file_.descriptor())) unlink(temporary_.c_str());
}

void PendingFile::make_way() const {
  if (if_exists_ == IfExists::refuse) return;
  detail::make_way(temporary_, target_);
  sync_folder(target_.parent_path());
}

void PendingFile::commit() {
  file_.sync();
  // Where locks do not reach across machines, another writer may have taken the name.
  if (!is_name_of(temporary_, file_.descriptor())) throw_io_error("write", file_.name(), ESTALE);
  move_into_place(temporary_, target_, if_exists_);
  sync_folder(target_.parent_path());
}

void write_text(const fs::path& path, std::string_view text) {
  PendingFile pending(path, IfExists::replace);
  pending.write_text(text);
  pending.commit();
}

}  // namespace planeflow::detail
