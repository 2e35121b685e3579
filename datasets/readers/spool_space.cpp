#include "readers/spool_space.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

bool lies_in_memory(const std::filesystem::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

/// Whether a file of this size, with those that have `taken` some of the folder's room already,
/// leaves most of that room to others.
bool fits_easily(const std::filesystem::path& folder, std::size_t bytes, std::size_t taken = 0) {
  std::error_code error;
  return access(folder.c_str(), W_OK) == 0 &&
         taken + bytes <= (taken + std::filesystem::space(folder, error).available) / 4 && !error;
}

/// TMPDIR's folder, unless that is memory and a usual folder on a disk can stand in. Empty if there
/// is none.
std::filesystem::path temporary_folder(std::size_t bytes) {
  std::error_code error;
  std::filesystem::path named = std::filesystem::temp_directory_path(error);
  if (!lies_in_memory(named)) return named;
  const char* home = std::getenv("HOME");
  for (const char* folder : {"/var/tmp", home != nullptr ? home : ""}) {
    if (access(folder, W_OK) == 0 && !lies_in_memory(folder) &&
        bytes <= std::filesystem::space(folder, error).available && !error)
      return folder;
  }
  return named;
}

/// Null if there is none, and `errno` then says why.
std::shared_ptr<const detail::File> nameless_file(const std::filesystem::path& folder,
                                                  const std::string& what) {
  std::string name = folder / "planeflow-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  unlink(name.c_str());
  return std::make_shared<const detail::File>(descriptor, what);
}

/// No part of one is ever used again or given back, since a forked process may still read it.
struct SharedSpoolFile {
  std::weak_ptr<const detail::File> file;
  /// Only this process adds to it.
  pid_t process = 0;
  std::size_t bytes = 0;
};

struct SharedSpoolFiles {
  /// Forgets the files that have gone.
  std::size_t taken() {
    std::erase_if(files, [](const SharedSpoolFile& each) { return each.file.expired(); });
    std::size_t bytes = 0;
    for (const SharedSpoolFile& each : files) bytes += each.bytes;
    return bytes;
  }

  std::mutex mutex;
  std::vector<SharedSpoolFile> files;
};

/// Never destroyed, so that a reader may be a static object.
SharedSpoolFiles& shared_spool_files() {
  static auto* const files = new SharedSpoolFiles;
  return *files;
}

}  // namespace

bool disk_has_room(std::size_t bytes) {
  const std::filesystem::path folder = temporary_folder(bytes);
  return !lies_in_memory(folder) && fits_easily(folder, bytes);
}

SpoolSpace own_spool_space(const std::filesystem::path& path, std::size_t bytes) {
  const std::filesystem::path folder = temporary_folder(bytes);
  const std::string what =
      fmt::format("a temporary file of {} for the samples of {} (TMPDIR names its folder)",
                  detail::rounded_size(bytes), path.string());
  if (folder.empty()) detail::throw_io_error("write", what, ENOENT);
  if (lies_in_memory(folder) && !fits_easily(folder, bytes))
    refuse_output("cannot write {}: {} lies in memory; name a folder on a disk", what,
                  folder.string());
  SpoolSpace space{nameless_file(folder, what)};
  if (!space.file) detail::throw_io_error("write", what, errno);
  return space;
}

std::optional<SpoolSpace> shared_spool_space(std::size_t bytes) {
  const std::filesystem::path folder = temporary_folder(bytes);
  SharedSpoolFiles& shared = shared_spool_files();
  const std::scoped_lock lock(shared.mutex);
  const std::size_t taken = shared.taken();
  if (lies_in_memory(folder) || !fits_easily(folder, bytes, taken)) return std::nullopt;
  // Small files go soon after their readers do, and files that grow with the total stay few.
  const std::size_t full = std::max(detail::GiB, taken / 8);
  SpoolSpace space;
  if (taken > 0 && shared.files.back().process == getpid() && shared.files.back().bytes < full)
    space = {shared.files.back().file.lock(), shared.files.back().bytes};
  if (!space.file) {
    space = {
        nameless_file(folder, "a temporary file for decoded samples (TMPDIR names its folder)")};
    if (!space.file) return std::nullopt;
    shared.files.push_back({space.file, getpid()});
  }
  shared.files.back().bytes += bytes;
  return space;
}

bool has_shared_spools() {
  SharedSpoolFiles& shared = shared_spool_files();
  const std::scoped_lock lock(shared.mutex);
  return shared.taken() > 0;
}

}  // namespace planeflow::datasets
