#include "writers/marks.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "readers/sniff.hpp"
#include "refuse.hpp"
#include "resume/parameters.hpp"
#include "writers/signed_npy.hpp"
#include "writers/source_marks.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

constexpr const char* job_attribute = "user.planeflow.job";
constexpr const char* skipped_attribute = "user.planeflow.skipped";
constexpr std::string_view note_prefix = ".planeflow-";
/// A job's mark starts with one of these. Before version 3 of the record it started with neither.
constexpr std::string_view present_job = "3:";
constexpr std::string_view migrated_job = "2:";

std::string job_mark(const Writer& writer, const Record& record) {
  std::string digest = detail::digest(record.text());
  for (std::size_t index = 0; index < writer.file_count(); ++index)
    digest = digest_of(writer.file(index).name, digest);
  if (record.version < 3) return digest;
  return std::string(record.is_migrated ? migrated_job : present_job) + digest;
}

fs::path hidden_note(const fs::path& file) {
  return file.parent_path() / (std::string(note_prefix) + detail::digest(file.filename().native()));
}

fs::path hidden_skip_list(const fs::path& output, bool is_folder) {
  return (is_folder ? output / ".planeflow" : hidden_note(output)) += "-skipped";
}

std::string whole_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string mark_on(const fs::path& file) {
  const std::string mark = attribute(file, job_attribute);
  return mark.empty() ? whole_file(hidden_note(file)) : mark;
}

bool is_earlier(const std::string& mark) { return !mark.empty() && !mark.starts_with(present_job); }

}  // namespace

bool set_attribute(const fs::path& path, const char* name, const std::string& value) {
  return value.size() <= PATH_MAX &&
         setxattr(path.c_str(), name, value.data(), value.size(), 0) == 0;
}

std::string attribute(const fs::path& path, const char* name) {
  // Most files have none, and asking for the size spares the kernel a buffer.
  if (getxattr(path.c_str(), name, nullptr, 0) <= 0) return "";
  std::string value(PATH_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
  value.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return value;
}

std::string digest_of(const fs::path& path, const std::string& text) {
  const FileVersion version = status_of(path).value_or(FileStatus()).version;
  return detail::digest(fmt::format("{} {} {}", version.bytes, version.modified_ns, text));
}

void mark_finished(const Writer& writer, const Record& record,
                   const std::vector<fs::path>& extras) {
  std::string note = job_mark(writer, record);
  for (const fs::path& extra : extras) note += ' ' + digest_of(extra, extra.filename());
  const fs::path first = writer.file(0).name;
  if (!set_attribute(first, job_attribute, note)) detail::write_text(hidden_note(first), note);
}

std::optional<std::vector<fs::path>> finished_extras(const Writer& writer, const Planes& planes,
                                                     const Record& record,
                                                     const std::vector<fs::path>& extras) {
  const std::string note = mark_on(writer.file(0).name);
  if (note.empty()) return std::nullopt;
  const auto is_noted = [&](const Record& each) {
    return note.starts_with(job_mark(writer, each));
  };
  if (!is_noted(record) &&
      !(record.is_migrated && std::ranges::any_of(records_of_version_2(record, planes), is_noted)))
    return std::nullopt;
  std::vector<fs::path> own = extras;
  std::erase_if(own, [&](const fs::path& extra) {
    return note.find(digest_of(extra, extra.filename())) == std::string::npos;
  });
  return own;
}

bool has_earlier_mark(const fs::path& output, bool is_folder) {
  if (!is_folder) return is_earlier(mark_on(output));
  std::error_code error;
  fs::recursive_directory_iterator entry(output, fs::directory_options::skip_permission_denied,
                                         error);
  for (; entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    const bool is_note = name.starts_with(note_prefix) && name.size() == note_prefix.size() + 16;
    if (is_earlier(is_note ? whole_file(*entry) : attribute(*entry, job_attribute))) return true;
  }
  return false;
}

void mark_skipped(const fs::path& output, bool is_folder, const std::string& list) {
  if (!set_attribute(output, skipped_attribute, list))
    detail::write_text(hidden_skip_list(output, is_folder), list);
}

std::string skip_list_of(const fs::path& output, bool is_folder) {
  return attribute(output, skipped_attribute) + whole_file(hidden_skip_list(output, is_folder));
}

bool is_own_output(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension != ".npy" && extension != ".csv" && extension != ".tsv" && extension != ".txt")
    return false;
  std::string start;
  try {
    const detail::File file(path);
    start.resize(std::min<std::size_t>(file.size(), 128));
    file.read(0, std::as_writable_bytes(std::span(start)));
  } catch (const Error&) {
    // Its reader names the fault.
    return false;
  }
  if (extension != ".npy") {
    // A byte order mark may come first.
    return start.find("plane,source,row,length") <= 3 || start.find("plane,output,source,row") <= 3;
  }
  if (has_signed_header(start)) return true;
  // Earlier versions did not sign. Their planes have two axes at least, and their arrays three.
  const std::size_t shape = start.find('(');
  if (shape == std::string::npos || start.find(",)", shape) < start.find(')', shape)) return false;
  return (is_unsigned_plane(path) && stored_shape(path).size() > 1) ||
         (is_earlier(mark_on(path)) && stored_shape(path).size() > 2);
}

}  // namespace planeflow::datasets
