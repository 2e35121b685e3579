#include "writers/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <functional>

#include "refuse.hpp"
#include "resume/adopt.hpp"
#include "resume/parameters.hpp"
#include "writers/extras.hpp"
#include "writers/marks.hpp"
#include "writers/source_marks.hpp"

namespace planeflow::datasets {

namespace fs = std::filesystem;
using detail::IfExists;

namespace {

/// Whether several folders were named that look like classes, whose images would lie side by side.
bool mixes_classes(const Planes& planes) {
  const Catalog& catalog = planes.catalog();
  return planes.are_images() && planes.group_by().empty() && catalog.inputs().paths.size() > 1 &&
         std::ranges::all_of(catalog.files(), [](const InputFile& file) {
           return file.found && !file.stem.has_parent_path();
         });
}

}  // namespace

Output::Output(const Planes& planes, const Outputs& outputs, bool is_folder, Workspace& workspace,
               Writer& writer, const std::vector<fs::path>& protected_files)
    : planes_(&planes),
      outputs_(&outputs),
      is_folder_(is_folder),
      workspace_(&workspace),
      writer_(&writer),
      read_(planes.catalog(), protected_files),
      record_(record_of(planes)),
      if_exists_(outputs.force ? IfExists::replace : IfExists::refuse),
      extras_(extras_of(outputs)) {
  read_.refuse_overlaps(outputs, writer, workspace.folder());
  if (mixes_classes(planes)) {
    warnings_.push_back(
        {"the images of all input folders lie side by side; for a subfolder for each class, name "
         "the folder above them"});
  }
}

Runs Output::open() {
  if (is_folder_) make_folder();
  workspace_->lock(outputs_->path);
  detail::remove_abandoned_files(workspace_->folder().parent_path());
  for (const fs::path& extra : extras_)
    detail::remove_abandoned_files(fs::absolute(extra).parent_path());

  if (workspace_->has_progress() && outputs_->resume) {
    const Adopted adopted = adopt_run(*workspace_, *writer_, *planes_, record_);
    owns_workspace_ = true;
    if (!adopted.warning.empty()) warnings_.push_back({adopted.warning});
    for (std::string& text : workspace_->read_warnings()) warnings_.push_back({std::move(text)});
    // What has the outputs' names by now is that run's own, or is what it was told to replace.
    if (adopted.was_whole) if_exists_ = IfExists::replace;
    check_names();
    return adopted.done;
  }
  if (workspace_->has_progress() && !outputs_->force) {
    refuse_output(
        "an unfinished run has left planes for {} in {}; `resume` goes on with it, and `force` "
        "starts again",
        outputs_->path.string(), workspace_->folder().string());
  }
  if (outputs_->resume && !outputs_->force) {
    if (const auto written = finished_extras(*writer_, *planes_, record_, extras_)) {
      was_finished_ = true;
      for (const fs::path& extra : *written) std::erase(extras_, extra);
      check_names();
      return {{0, planes_->count()}};
    }
  }
  check_names();
  owns_workspace_ = true;
  workspace_->begin(record_);
  writer_->make_room();
  return {};
}

void Output::replan(const Planes& planes, Writer& writer) {
  record_ = record_of(planes);
  planes_ = &planes;
  writer_ = &writer;
}

Runs Output::renumber() { return renumber_run(*workspace_, *writer_, record_); }

void Output::make_folder() {
  std::error_code error;
  for (fs::path folder = fs::absolute(outputs_->path); !fs::exists(folder, error);
       folder = folder.parent_path()) {
    made_.push_back(folder);
  }
  if (fs::create_directories(outputs_->path, error); error)
    detail::throw_io_error("write", outputs_->path, error.value());
}

void Output::check_names() const {
  const auto check = [this](IfExists if_exists) {
    for (std::size_t index = 0; index < writer_->file_count() && !was_finished_; ++index) {
      const fs::path name = writer_->file(index).name;
      if (status_of(name)) {
        detail::writable_target(name, if_exists);
      } else if (errno != ENOENT) {
        detail::throw_io_error("write", name, errno);
      }
    }
    for (const fs::path& path : extras_) detail::PendingFile(path, if_exists);
  };
  try {
    check(if_exists_);
  } catch (const Error& error) {
    // What `force` would not mend is told as it is.
    check(IfExists::replace);
    const bool found_no_run = outputs_->resume && !owns_workspace_ && !was_finished_;
    refuse_output("{}; `force` replaces it{}", error.what(),
                  found_no_run ? ", and it is not the output of this job" : "");
  }
}

// Every old file goes before the first new one comes, so a kill never leaves some of each.
void Output::publish(const Report& report, const std::string& skip_list) {
  std::deque<detail::PendingFile> extras;
  const auto add = [&](const fs::path& path, const std::function<std::string()>& make) {
    if (std::ranges::count(extras_, path) == 0) return;
    extras.emplace_back(path, if_exists_).write_text(make());
    extras.back().file().sync();
  };
  add(outputs_->index, [&] { return make_index(*planes_, is_folder_); });
  add(outputs_->preview, [&] { return make_preview(*planes_, *writer_); });
  add(outputs_->save_recipe, [&] { return make_recipe(*planes_); });
  add(outputs_->axes, [&] { return make_axes(*planes_); });
  add(outputs_->report, [&] { return report.json(); });
  add(outputs_->trace, [&] { return report.trace_json(); });
  if (!was_finished_) writer_->finish();
  check_inputs_again();

  if (!was_finished_) {
    workspace_->mark_whole();
    for (const detail::PendingFile& extra : extras) extra.make_way();
    make_way_for_planes();
    move_planes_into_place();
  }
  for (detail::PendingFile& extra : extras) extra.commit();
  if (!was_finished_ || !extras.empty()) mark_finished(*writer_, record_, extras_of(*outputs_));
  if (!was_finished_ && !skip_list.empty()) mark_skipped(outputs_->path, is_folder_, skip_list);
  if (const std::error_code error = workspace_->remove()) {
    warnings_.push_back(
        {fmt::format("the output is whole, but {} is left: {}; a run with `resume` removes it",
                     workspace_->folder().string(), error.message())});
  }
}

void Output::check_inputs_again() {
  const std::vector<InputFile>& files = planes_->catalog().files();
  std::vector<std::size_t> changed;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (files[index].present_version() != files[index].status.version) changed.push_back(index);
  }
  if (changed.empty()) return;
  bad_files_.insert(changed.begin(), changed.end());
  refuse_data("{} has changed during the run", files[changed.front()].path.string());
}

void Output::make_way_for_planes() {
  // One rename replaces an array.
  if (!is_folder_) return;
  const bool replaces = if_exists_ == IfExists::replace;
  const SourceMarks marks(*planes_, outputs_->path);
  for (std::size_t plane = 0; plane < planes_->count(); ++plane) {
    const OutputFile file = writer_->file(plane);
    if (!fs::exists(file.unfinished)) continue;
    marks.mark(plane, file);
    if (replaces) detail::make_way(file.unfinished, file.name);
  }
  if (!replaces) return;
  for (std::string& warning : marks.clear_stale_planes(read_, outputs_->force))
    warnings_.push_back({std::move(warning)});
  detail::sync_file_system(workspace_->folder());
}

void Output::move_planes_into_place() const {
  std::set<fs::path> folders;
  for (std::size_t index = 0; index < writer_->file_count(); ++index) {
    const OutputFile file = writer_->file(index);
    if (!fs::exists(file.unfinished) && fs::exists(file.name)) continue;
    // An array goes where its link leads, since that is where its workspace is.
    const fs::path target = is_folder_ ? file.name : detail::writable_target(file.name, if_exists_);
    if (folders.insert(target.parent_path()).second) fs::create_directories(target.parent_path());
    detail::move_into_place(file.unfinished, target, is_folder_ ? IfExists::refuse : if_exists_);
  }
  if (is_folder_) {
    detail::sync_file_system(workspace_->folder());
  } else {
    detail::sync_folder(workspace_->folder().parent_path());
  }
}

bool Output::has_useful_planes() const {
  if (workspace_->is_whole()) return true;
  const auto file_of = [this](std::size_t plane) {
    return planes_->catalog().signals()[planes_->signal(plane)].file;
  };
  for (const auto& [first, end] : workspace_->read_done()) {
    for (std::size_t plane = first; plane < std::min(end, planes_->count()); ++plane) {
      if (!bad_files_.contains(file_of(plane))) return true;
    }
  }
  return false;
}

bool Output::abandon(bool has_blocks) {
  const bool keeps = workspace_->is_locked() && workspace_->has_progress() &&
                     (!owns_workspace_ || has_blocks || has_useful_planes());
  // The failure that led here is the one to report.
  // NOLINTNEXTLINE(bugprone-unused-return-value)
  if (workspace_->is_locked() && !keeps) workspace_->remove();
  // Only an empty folder goes.
  for (const fs::path& folder : made_) rmdir(folder.c_str());
  return keeps && owns_workspace_;
}

}  // namespace planeflow::datasets
