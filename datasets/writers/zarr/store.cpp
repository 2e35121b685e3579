#include "writers/zarr/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include <planeflow/detail/file.hpp>

#include "refuse.hpp"
#include "writers/zarr/compression.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

/// Inside the array's folder, Zarr's readers do not take it for a member of the group.
constexpr const char* manifest_key = "planes/planeflow.json";
constexpr const char* root_key = "zarr.json";
constexpr std::string_view scratch_prefix = ".planeflow-";
constexpr std::string_view shards_prefix = "shards-";

std::string contents_of(const fs::path& path) {
  const detail::File file(path);
  std::string bytes(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

/// Empty if there is no such folder.
std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error))
    names.push_back(entry->path().filename());
  if (error && error.value() != ENOENT) detail::throw_io_error("read", folder, error.value());
  return names;
}

bool names_scratch(std::string_view name) {
  return name.starts_with(scratch_prefix) &&
         name.size() == scratch_prefix.size() + detail::digest("").size();
}

/// Whether it holds at most what `create` makes before the manifest.
bool is_unused(const fs::path& folder) {
  return std::ranges::all_of(names_in(folder), [&](const std::string& name) {
    return names_scratch(name) || (name == "planes" && names_in(folder / name).empty());
  });
}

void make_folders(const fs::path& folder) {
  if (std::error_code error; fs::create_directories(folder, error), error)
    detail::throw_io_error("write", folder, error.value());
}

void remove_file(const fs::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) detail::throw_io_error("remove", path, errno);
}

Manifest parsed_manifest(const fs::path& store, std::string_view text) {
  try {
    return Manifest::parse(text);
  } catch (const std::invalid_argument& error) {
    refuse_output("cannot read {}: {}", (store / manifest_key).string(), error.what());
  }
}

}  // namespace

ZarrStore::ZarrStore(fs::path path, std::string_view manifest_text)
    : path_(std::move(path)),
      manifest_(parsed_manifest(path_, manifest_text)),
      scratch_(path_ / fmt::format("{}{}", scratch_prefix, detail::digest(manifest_text))) {}

std::optional<ZarrStore> ZarrStore::find(const fs::path& path) {
  if (status_of(path / manifest_key)) return ZarrStore(path, contents_of(path / manifest_key));
  if (errno != ENOENT && errno != ENOTDIR) detail::throw_io_error("read", path, errno);
  return std::nullopt;
}

ZarrStore ZarrStore::create(const fs::path& path, const Manifest& manifest) {
  if (status_of(path) && (!fs::is_directory(path) || !is_unused(path))) {
    // The files may be those of a shard that has begun the store a moment ago.
    if (std::optional<ZarrStore> other = find(path)) return std::move(*other);
    refuse_output(
        "{} exists, and is not a store that planeflow has begun, so not even `force` replaces it; "
        "choose another output",
        path.string());
  }
  const std::string text = manifest.text();
  const ZarrStore own(path, text);
  const fs::path target = path / manifest_key;
  make_folders(target.parent_path());
  try {
    own.begin_writing();
    const fs::path written = own.write_to_scratch(target, text);
    // Unlike a rename, a link refuses a name that exists even on NFS.
    if (link(written.c_str(), target.c_str()) != 0)
      detail::move_into_place(written, target, detail::IfExists::refuse);
    remove_file(written);
  } catch (const Error&) {
    if (!status_of(target)) throw;
  }
  for (const fs::path& folder : {target.parent_path(), path, path / ".."})
    detail::sync_folder(folder);
  return {path, contents_of(target)};
}

fs::path ZarrStore::chunk_path(std::size_t chunk) const {
  return path_ / "planes" / grid().name(chunk);
}

std::vector<std::size_t> ZarrStore::missing_chunks() const {
  std::vector<bool> is_there(grid().chunks());
  for (const std::string& name : names_in(path_ / "planes")) {
    if (const auto chunk = grid().chunk_named(name)) is_there[*chunk] = true;
  }
  std::vector<std::size_t> missing;
  for (std::size_t chunk = 0; chunk < is_there.size(); ++chunk) {
    if (!is_there[chunk]) missing.push_back(chunk);
  }
  return missing;
}

std::vector<std::size_t> ZarrStore::missing_slabs() const {
  std::set<std::size_t> slabs;
  for (const std::size_t chunk : missing_chunks()) slabs.insert(grid().slab_of(chunk));
  return {slabs.begin(), slabs.end()};
}

std::vector<std::size_t> ZarrStore::missing_shards(std::size_t shards) const {
  std::set<std::size_t> missing;
  for (const std::size_t slab : missing_slabs()) missing.insert(grid().shard_of(slab, shards));
  return {missing.begin(), missing.end()};
}

bool ZarrStore::is_published() const { return status_of(path_ / root_key).has_value(); }

std::set<std::size_t> ZarrStore::shard_counts() const {
  std::set<std::size_t> counts;
  for (const std::string& name : names_in(scratch_)) {
    if (name.starts_with(shards_prefix))
      counts.insert(std::strtoul(name.c_str() + shards_prefix.size(), nullptr, 10));
  }
  counts.erase(0);
  return counts;
}

void ZarrStore::read_chunk(std::size_t chunk, std::span<std::byte> to) const {
  zstd_decompress(contents_of(chunk_path(chunk)), to, chunk_path(chunk));
}

void ZarrStore::begin_writing(std::size_t shards) const {
  if (mkdir(scratch_.c_str(), 0777) != 0 && errno != EEXIST)
    detail::throw_io_error("write", path_, errno);
  if (shards == 1) return;
  // Only `inspect` reads the note, so a failure to make it stops nothing.
  const fs::path note = scratch_ / fmt::format("{}{}", shards_prefix, shards);
  const detail::File made(open(note.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666), note);
}

fs::path ZarrStore::write_to_scratch(const fs::path& target, std::string_view bytes) const {
  std::random_device random;
  fs::path path = scratch_ / fmt::format("{:08x}{:08x}", random(), random());
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0 && errno == ENOENT)
    refuse_output("cannot write {}: the store has been removed or begun again", target.string());
  if (descriptor < 0) detail::throw_io_error("write", target, errno);
  try {
    const detail::File file(descriptor, target);
    file.write(0, std::as_bytes(std::span(bytes)));
    file.sync();
  } catch (const Error&) {
    unlink(path.c_str());
    throw;
  }
  return path;
}

void ZarrStore::put(const fs::path& target, std::string_view bytes) const {
  try {
    detail::move_into_place(write_to_scratch(target, bytes), target, detail::IfExists::replace);
  } catch (const Error&) {
    // Another process may have finished the store, and removed the scratch folder.
    const std::optional<ZarrStore> now = find(path_);
    if (!now || now->scratch_ != scratch_ || !is_published() || !status_of(target)) throw;
  }
}

void ZarrStore::write_chunk(std::size_t chunk, std::string_view bytes) const {
  put(chunk_path(chunk), zstd_compress(bytes, path_));
}

void ZarrStore::write(const fs::path& key, std::string_view bytes) const {
  const fs::path target = path_ / key;
  make_folders(target.parent_path());
  put(target, bytes);
  detail::sync_folder(target.parent_path());
}

void ZarrStore::publish(std::string_view root) const {
  detail::sync_folder(path_ / "planes");
  detail::sync_folder(path_);
  write(root_key, root);
}

void ZarrStore::remove_scratch() const {
  for (const std::string& name : names_in(path_)) {
    // A process that is still writing there removes the rest at its own end.
    if (std::error_code in_use; names_scratch(name)) fs::remove_all(path_ / name, in_use);
  }
}

void ZarrStore::remove_planes(const Runs& planes) const {
  remove_scratch();
  remove_file(path_ / root_key);
  remove_file(path_ / "planes" / root_key);
  detail::sync_folder(path_);
  for (std::size_t chunk = 0; chunk < grid().chunks(); ++chunk) {
    const auto [first, end] = grid().planes_of(grid().slab_of(chunk));
    const auto run = std::ranges::upper_bound(planes, first, {}, &Runs::value_type::second);
    if (run != planes.end() && run->first < end) remove_file(chunk_path(chunk));
  }
  detail::sync_folder(path_ / "planes");
}

void ZarrStore::replace_manifest(const Manifest& manifest) {
  const std::string text = manifest.text();
  *this = ZarrStore(path_, text);
  begin_writing();
  write(manifest_key, text);
}

void ZarrStore::remove_if_empty() const {
  if (names_in(path_ / "planes").size() > 1 || !shard_counts().empty()) return;
  // Without its scratch folder, no other process can add a chunk after the second look.
  remove_scratch();
  if (names_in(path_ / "planes").size() > 1) return;
  remove_file(path_ / manifest_key);
  rmdir((path_ / "planes").c_str());
  rmdir(path_.c_str());
}

}  // namespace planeflow::datasets
