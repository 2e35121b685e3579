#include "resume/workspace.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

template <class Parse>
auto read_part(const fs::path& path, const Parse& parse) {
  try {
    return parse(detail::read_text(path, detail::File(path).size()));
  } catch (const std::invalid_argument& error) {
    refuse_resume(path, error.what());
  }
}

}  // namespace

void refuse_resume(const fs::path& from, const std::string& cause) {
  refuse_output("cannot resume from {}: {}; `force` without `resume` starts again", from.string(),
                cause);
}

std::string Workspace::random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

void Workspace::lock(const fs::path& output) {
  const fs::path path = folder_ / "lock";
  while (!lock_) {
    if (mkdir(folder_.c_str(), 0777) != 0 && errno != EEXIST)
      detail::throw_io_error("write", output, errno);
    if (std::error_code error;
        !fs::exists(path, error) && !fs::is_empty(folder_, error) && !fs::exists(path, error)) {
      refuse_output("cannot write {}: {} is in the way, and is not planeflow's", output.string(),
                    folder_.string());
    }
    auto file = std::make_unique<detail::File>(path, detail::File::Mode::create);
    if (flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) refuse_output("another run is writing {}", output.string());
      detail::throw_io_error("lock", path, errno);
    }
    // A run that ended just now has removed the file that this one has locked.
    struct stat status{};
    if (fstat(file->descriptor(), &status) == 0 && status.st_nlink > 0) lock_ = std::move(file);
  }
}

std::vector<fs::path> Workspace::files_named(const std::string& prefix) const {
  std::vector<fs::path> found;
  for (const fs::path& path : fs::directory_iterator(folder_)) {
    if (path.filename().native().starts_with(prefix)) found.push_back(path);
  }
  return found;
}

bool Workspace::has_progress() const {
  return fs::exists(folder_ / "record.json") &&
         !(files_named("done-").empty() && files_named("whole-").empty());
}

Record Workspace::adopt() {
  Record earlier = read_part(folder_ / "record.json", Record::parse);
  id_ = earlier.id;
  return earlier;
}

void Workspace::begin(const Record& record) {
  // The record goes first: without it, nothing else here counts.
  fs::remove(folder_ / "record.json");
  for (const fs::path& path : files_named("")) {
    if (path.filename() != "lock") fs::remove_all(path);
  }
  id_ = random_name();
  replace_record(record);
}

void Workspace::replace_record(Record record) const {
  record.id = id_;
  detail::write_text(folder_ / "record.json", record.text());
}

void Workspace::mark_whole() const { detail::write_text(folder_ / ("whole-" + id_), ""); }
bool Workspace::is_whole() const { return fs::exists(folder_ / ("whole-" + id_)); }

void Workspace::remove() {
  std::error_code ignored;
  fs::remove(folder_ / "record.json", ignored);
  for (const fs::path& path : files_named("")) {
    if (path.filename() != "lock") fs::remove_all(path, ignored);
  }
  fs::remove(folder_ / "lock", ignored);
  // NFS keeps a removed file, under another name, for as long as it is open.
  lock_.reset();
  fs::remove(folder_, ignored);
}

Runs Workspace::read_done() const {
  Runs all;
  for (const fs::path& path : files_named("done-" + id_)) {
    const Runs runs = read_part(path, parse_runs);
    all.insert(all.end(), runs.begin(), runs.end());
  }
  return merged(std::move(all));
}

void Workspace::replace_done(const Runs& runs) const {
  const fs::path kept = done_list("kept");
  detail::write_text(kept, runs_text(runs));
  fs::remove(folder_ / ("whole-" + id_));
  for (const fs::path& path : files_named("done-")) {
    if (path != kept) fs::remove(path);
  }
  detail::sync_folder(folder_);
}

void Workspace::write_done(const Runs& runs) const {
  detail::write_text(done_list(process_), runs_text(runs));
}

fs::path Workspace::done_list(const std::string& name) const {
  return folder_ / fmt::format("done-{}-{}.json", id_, name);
}

}  // namespace planeflow::datasets
