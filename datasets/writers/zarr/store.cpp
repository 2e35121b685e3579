#include "writers/zarr/store.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "refuse.hpp"
#include "writers/zarr/compression.hpp"

namespace planeflow::datasets {
namespace {

using detail::IfExists;

/// Inside the array's folder, Zarr's readers do not take it for a member of the group.
constexpr const char* manifest_key = "planes/planeflow.json";
constexpr const char* root_key = "zarr.json";
constexpr std::string_view shards_prefix = "shards-";

/// Whether there is at most what `create` makes before the manifest.
bool is_unused(const StoreFiles& files) {
  return std::ranges::all_of(files.list(""), [&](const std::string& name) {
    return names_scratch(name) || (name == "planes" && files.list(name).empty());
  });
}

Manifest parsed_manifest(const StoreFiles& files, std::string_view text) {
  try {
    return Manifest::parse(text);
  } catch (const std::invalid_argument& error) {
    refuse_output("cannot read {}: {}", (files.path() / manifest_key).string(), error.what());
  }
}

}  // namespace

ZarrStore::ZarrStore(Files files, std::string_view manifest_text)
    : files_(std::move(files)),
      manifest_(parsed_manifest(*files_, manifest_text)),
      scratch_(scratch_name(manifest_text)) {}

std::optional<ZarrStore> ZarrStore::find(const Files& files) {
  const std::optional<std::string> text = files->read(manifest_key);
  return text ? std::optional(ZarrStore(files, *text)) : std::nullopt;
}

ZarrStore ZarrStore::create(const Files& files, const Manifest& manifest) {
  if (is_unused(*files)) {
    const std::string text = manifest.text();
    files->make_folder("planes");
    try {
      files->make_folder(scratch_name(text));
      files->write(manifest_key, text, IfExists::refuse, scratch_name(text));
    } catch (const Error&) {
      if (!files->read(manifest_key)) throw;
    }
    for (const char* folder : {"planes", "", ".."}) files->sync_folder(folder);
  }
  // The manifest may be that of a shard which has begun the store a moment ago.
  if (std::optional<ZarrStore> store = find(files)) return std::move(*store);
  refuse_output(
      "{} exists, and is not a store that planeflow has begun, so not even `force` replaces it; "
      "choose another output",
      files->path().string());
}

std::string ZarrStore::chunk_key(std::size_t chunk) const { return "planes/" + grid().name(chunk); }

std::vector<std::size_t> ZarrStore::missing_chunks() const {
  std::vector<bool> is_there(grid().chunks());
  for (const std::string& name : files_->list("planes")) {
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

bool ZarrStore::is_published() const { return files_->read(root_key).has_value(); }

std::set<std::size_t> ZarrStore::shard_counts() const {
  std::set<std::size_t> counts;
  for (const std::string& name : files_->list(scratch_)) {
    if (name.starts_with(shards_prefix))
      counts.insert(std::strtoul(name.c_str() + shards_prefix.size(), nullptr, 10));
  }
  counts.erase(0);
  return counts;
}

void ZarrStore::read_chunk(std::size_t chunk, std::span<std::byte> to) const {
  zstd_decompress(files_->read(chunk_key(chunk)).value_or(""), to, path() / chunk_key(chunk));
}

void ZarrStore::begin_writing(std::size_t shards) const {
  // A scratch folder that is made again would let a process write into another job's store.
  require_own_manifest();
  try {
    files_->make_folder(scratch_);
    if (shards == 1 || shard_counts().contains(shards)) return;
    files_->write(fmt::format("{}/{}{}", scratch_, shards_prefix, shards), "", IfExists::replace,
                  scratch_);
  } catch (const Error&) {
    if (!is_finished()) throw;
  }
}

void ZarrStore::require_own_manifest() const {
  if (scratch_name(files_->read(manifest_key).value_or("")) != scratch_)
    refuse_output("cannot write {}: the store has been removed or begun again", path().string());
}

bool ZarrStore::is_finished() const {
  require_own_manifest();
  return is_published() && missing_chunks().empty();
}

void ZarrStore::put(const std::string& key, std::string_view bytes) const {
  try {
    files_->write(key, bytes, IfExists::replace, scratch_);
  } catch (const Error&) {
    if (!is_finished()) throw;
  }
}

void ZarrStore::write_chunk(std::size_t chunk, std::string_view frame) const {
  put(chunk_key(chunk), frame);
}

void ZarrStore::write(const std::string& key, std::string_view bytes) const {
  const std::string folder = std::filesystem::path(key).parent_path();
  files_->make_folder(folder);
  put(key, bytes);
  files_->sync_folder(folder);
}

void ZarrStore::publish(std::string_view root) const {
  files_->sync_folder("planes");
  files_->sync_folder("");
  write(root_key, root);
}

void ZarrStore::remove_scratch() const {
  for (const std::string& name : files_->list("")) {
    if (names_scratch(name)) files_->remove_scratch(name);
  }
}

void ZarrStore::remove_planes(const Runs& planes) const {
  remove_scratch();
  files_->remove(root_key);
  files_->remove("planes/zarr.json");
  files_->sync_folder("");
  for (const std::string& name : files_->list("planes")) {
    const std::optional<std::size_t> chunk = grid().chunk_named(name);
    if (!chunk) continue;
    const auto [first, end] = grid().run_of(grid().slab_of(*chunk));
    const auto run = std::ranges::upper_bound(planes, first, {}, &Runs::value_type::second);
    if (run != planes.end() && run->first < end) files_->remove(chunk_key(*chunk));
  }
  files_->sync_folder("planes");
}

void ZarrStore::replace_manifest(const Manifest& manifest) {
  const std::string text = manifest.text();
  files_->make_folder(scratch_name(text));
  files_->write(manifest_key, text, IfExists::replace, scratch_name(text));
  files_->sync_folder("planes");
  *this = ZarrStore(files_, text);
}

void ZarrStore::remove_if_empty() const {
  require_own_manifest();
  if (files_->list("planes").size() > 1 || !shard_counts().empty()) return;
  // Without its scratch folder, no other process can add a chunk after the second look.
  remove_scratch();
  if (files_->list("planes").size() > 1 || files_->list("").size() > 1) return;
  files_->remove(manifest_key);
  files_->remove_folder_if_empty("planes");
  files_->remove_folder_if_empty("");
}

}  // namespace planeflow::datasets
