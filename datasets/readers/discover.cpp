#include "readers/discover.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include <planeflow/detail/file.hpp>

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
    return open_reader(path, inputs) != nullptr;
  } catch (const NeedsFlag&) {
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// A pattern fits a name, or the whole path below the folder that was named.
bool fits_any(const std::vector<std::string>& patterns, const fs::path& below) {
  return std::ranges::any_of(patterns, [&](std::string pattern) {
    if (pattern.ends_with('/')) pattern.pop_back();
    return fnmatch(pattern.c_str(), below.filename().c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), below.c_str(), FNM_LEADING_DIR) == 0;
  });
}

struct Walk {
  /// Empty unless a pattern leaves it out.
  [[nodiscard]] std::string why_unwanted(const fs::path& below, bool is_folder) const {
    if (fits_any(inputs.exclude, below)) return "`exclude` leaves it out";
    if (is_folder || inputs.include.empty() || fits_any(inputs.include, below)) return "";
    return "`include` does not name it";
  }

  /// Empty if it is taken. A pattern that names an extension takes files with any.
  [[nodiscard]] std::string why_left_out(const fs::directory_entry& entry, const fs::path& below,
                                         bool is_folder) const {
    if (below.filename().native().starts_with('.')) return "it is hidden";
    if (std::error_code error; entry.is_other(error)) return "it is no regular file";
    if (std::string cause = why_unwanted(below, is_folder); !cause.empty()) return cause;
    if (is_folder || has_input_extension(below, inputs) ||
        std::ranges::any_of(inputs.include, [&](const std::string& pattern) {
          return fs::path(pattern).extension() == below.extension() &&
                 (below.has_extension() || !pattern.ends_with("/*")) && fits_any({pattern}, below);
        }))
      return "";
    if (!inputs.raw.empty()) return "`raw` takes its extension only if `include` names it";
    return unread_format(entry).value_or("no reader has its extension");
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
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
    if (error) detail::throw_io_error("read", folder, error.value());
    // Within a folder, strings have the order of paths, and compare in a tenth of the time.
    std::vector<const fs::directory_entry*> sorted;
    sorted.reserve(entries.size());
    for (const fs::directory_entry& entry : entries) sorted.push_back(&entry);
    std::ranges::sort(sorted, {},
                      [](const auto* entry) { return std::string_view(entry->path().native()); });
    open.push_back(folder);
    for (const fs::directory_entry* each : sorted) {
      const fs::directory_entry& entry = *each;
      const fs::path name = entry.path().filename();
      const bool is_folder = entry.is_directory(error);
      if (is_written(entry)) {
        if (!is_earlier_output(entry, outputs) && holds_signals(entry, inputs))
          refuse_usage("{} is both an input and an output", entry.path().string());
      } else if (std::string cause = why_left_out(entry, below / name, is_folder); !cause.empty()) {
        passed_over.push_back({entry, std::move(cause)});
      } else if (is_folder) {
        visit(entry, below / name);
      } else {
        files.push_back({entry, below / name.stem(), true});
        if (files.size() > most_files)
          refuse_data("the inputs pass the limit of {} files", most_files);
      }
    }
    open.pop_back();
  }

  const Inputs& inputs;
  const std::vector<fs::path>& outputs;
  std::vector<LeftOut>& passed_over;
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
  for (const fs::path& path : inputs.paths) {
    if (walk.is_written(path)) refuse_usage("{} is both an input and an output", path.string());
    if (std::error_code error; fs::is_directory(path, error)) {
      walk.visit(path, {});
    } else if (std::string cause = walk.why_unwanted(path, false); !cause.empty()) {
      passed_over.push_back({path, std::move(cause)});
    } else {
      walk.files.push_back({path, path.stem()});
    }
  }
  if (each_has_own_events(inputs) || !events_are_annotations(inputs)) {
    std::set<FileIdentity> of_events;
    for (const fs::path& path : files_of_events(inputs, walk.files)) {
      if (const auto status = status_of(path)) of_events.insert(status->identity);
    }
    std::erase_if(walk.files, [&](const InputFile& file) {
      return !of_events.empty() &&
             of_events.contains(status_of(file.path).value_or(FileStatus()).identity);
    });
  }
  return std::move(walk.files);
}

}  // namespace planeflow::datasets
