#include "writers/marks.hpp"

#include <fmt/ranges.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <unordered_set>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

constexpr const char* job_attribute = "user.planeflow.job";
constexpr const char* source_attribute = "user.planeflow.of";
constexpr std::size_t most_named = 5;

bool set_attribute(const fs::path& path, const char* name, const std::string& value) {
  return setxattr(path.c_str(), name, value.data(), value.size(), 0) == 0;
}

std::string attribute(const fs::path& path, const char* name) {
  std::string value(PATH_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
  value.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return value;
}

/// Of the file as it is now, and of `text`.
std::string digest_of(const fs::path& path, const std::string& text) {
  const FileVersion version = status_of(path).value_or(FileStatus()).version;
  return detail::digest(fmt::format("{} {} {}", version.bytes, version.modified_ns, text));
}

std::string job_digest(const Writer& writer, const Record& record) {
  std::string digest = detail::digest(record.text());
  for (std::size_t index = 0; index < writer.file_count(); ++index)
    digest = digest_of(writer.file(index).name, digest);
  return digest;
}

fs::path hidden_note(const fs::path& file) {
  return file.parent_path() / (".planeflow-" + detail::digest(file.filename().native()));
}

/// Whether planeflow made this file under this name, of an input that is gone or that this run
/// reads. The planes of other inputs stay, since a folder may be filled by several commands.
bool is_stale(const fs::path& folder, const fs::path& name, const ReadFiles& read) {
  const std::string mark = attribute(folder / name, source_attribute);
  const std::string digest = digest_of(folder / name, name);
  if (!mark.starts_with(digest)) return false;
  const fs::path source = (fs::absolute(folder) / mark.substr(digest.size())).lexically_normal();
  return read.contains(source) || (!status_of(source) && errno == ENOENT);
}

/// Below `folder`, without what is hidden or behind a link.
std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension) {
  std::vector<fs::path> names;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->path().extension() == extension) {
      names.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

void mark_finished(const Writer& writer, const Record& record,
                   const std::vector<fs::path>& extras) {
  std::string note = job_digest(writer, record);
  for (const fs::path& extra : extras) note += ' ' + digest_of(extra, extra.filename());
  const fs::path first = writer.file(0).name;
  if (!set_attribute(first, job_attribute, note)) detail::write_text(hidden_note(first), note);
}

std::optional<std::vector<fs::path>> finished_extras(const Writer& writer, const Record& record,
                                                     const std::vector<fs::path>& extras) {
  const fs::path first = writer.file(0).name;
  std::string note = attribute(first, job_attribute);
  if (note.empty()) std::getline(std::ifstream(hidden_note(first)), note);
  if (note.empty() || !note.starts_with(job_digest(writer, record))) return std::nullopt;
  std::vector<fs::path> own = extras;
  std::erase_if(own, [&](const fs::path& extra) {
    return note.find(digest_of(extra, extra.filename())) == std::string::npos;
  });
  return own;
}

bool was_one_array(const fs::path& path) {
  if (attribute(path, job_attribute).empty()) return status_of(hidden_note(path)).has_value();
  return attribute(path, source_attribute).empty();
}

void mark_source(const Planes& planes, std::size_t plane, const OutputFile& file,
                 const fs::path& folder) {
  // A relative path is short enough to lie in the inode, and survives a move of both folders.
  const fs::path source = fs::absolute(planes.catalog().file_of(planes.signal(plane)).path)
                              .lexically_normal()
                              .lexically_relative(fs::absolute(folder).lexically_normal());
  set_attribute(file.unfinished, source_attribute,
                digest_of(file.unfinished, planes.file_name(plane)) + source.native());
}

std::vector<std::string> clear_stale_planes(const Planes& planes, const ReadFiles& read,
                                            const fs::path& folder, bool removes) {
  std::unordered_set<std::string> own;
  for (std::size_t plane = 0; plane < planes.count(); ++plane) own.insert(planes.file_name(plane));
  std::size_t removed = 0;
  std::vector<std::string> others;
  for (const fs::path& name : files_in(folder, planes.extension())) {
    if (own.contains(name) || read.contains(folder / name)) continue;
    if (!removes || !is_stale(folder, name, read)) {
      others.push_back(folder / name);
      continue;
    }
    fs::remove(folder / name);
    ++removed;
    // Only an empty folder goes.
    for (fs::path above = name.parent_path(); !above.empty(); above = above.parent_path())
      rmdir((folder / above).c_str());
  }

  std::vector<std::string> warnings;
  if (removed > 0) {
    warnings.push_back(fmt::format("removed {} of signals that are gone from {}",
                                   counted(removed, "earlier plane"), folder.string()));
  }
  if (!others.empty()) {
    warnings.push_back(
        fmt::format("{} also holds {} that this run did not make: {}{}", folder.string(),
                    counted(others.size(), planes.extension() + " file"),
                    fmt::join(std::span(others).first(std::min(others.size(), most_named)), ", "),
                    others.size() > most_named ? ", ..." : ""));
  }
  return warnings;
}

}  // namespace planeflow::datasets
