#include "resume/workspace.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <fstream>
#include <random>
#include <sstream>

#include <planeflow/detail/escape.hpp>
#include <planeflow/printable.hpp>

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

bool holds_only_own_files(const fs::path& folder) {
  std::error_code error;
  const std::vector<fs::path> paths(fs::directory_iterator(folder, error), {});
  return !error && std::ranges::all_of(paths, [](const fs::path& path) {
    const std::string name = path.filename();
    const auto has_id_after = [&](std::string_view start) {
      return name.starts_with(start) &&
             std::min(name.find_first_not_of("0123456789abcdef", start.size()), name.size()) ==
                 start.size() + 16;
    };
    return name == "record.json" || has_id_after("done-") || has_id_after("whole-") ||
           has_id_after("planes-");
  });
}

/// Where the file system has no locks, the file names its holder, which keeps out at least the
/// other runs on this machine.
void lock_by_name(const detail::File& file, const fs::path& output) {
  std::string host(HOST_NAME_MAX + 1, '\0');
  gethostname(host.data(), HOST_NAME_MAX);
  host.resize(host.find('\0'));
  pid_t holder = 0;
  std::string holders_host;
  std::ifstream(file.name()) >> holder >> holders_host;
  if (holder > 0 && holder != getpid() && holders_host == host && getpgid(holder) >= 0) {
    refuse_output("another run is writing {}; if process {} is none, remove {}", output.string(),
                  holder, file.name().string());
  }
  const std::string name = fmt::format("{} {}\n", getpid(), host);
  file.write(0, std::as_bytes(std::span(name)));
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
        !fs::exists(path, error) && !holds_only_own_files(folder_) && !fs::exists(path, error)) {
      refuse_output("cannot write {}: {} is in the way, and is not planeflow's", output.string(),
                    folder_.string());
    }
    auto file = std::make_unique<detail::File>(path, detail::File::Mode::create);
    if (flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) refuse_output("another run is writing {}", output.string());
      if (errno != ENOLCK && errno != ENOSYS && errno != EOPNOTSUPP && errno != EINVAL)
        detail::throw_io_error("lock", path, errno);
      lock_by_name(*file, output);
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

bool Workspace::needs_migration() const {
  try {
    return read_part(folder_ / "record.json", Record::parse).is_migrated;
  } catch (const Error&) {
    // `adopt` names the fault.
    return false;
  }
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

std::string Workspace::read_skip_list() const {
  std::ostringstream text;
  text << std::ifstream(folder_ / "skipped").rdbuf();
  return text.str();
}

void Workspace::write_skip_list(const std::string& text) const {
  detail::write_text(folder_ / "skipped", text);
}

std::vector<std::string> Workspace::read_warnings() const {
  std::vector<std::string> all;
  for (const fs::path& path : files_named("warnings-" + id_)) {
    std::ifstream lines(path);
    for (std::string line; std::getline(lines, line);) all.push_back(detail::unescaped(line));
  }
  return all;
}

void Workspace::write_warnings(const std::vector<std::string>& warnings) const {
  std::string lines;
  for (const std::string& warning : warnings) lines += printable(detail::escaped(warning)) + '\n';
  detail::write_text(folder_ / fmt::format("warnings-{}-{}", id_, process_), lines);
}

// The record goes first, since nothing else counts without it. The lock goes last, since it shows
// that the folder is planeflow's. So whatever fails, the next run can tell what is left.
std::error_code Workspace::remove() {
  std::error_code error;
  fs::remove(folder_ / "record.json", error);
  for (const fs::path& path : files_named("")) {
    if (!error && path.filename() != "lock") fs::remove_all(path, error);
  }
  if (!error) fs::remove(folder_ / "lock", error);
  // NFS keeps a removed file, under another name, for as long as it is open.
  lock_.reset();
  if (!error) fs::remove(folder_, error);
  return error;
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
