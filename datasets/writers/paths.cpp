#include "writers/paths.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

/// With all links followed, as far as it exists.
fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : real;
}

void refuse_inside(const fs::path& folder, const fs::path& path,
                   const char* which = "holds the unfinished output and is removed at the end") {
  if ((real_path(path) / "").native().starts_with((folder / "").native()))
    refuse_usage("{} lies in {}, which {}", path.string(), folder.string(), which);
}

void refuse_inside_store(const fs::path& store, const fs::path& path) {
  refuse_inside(store, path, "is the output");
}

void check_shard(const Outputs& outputs) {
  if (!outputs.shard) return;
  if (!names_zarr(outputs.path))
    refuse_usage("`shard` needs an output that ends in .zarr, not {}", outputs.path.string());
  if (const auto [index, count] = *outputs.shard; index >= count) {
    refuse_usage(
        "`shard` is {}/{}, but shards count from 0, so the first number must be less than "
        "the second",
        index, count);
  }
}

bool is_folder_output(const fs::path& output) {
  if (output.extension() == ".npy" || names_hdf5(output) || names_zarr(output)) return false;
  std::error_code error;
  if (!output.empty() && (!output.has_filename() || fs::is_directory(output, error))) return true;
  refuse_usage(
      "the output {} must end in .npy, .h5 or .zarr for one array, or in / for a folder with a "
      "file for each plane",
      output.string());
}

}  // namespace

std::vector<fs::path> extras_of(const Outputs& outputs) {
  std::vector all{outputs.index, outputs.preview,     outputs.report,
                  outputs.trace, outputs.save_recipe, outputs.axes};
  std::erase(all, fs::path());
  return all;
}

bool names_zarr(const fs::path& name) {
  return (name.has_filename() ? name : name.parent_path()).extension() == ".zarr";
}

OutputPaths OutputPaths::find(const Outputs& outputs) {
  check_shard(outputs);
  const bool is_store = names_zarr(outputs.path);
  if (outputs.objects != nullptr && !is_store)
    refuse_usage("the output {} is in an object store, so it must end in .zarr",
                 outputs.path.string());
  std::vector<fs::path> local = extras_of(outputs);
  if (outputs.objects == nullptr) local.push_back(outputs.path);
  for (const fs::path& path : local) {
    if (path.native().find("://") != std::string::npos)
      refuse_usage("{} is a URL; only Python writes to one, and only a Zarr store", path.string());
  }
  OutputPaths found{.is_folder = is_folder_output(outputs.path)};
  if (!found.is_folder && (outputs.format != Outputs::Format::npy || !outputs.group_by.empty())) {
    refuse_usage("{} needs a folder, such as `path=images/`",
                 outputs.group_by.empty() ? "`format=png`" : "`group_by`");
  }
  if (found.is_folder) {
    found.workspace = outputs.path / ".partial";
  } else if (!is_store) {
    found.workspace = detail::writable_target(outputs.path, detail::IfExists::replace) +=
        ".partial";
  }
  found.existing = extras_of(outputs);
  found.existing.push_back(outputs.path);
  std::set<fs::path> distinct;
  for (const fs::path& path : found.existing) {
    if (!distinct.insert(real_path(path)).second)
      refuse_usage("{} is named for two outputs", path.string());
    if (!is_store) {
      refuse_inside(real_path(found.workspace), path);
    } else if (path != outputs.path) {
      refuse_inside_store(real_path(outputs.path), path);
    }
  }
  found.existing.push_back(found.workspace);
  std::erase_if(found.existing, [](const fs::path& path) { return !status_of(path); });
  return found;
}

std::string OutputPaths::encode() const {
  std::string message = (is_folder ? '/' : '.') + workspace.native();
  for (const fs::path& path : existing) message += '\0' + path.native();
  return message;
}

OutputPaths OutputPaths::decode(const std::string& message) {
  std::istringstream parts(message);
  OutputPaths decoded{.is_folder = parts.get() == '/'};
  std::string part;
  std::getline(parts, part, '\0');
  decoded.workspace = part;
  while (std::getline(parts, part, '\0')) decoded.existing.emplace_back(part);
  return decoded;
}

ReadFiles::ReadFiles(const Catalog& catalog, std::vector<fs::path> others)
    : paths_(std::move(others)) {
  if (catalog.label_table() != nullptr) paths_.push_back(catalog.inputs().labels);
  for (fs::path& path : files_of_events(catalog.inputs(), catalog.files()))
    paths_.push_back(std::move(path));
  for (const InputFile& file : catalog.files())
    paths_.insert(paths_.end(), file.reader->companions.begin(), file.reader->companions.end());
  for (const fs::path& path : paths_) {
    if (const auto status = status_of(path)) identities_.insert(status->identity);
  }
  for (const InputFile& file : catalog.files()) {
    identities_.insert(file.status.identity);
    paths_.push_back(file.path);
  }
}

bool ReadFiles::contains(const fs::path& path) const {
  const std::optional<FileStatus> status = status_of(path);
  return status && identities_.contains(status->identity);
}

void ReadFiles::refuse_if_read(const fs::path& path) const {
  if (contains(path)) refuse_usage("{} is both an input and an output", path.string());
}

void ReadFiles::refuse_overlaps_with_store(const Outputs& outputs) const {
  for (const fs::path& extra : extras_of(outputs)) refuse_if_read(extra);
  if (!status_of(outputs.path)) return;
  const fs::path store = real_path(outputs.path);
  for (const fs::path& path : paths_) refuse_inside_store(store, path);
}

void ReadFiles::refuse_overlaps(const Outputs& outputs, const Writer& writer,
                                const fs::path& workspace) const {
  std::vector<fs::path> extras = extras_of(outputs);
  for (const fs::path& extra : extras) refuse_if_read(extra);
  std::ranges::transform(extras, extras.begin(), real_path);
  for (std::size_t index = 0; index < writer.file_count(); ++index) {
    const fs::path name = writer.file(index).name;
    refuse_if_read(name);
    for (const fs::path& extra : extras) {
      if (extra.filename() == name.filename() && extra == real_path(name))
        refuse_usage("{} is named for two outputs", name.string());
    }
  }
  if (!status_of(workspace)) return;
  const fs::path real_workspace = real_path(workspace);
  for (const fs::path& path : paths_) refuse_inside(real_workspace, path);
}

}  // namespace planeflow::datasets
