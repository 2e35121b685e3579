#include "cli/outputs/output.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <set>

#include "cli/failure.hpp"
#include "cli/outputs/extras.hpp"

namespace planeflow::cli {
namespace {

namespace fs = std::filesystem;
using detail::IfExists;

/// On the output's own file system, so that a rename can finish it.
fs::path workspace_for(const fs::path& output) {
  if (is_folder_output(output)) return output / ".partial";
  return detail::writable_target(output, IfExists::replace).string() + ".partial";
}

}  // namespace

bool is_folder_output(const fs::path& output) {
  if (output.extension() == ".npy") return false;
  std::error_code error;
  if (!output.empty() && (!output.has_filename() || fs::is_directory(output, error))) return true;
  refuse_usage(
      "-o {0} must end in .npy for one array, or in / for a folder with a file for each plane",
      output.string());
}

std::vector<fs::path> own_paths(const Request& request) {
  std::vector<fs::path> paths = request.extras();
  paths.push_back(request.output);
  std::set<fs::path> distinct;
  for (const fs::path& path : paths) {
    std::error_code error;
    const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
    if (!error && !distinct.insert(real).second)
      refuse_usage("{} is named for two outputs", path.string());
  }
  paths.push_back(workspace_for(request.output));
  return paths;
}

Output::Output(const Task& task)
    : workspace(workspace_for(task.request.output)),
      planes((is_folder_output(task.request.output) ? file_for_each : one_array)(task, workspace)),
      task_(&task),
      if_exists_(task.request.force ? IfExists::replace : IfExists::refuse) {}

Record Output::record() const {
  const Request& request = task_->request;
  Record record{"0", request.flags, {}};
  record.parameters["the transform"] = request.command.name;
  record.parameters["--dtype"] = request.dtype;
  record.parameters["--skip-columns"] = std::to_string(request.reading.skip_columns);
  if (request.reading.length)
    record.parameters["--length"] = std::to_string(*request.reading.length);
  if (request.reading.mono) record.parameters["--mono"];
  if (request.reading.trim_nan) record.parameters["--trim-nan"];
  for (const InputFile& file : task_->catalog.files()) {
    struct stat status{};
    if (stat(file.path.c_str(), &status) != 0) detail::throw_io_error("read", file.path, errno);
    record.inputs.push_back({fs::absolute(file.path).lexically_normal(),
                             static_cast<std::size_t>(status.st_size),
                             status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
  }
  return record;
}

void Output::check_names() {
  const auto check = [this](IfExists if_exists) {
    planes->check_names(if_exists);
    for (const fs::path& path : task_->request.extras()) detail::PendingFile(path, if_exists);
  };
  try {
    check(if_exists_);
  } catch (const Error& error) {
    // What --force would not mend is told as it is.
    check(IfExists::replace);
    refuse_output(
        "{}; --force replaces it{}", error.what(),
        task_->request.resume && !owns_ ? ", and there is no unfinished run to resume" : "");
  }
}

void Output::open() {
  const Request& request = task_->request;
  if (is_folder_output(request.output)) {
    std::error_code error;
    for (fs::path folder = fs::absolute(request.output); !fs::exists(folder, error);
         folder = folder.parent_path()) {
      made_.push_back(folder);
    }
    if (fs::create_directories(request.output, error); error)
      detail::throw_io_error("write", request.output, error.value());
  }
  workspace.lock(request.output);
  if (workspace.has_progress() && request.resume) {
    workspace.adopt(record());
    owns_ = true;
    // What has the outputs' names by now is that run's own.
    if (workspace.is_whole()) if_exists_ = IfExists::replace;
    return check_names();
  }
  if (workspace.has_progress() && !request.force) {
    refuse_output(
        "an unfinished run has left planes for {} in {}; --resume goes on with it, and --force "
        "starts again",
        request.output.string(), workspace.folder().string());
  }
  check_names();
  owns_ = true;
  workspace.begin(record());
  planes->create();
}

std::vector<std::size_t> Output::missing() const {
  const std::vector<bool> done = workspace.read_done(task_->count());
  std::vector<std::size_t> signals;
  for (std::size_t signal = 0; signal < done.size(); ++signal) {
    if (!done[signal] || !planes->holds(signal)) signals.push_back(signal);
  }
  return signals;
}

void Output::publish(const Report& report) {
  const Request& request = task_->request;
  workspace.mark_whole();
  std::deque<detail::PendingFile> extras;
  const auto add = [&](const fs::path& path, const std::function<std::string()>& make) {
    if (!path.empty()) extras.emplace_back(path, if_exists_).write_text(make());
  };
  add(request.index, [&] { return make_index(*task_, is_folder_output(request.output)); });
  add(request.preview, [&] { return make_preview(*task_, *planes); });
  add(request.report, [&] { return report.json(); });
  add(request.trace, [&] { return report.trace_json(); });
  planes->publish(if_exists_);
  for (detail::PendingFile& extra : extras) extra.commit();
  workspace.remove();
}

bool Output::abandon(bool worth_keeping) {
  const bool keeps = workspace.is_locked() && workspace.has_progress() && (worth_keeping || !owns_);
  if (workspace.is_locked() && !keeps) workspace.remove();
  // Only an empty folder goes.
  for (const fs::path& folder : made_) rmdir(folder.c_str());
  return keeps && owns_;
}

}  // namespace planeflow::cli
