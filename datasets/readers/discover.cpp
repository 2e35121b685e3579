#include "readers/discover.hpp"

#include <dirent.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include <planeflow/detail/file.hpp>

#include "readers/bytes/objects.hpp"
#include "readers/bytes/tar_archive.hpp"
#include "readers/known_formats.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"
#include "writers/marks.hpp"
#include "writers/signed_npy.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_files = 10'000'000;

/// An earlier version may have been killed before it marked its array. Its workspace is then among
/// the `outputs`.
bool is_earlier_output(const fs::path& path, const std::vector<fs::path>& outputs) {
  const fs::path workspace = path.filename() += ".partial";
  return is_own_output(path) ||
         (std::ranges::any_of(outputs,
                              [&](const fs::path& each) { return each.filename() == workspace; }) &&
          stored_shape(path).size() > 2);
}

bool holds_signals(const fs::path& path, const Inputs& inputs) {
  if (!has_input_extension(path, inputs) || !fs::is_regular_file(path)) return false;
  try {
    return open_reader(Location(path), inputs) != nullptr;
  } catch (const NeedsFlag&) {
    return true;
  } catch (const Error&) {
    return false;
  }
}

struct FolderEntry {
  std::string name;
  bool is_folder = false;
  /// Such as a pipe or a device.
  bool is_special = false;
};

/// Sorted by name, with links followed. `fs::directory_iterator` takes twice as long.
std::vector<FolderEntry> entries_in(const fs::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) detail::throw_io_error("read", folder, errno);
  std::vector<FolderEntry> entries;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing
  for (errno = 0; const dirent* next = readdir(listing.get()); errno = 0) {
    const std::string_view name = next->d_name;
    if (name == "." || name == "..") continue;
    FolderEntry& entry = entries.emplace_back(FolderEntry{std::string(name)});
    if (next->d_type == DT_REG) continue;
    std::error_code absent;
    const fs::file_status status = fs::status(folder / name, absent);
    entry.is_folder = fs::is_directory(status);
    entry.is_special = fs::is_other(status);
  }
  if (errno != 0) detail::throw_io_error("read", folder, errno);
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

/// A pattern fits a name, or the whole path below the folder that was named.
bool fits_any(const std::vector<std::string>& patterns, const fs::path& below) {
  return std::ranges::any_of(patterns, [&](std::string pattern) {
    if (pattern.ends_with('/')) pattern.pop_back();
    return fnmatch(pattern.c_str(), below.filename().c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), below.c_str(), FNM_LEADING_DIR) == 0;
  });
}

/// The patterns that choose among the files of a folder, or among the members of an archive.
struct Patterns {
  /// Empty unless a pattern leaves it out.
  [[nodiscard]] std::string why_unwanted(const fs::path& below, bool is_folder) const {
    if (fits_any(inputs.exclude, below)) return "`exclude` leaves it out";
    if (is_folder || include.empty() || fits_any(include, below)) return "";
    return "`include` does not name it";
  }

  /// Empty if it is taken. A pattern that names an extension takes files with any.
  [[nodiscard]] std::string why_left_out(const fs::path& path, const fs::path& below,
                                         bool is_folder, bool is_special) const {
    if (below.native()[below.native().rfind('/') + 1] == '.') return "it is hidden";
    if (is_special) return "it is no regular file";
    if (std::string cause = why_unwanted(below, is_folder); !cause.empty()) return cause;
    if (is_folder || has_input_extension(below, inputs) ||
        std::ranges::any_of(include, [&](const std::string& pattern) {
          return fs::path(pattern).extension() == below.extension() &&
                 (below.has_extension() || !pattern.ends_with("/*")) && fits_any({pattern}, below);
        }))
      return "";
    if (!inputs.raw.empty()) return "`raw` takes its extension only if `include` names it";
    return unread_format(path).value_or("no reader has its extension");
  }

  /// The same for a file in a flat list, whose folders no walk has looked at.
  [[nodiscard]] std::string why_unlisted(const fs::path& path, const fs::path& below,
                                         bool is_special) const {
    for (fs::path folder; const fs::path& part : below.parent_path()) {
      if (std::string cause = why_left_out(path, folder /= part, true, false); !cause.empty())
        return cause;
    }
    return why_left_out(path, below, false, is_special);
  }

  /// A pattern that ends in ".tar" picks archives, and says nothing about their members.
  [[nodiscard]] Patterns for_members() const {
    Patterns own = *this;
    std::erase_if(own.include, is_tar);
    return own;
  }

  const Inputs& inputs;
  std::vector<std::string> include = inputs.include;
};

struct Walk {
  void add(InputFile&& file) {
    files.push_back(std::move(file));
    if (files.size() > most_files) refuse_data("the inputs pass the limit of {} files", most_files);
  }

  void add_file_or_members(InputFile&& file) {
    if (!is_tar(file.path)) return add(std::move(file));
    std::shared_ptr<const TarArchive> archive;
    try {
      archive = std::make_shared<const TarArchive>(file.location());
    } catch (const Error&) {
      file.fault = std::current_exception();
      return add(std::move(file));
    }
    const Patterns own = patterns.for_members();
    for (const auto& [below, member] : archive->members()) {
      const fs::path path = file.path / below;
      if (std::string cause = own.why_unlisted(path, below, !member.is_regular); !cause.empty()) {
        passed_over.push_back({path, std::move(cause)});
      } else {
        add({path, file.stem / below.parent_path() / below.stem(), true, archive});
      }
    }
  }

  void visit_named(const fs::path& path) {
    const bool is_object = objects->status(path).has_value();
    const std::vector<fs::path> listed = objects->below(path);
    if (!is_object && !listed.empty()) return visit_objects(path, listed);
    if (!is_object && is_written(path))
      refuse_usage("{} is both an input and an output", path.string());
    if (std::error_code error; !is_object && fs::is_directory(path, error)) return visit(path, {});
    if (std::string cause = patterns.why_unwanted(path, is_tar(path)); !cause.empty()) {
      passed_over.push_back({path, std::move(cause)});
    } else {
      add_file_or_members({path, path.stem(), false, is_object ? objects : nullptr});
    }
  }

  void visit_objects(const fs::path& folder, const std::vector<fs::path>& listed) {
    for (const fs::path& below : listed) {
      const fs::path path = folder / below;
      if (std::string cause = patterns.why_unlisted(path, below, false); !cause.empty()) {
        passed_over.push_back({path, std::move(cause)});
      } else {
        add_file_or_members({path, below.parent_path() / below.stem(), true, objects});
      }
    }
  }

  [[nodiscard]] bool is_written(const fs::path& path) const {
    const auto status = written.empty() ? std::nullopt : status_of(path);
    return status && written.contains(status->identity);
  }

  void visit(const fs::path& folder, const fs::path& below) {
    std::error_code error;
    // A link back to a folder above would never end.
    if (std::ranges::any_of(
            open, [&](const fs::path& above) { return fs::equivalent(folder, above, error); }))
      return;
    const std::vector<FolderEntry> entries = entries_in(folder);
    if (files.empty()) files.reserve(entries.size());
    open.push_back(folder);
    // A path is far quicker to parse than to copy and extend.
    const std::string in_folder = folder / "";
    const std::string in_below = below / "";
    for (const auto& [name, is_folder, is_special] : entries) {
      fs::path path = in_folder + name;
      const fs::path own = in_below + name;
      if (is_written(path)) {
        if (!is_earlier_output(path, outputs) && holds_signals(path, inputs))
          refuse_usage("{} is both an input and an output", path.string());
      } else if (std::string cause = patterns.why_left_out(path, own, is_folder, is_special);
                 !cause.empty()) {
        passed_over.push_back({std::move(path), std::move(cause)});
      } else if (is_folder) {
        visit(path, own);
      } else {
        const std::size_t stem = own.native().size() - extension_in(name).size();
        add_file_or_members({std::move(path), own.native().substr(0, stem), true});
      }
    }
    open.pop_back();
  }

  const Inputs& inputs;
  const std::vector<fs::path>& outputs;
  std::vector<LeftOut>& passed_over;
  Patterns patterns{inputs};
  std::shared_ptr<const ObjectTable> objects = std::make_shared<ObjectTable>(inputs.objects);
  std::set<FileIdentity> written{};
  std::vector<InputFile> files{};
  std::vector<fs::path> open{};
};

}  // namespace

std::vector<InputFile> find_inputs(const Inputs& inputs, const std::vector<fs::path>& written,
                                   std::vector<LeftOut>& passed_over) {
  Walk walk{inputs, written, passed_over};
  for (const fs::path& path : written) {
    if (const auto status = status_of(path)) walk.written.insert(status->identity);
  }
  for (const fs::path& path : inputs.paths) walk.visit_named(path);
  if (each_has_own_events(inputs) || !events_are_annotations(inputs)) {
    std::set<FileIdentity> of_events;
    for (const fs::path& path : files_of_events(inputs, walk.files)) {
      if (const auto status = status_of(path)) of_events.insert(status->identity);
    }
    std::erase_if(walk.files, [&](const InputFile& file) {
      return !of_events.empty() &&
             of_events.contains(file.location().status().value_or(FileStatus()).identity);
    });
  }
  return std::move(walk.files);
}

}  // namespace planeflow::datasets
