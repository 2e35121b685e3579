// A mark is a letter, three keys and the input's path from the folder. The keys stand for the
// plane's file, for its signal, and for how the command picked its inputs. Earlier versions wrote
// only a digest of the plane's file, and the path.

#include "writers/source_marks.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_set>

#include "refuse.hpp"
#include "writers/marks.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

constexpr char present_plane = 'v';
constexpr char migrated_plane = 'w';
/// With keys this short, most marks lie in the inode and take no block of their own.
constexpr std::size_t key_size = 8;
constexpr std::size_t most_named = 5;

std::string key_of(const std::string& digest) { return digest.substr(digest.size() - key_size); }

std::string signal_key(const Catalog& catalog, std::size_t signal) {
  const std::string place = catalog.file_of(signal).reader->place(catalog.signals()[signal].row);
  return key_of(detail::digest(catalog.channel_name(signal) + '\0' + place));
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

SourceMarks::SourceMarks(const Planes& planes, const fs::path& folder)
    : planes_(&planes), folder_(folder), absolute_folder_(fs::absolute(folder).lexically_normal()) {
  const Inputs& inputs = planes.catalog().inputs();
  selection_ = fmt::format("{} {} {} {} {}", inputs.channels, inputs.variables, inputs.mono,
                           inputs.include, inputs.exclude);
}

/// A relative path is short, and survives a move of both folders.
fs::path SourceMarks::from_folder(const fs::path& path) const {
  return fs::absolute(path).lexically_normal().lexically_relative(absolute_folder_);
}

/// `root` is the folder that was named. It is empty for a file that was named itself.
std::string SourceMarks::selection_key(const fs::path& root) const {
  return key_of(detail::digest(selection_ + (root.empty() ? "" : from_folder(root / "").native())));
}

void SourceMarks::mark(std::size_t plane, const OutputFile& file) const {
  const std::size_t signal = planes_->signal(plane);
  const InputFile& input = planes_->catalog().file_of(signal);
  fs::path root = input.found ? input.path : fs::path();
  for (auto part = input.stem.begin(); part != input.stem.end(); ++part) root = root.parent_path();
  set_attribute(file.unfinished, source_attribute,
                fmt::format("{}{}{}{}{}", planes_->is_migrated() ? migrated_plane : present_plane,
                            key_of(digest_of(file.unfinished, planes_->file_name(plane))),
                            signal_key(planes_->catalog(), signal), selection_key(root),
                            from_folder(input.path).native()));
}

bool SourceMarks::is_stale(const fs::path& name, const SignalKeys& signals,
                           const std::set<std::string>& of_folders) const {
  const std::string mark = attribute(folder_ / name, source_attribute);
  const std::string digest = digest_of(folder_ / name, name);
  const bool is_earlier = mark.starts_with(digest);
  const std::size_t path_at = is_earlier ? digest.size() : 1 + 3 * key_size;
  if (mark.size() < path_at || (!is_earlier && mark.substr(1, key_size) != key_of(digest)))
    return false;
  const std::string selection = is_earlier ? "" : mark.substr(1 + 2 * key_size, key_size);
  const auto source = status_of((absolute_folder_ / mark.substr(path_at)).lexically_normal());
  // A file that is gone was this command's own only if it lay in a folder that is named again.
  if (!source) return errno == ENOENT && of_folders.contains(selection);
  const auto own = signals.find(source->identity);
  if (own == signals.end()) return false;
  const Inputs& inputs = planes_->catalog().inputs();
  if (is_earlier) return inputs.channels.empty() && inputs.variables.empty() && !inputs.mono;
  return own->second.contains(mark.substr(1 + key_size, key_size)) ||
         of_folders.contains(selection) || selection == selection_key({});
}

std::vector<std::string> SourceMarks::clear_stale_planes(const ReadFiles& read,
                                                         bool removes) const {
  const Catalog& catalog = planes_->catalog();
  std::unordered_set<std::string> own;
  for (std::size_t plane = 0; plane < planes_->count(); ++plane)
    own.insert(planes_->file_name(plane));
  std::vector<fs::path> names = files_in(folder_, planes_->extension());
  std::erase_if(names, [&](const fs::path& name) {
    return own.contains(name) || read.contains(folder_ / name);
  });
  if (names.empty()) return {};

  SignalKeys signals;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal)
    signals[catalog.file_of(signal).status.identity].insert(signal_key(catalog, signal));
  std::set<std::string> of_folders;
  for (const fs::path& path : catalog.inputs().paths) {
    if (std::error_code error; fs::is_directory(path, error))
      of_folders.insert(selection_key(path));
  }
  std::vector<std::string> others;
  for (const fs::path& name : names) {
    if (!removes || !is_stale(name, signals, of_folders)) {
      others.push_back(folder_ / name);
      continue;
    }
    fs::remove(folder_ / name);
    // Only an empty folder goes.
    for (fs::path above = name.parent_path(); !above.empty(); above = above.parent_path())
      rmdir((folder_ / above).c_str());
  }

  std::vector<std::string> warnings;
  if (others.size() < names.size()) {
    warnings.push_back(fmt::format("removed {} from {} that these inputs no longer give",
                                   counted(names.size() - others.size(), "earlier plane"),
                                   folder_.string()));
  }
  if (!others.empty()) {
    warnings.push_back(
        fmt::format("{} also holds {} that this run did not make: {}{}", folder_.string(),
                    counted(others.size(), planes_->extension() + " file"),
                    fmt::join(std::span(others).first(std::min(others.size(), most_named)), ", "),
                    others.size() > most_named ? ", ..." : ""));
  }
  return warnings;
}

bool is_unsigned_plane(const fs::path& path) {
  const std::string mark = attribute(path, source_attribute);
  return !mark.empty() && mark[0] != present_plane;
}

}  // namespace planeflow::datasets
