#include "readers/spool.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "readers/recent.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

bool lies_in_memory(const std::filesystem::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

/// Whether a file of this size leaves most of the folder's room to others.
bool fits_easily(const std::filesystem::path& folder, std::size_t bytes) {
  std::error_code error;
  return access(folder.c_str(), W_OK) == 0 &&
         bytes <= std::filesystem::space(folder, error).available / 4 && !error;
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

}  // namespace

bool Spool::has_room(std::size_t bytes) {
  if (bytes <= Recent::largest_small) return true;
  const std::filesystem::path folder = temporary_folder(bytes);
  return !lies_in_memory(folder) && fits_easily(folder, bytes);
}

Spool::Spool(const std::filesystem::path& path, const Plan& plan, Decode decode)
    : plan_(plan), decode_(std::move(decode)), blocks_(detail::divide_up(plan.length, plan.block)) {
  if (plan.bytes() <= Recent::largest_small || blocks_.size() == 1) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(plan.bytes());
    return;
  }
  const std::filesystem::path folder = temporary_folder(plan.bytes());
  const std::string what =
      fmt::format("a temporary file of {} for the samples of {} (TMPDIR names its folder)",
                  detail::rounded_size(plan.bytes()), path.string());
  if (folder.empty()) detail::throw_io_error("write", what, ENOENT);
  if (lies_in_memory(folder) && !fits_easily(folder, plan.bytes()))
    refuse_output("cannot write {}: {} lies in memory; name a folder on a disk", what,
                  folder.string());
  std::string name = folder / "planeflow-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) detail::throw_io_error("write", what, errno);
  unlink(name.c_str());
  file_.emplace(descriptor, what);
}

std::size_t Spool::length_of(std::size_t block) const {
  return std::min(plan_.block, plan_.length - block * plan_.block);
}

void Spool::read(std::size_t signal, std::size_t first, std::span<std::byte> to) {
  while (!to.empty()) {
    const std::size_t block = first / plan_.block;
    const std::size_t within = first % plan_.block;
    require(block);
    const std::size_t count = std::min(length_of(block) - within, to.size() / plan_.sample_bytes);
    const std::size_t offset =
        (block * plan_.block * plan_.signals + signal * length_of(block) + within) *
        plan_.sample_bytes;
    const std::span part = to.first(count * plan_.sample_bytes);
    if (file_) {
      file_->read(offset, part);
    } else {
      std::memcpy(part.data(), &memory_[offset], part.size());
    }
    to = to.subspan(part.size());
    first += count;
  }
}

void Spool::require(std::size_t block) {
  if (!plan_.in_order) return decode(block);
  for (std::size_t next = decoded_; next <= block; ++next) decode(next);
}

void Spool::decode(std::size_t block) {
  const std::scoped_lock lock(blocks_[block].mutex);
  if (blocks_[block].is_decoded) return;
  const std::size_t offset = block * plan_.block * plan_.signals * plan_.sample_bytes;
  const std::size_t bytes = length_of(block) * plan_.signals * plan_.sample_bytes;
  const auto buffer = file_ ? std::make_unique_for_overwrite<std::byte[]>(bytes) : nullptr;
  const std::span to(file_ ? buffer.get() : &memory_[offset], bytes);
  decode_(block * plan_.block, length_of(block), to);
  if (file_) file_->write(offset, to);
  blocks_[block].is_decoded = true;
  if (!plan_.in_order) return;
  // The decoder and its open file go as soon as they can.
  if (block + 1 == blocks_.size()) decode_ = nullptr;
  decoded_ = block + 1;
}

}  // namespace planeflow::datasets
