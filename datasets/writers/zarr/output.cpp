#include "writers/zarr/output.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include <planeflow/detail/file.hpp>

#include "refuse.hpp"
#include "resume/parameters.hpp"
#include "writers/extras.hpp"
#include "writers/zarr/chunks.hpp"
#include "writers/zarr/metadata.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

/// Empty if both have the same paths in the same order.
std::string changed_path(const Record& earlier, const Record& now) {
  if (std::ranges::equal(earlier.inputs, now.inputs, {}, &Record::Input::path,
                         &Record::Input::path))
    return "";
  std::set<std::string> gone;
  for (const Record::Input& input : earlier.inputs) gone.insert(input.path);
  for (const Record::Input& input : now.inputs) {
    if (gone.erase(input.path) == 0) return input.path + " was not among its inputs";
  }
  return gone.empty() ? "its inputs came in another order" : *gone.begin() + " was an input too";
}

bool file_has_text(const fs::path& path, const std::string& text) {
  const std::optional<FileStatus> status = status_of(path);
  return status && status->version.bytes == text.size() &&
         detail::read_text(path, text.size()) == text;
}

}  // namespace

ZarrOutput::ZarrOutput(const Planes& planes, const Outputs& outputs,
                       const std::vector<fs::path>& protected_files, fs::path workspace)
    : planes_(&planes),
      outputs_(&outputs),
      workspace_(std::move(workspace)),
      manifest_(Manifest::of(planes)) {
  ReadFiles(planes.catalog(), protected_files).refuse_overlaps_with_store(outputs);
}

std::string ZarrOutput::open() {
  const ZarrStore::Files files = store_files(outputs_->path, outputs_->objects);
  store_ = ZarrStore::find(files);
  const bool is_new = !store_;
  if (is_new) {
    check_extras();
    store_ = ZarrStore::create(files, manifest_);
  }
  const std::vector<std::size_t> changed = changed_files();
  if (!is_new && !resumes() && !outputs_->force) {
    refuse_output("{} exists; `resume` makes what it lacks, and `force` starts again",
                  outputs_->path.string());
  }
  check_extras();
  std::string warning = changed.empty() ? "" : take_changed_files(changed);
  if (!is_new && !resumes()) store_->remove_planes({{0, store_->grid().extent()}});
  is_open_ = true;
  return warning;
}

void ZarrOutput::refuse_other_job(const std::string& difference) const {
  if (!workspace_.empty()) refuse_resume(workspace_, difference);
  refuse_output(
      "{} is the store of another job: {}; not even `force` replaces it, so remove it or choose "
      "another output",
      outputs_->path.string(), difference);
}

void ZarrOutput::check_extras() const {
  for (const fs::path& path : extras_of(*outputs_)) {
    const detail::PendingFile can_be_written(path, detail::IfExists::replace);
    // A shard publishes the store before it writes an extra, so the order of these looks matters.
    if (!outputs_->force && status_of(path) && !(store_ && store_->is_published()))
      refuse_output("{} exists; `force` replaces it", path.string());
  }
}

std::vector<std::size_t> ZarrOutput::changed_files() const {
  const Manifest& stored = store_->manifest();
  const Record& now = manifest_.record;
  for (const std::string& difference :
       {changed_parameter(stored.record, now, *planes_), changed_path(stored.record, now)}) {
    if (!difference.empty()) refuse_other_job(difference);
  }
  std::vector<std::size_t> changed;
  for (std::size_t file = 0; file < now.inputs.size(); ++file) {
    const Record::Input& earlier = stored.record.inputs[file];
    if (earlier == now.inputs[file]) continue;
    if (earlier.planes != now.inputs[file].planes)
      refuse_other_job(earlier.path + " gave another number of planes");
    if (earlier.version == now.inputs[file].version)
      refuse_other_job(earlier.path + " was read in another way");
    if (planes_->columns() != nullptr && earlier.reading != now.inputs[file].reading)
      refuse_other_job(earlier.path + " had another start, rate or scale");
    changed.push_back(file);
  }
  if (stored.grid.shape() != manifest_.grid.shape() ||
      stored.grid.element_bytes() != manifest_.grid.element_bytes())
    refuse_other_job("its planes have another shape");
  return changed;
}

/// The planes, or the columns of a timeline, in which these files have a part.
Runs ZarrOutput::made_of(const std::vector<std::size_t>& files) const {
  const std::vector<std::size_t>& counts = planes_->count_by_file();
  std::vector<std::size_t> ends(counts.size());
  std::partial_sum(counts.begin(), counts.end(), ends.begin());
  Runs runs;
  if (const TimelineColumns* columns = planes_->columns()) {
    for (const Interval& near : columns->columns_near(files))
      runs.emplace_back(near.first, near.end());
    return merged(std::move(runs));
  }
  for (const std::size_t file : files) {
    if (counts[file] > 0) runs.emplace_back(ends[file] - counts[file], ends[file]);
  }
  return runs;
}

std::string ZarrOutput::take_changed_files(const std::vector<std::size_t>& changed) {
  const std::string& first = manifest_.record.inputs[changed.front()].path;
  // Shards must agree on the manifest, and a whole store is replaced only on request.
  if (outputs_->shard || (store_->is_published() && !outputs_->force)) {
    refuse_data("{} has changed since {} was begun; {} makes its planes again", first,
                outputs_->path.string(),
                store_->is_published() ? "a run with `resume` and `force`, and without `shard`,"
                                       : "a run with `resume` and without `shard`");
  }
  store_->remove_planes(made_of(changed));
  store_->replace_manifest({manifest_.record, store_->grid()});
  return fmt::format("the {} of {} are made again, such as those of {}",
                     planes_->columns() != nullptr ? "columns" : "planes",
                     counted(changed.size(), "changed input"), first);
}

void ZarrOutput::write_extra(const fs::path& path, const std::string& text) const {
  try {
    detail::PendingFile file(
        path, outputs_->force ? detail::IfExists::replace : detail::IfExists::refuse);
    file.write_text(text);
    file.commit();
  } catch (const Error& error) {
    // Every shard that finds the store whole comes here.
    if (file_has_text(path, text)) return;
    if (outputs_->force || !status_of(path)) throw;
    refuse_output("{}; `force` with `resume` replaces it", error.what());
  }
}

std::size_t ZarrOutput::finish(const Report& report) const {
  const std::size_t missing = store_->missing_chunks().size();
  store_->require_own_manifest();
  const auto add = [&](const fs::path& path, const auto& make) {
    if (!path.empty()) write_extra(path, make());
  };
  if (missing == 0) {
    if (!store_->is_published()) {
      for (const InputFile& file : planes_->catalog().files()) {
        if (file.present_version() != file.status.version)
          refuse_data("{} has changed during the run", file.path.string());
      }
      store_->begin_writing();
      write_zarr_metadata(*store_, *planes_);
    }
    store_->remove_scratch();
    add(outputs_->index, [&] { return make_index(*planes_, false); });
    add(outputs_->preview, [&] { return make_preview(*planes_, ChunkReader(*store_, *planes_)); });
    add(outputs_->save_recipe, [&] { return make_recipe(*planes_); });
    add(outputs_->axes, [&] { return make_axes(*planes_); });
  }
  // A report that is there tells of the run that has made the planes.
  if (outputs_->force || !status_of(outputs_->report))
    add(outputs_->report, [&] { return report.json(); });
  if (outputs_->force || !status_of(outputs_->trace))
    add(outputs_->trace, [&] { return report.trace_json(); });
  return missing;
}

bool ZarrOutput::abandon() const {
  if (!is_open_) return false;
  if (!outputs_->shard) store_->remove_if_empty();
  return store_->missing_chunks().size() < store_->grid().chunks();
}

}  // namespace planeflow::datasets
