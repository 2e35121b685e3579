#include "readers/discover.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include <planeflow/detail/file.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_files = 10'000'000;

/// With enough columns skipped, an index reads as a table of signals.
bool is_index(const fs::path& path) {
  std::string start(16, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start.find("plane,source") != std::string::npos ||
         start.find("plane,output") != std::string::npos;
}

bool holds_signals(const fs::path& path, const Inputs& inputs) {
  if (!has_input_extension(path, inputs) || !fs::is_regular_file(path) || is_index(path))
    return false;
  try {
    return open_reader(path, inputs) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

struct Walk {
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
    std::ranges::sort(entries);
    open.push_back(folder);
    for (const fs::directory_entry& entry : entries) {
      const fs::path name = entry.path().filename();
      const bool is_folder = entry.is_directory(error);
      if (is_written(entry)) {
        if (holds_signals(entry, inputs))
          refuse_usage("{} is both an input and an output", entry.path().string());
      } else if (name.native().starts_with('.') || entry.is_other(error) ||
                 (!is_folder && !has_input_extension(name, inputs))) {
        passed_over.push_back(entry);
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
  std::vector<fs::path>& passed_over;
  std::set<FileIdentity> written{};
  std::vector<InputFile> files{};
  std::vector<fs::path> open{};
};

}  // namespace

std::vector<InputFile> find_inputs(const Inputs& inputs, const std::vector<fs::path>& written,
                                   std::vector<fs::path>& passed_over) {
  Walk walk{inputs, passed_over};
  for (const fs::path& path : written) {
    if (const auto status = status_of(path)) walk.written.insert(status->identity);
  }
  for (const fs::path& path : inputs.paths) {
    if (walk.is_written(path)) refuse_usage("{} is both an input and an output", path.string());
    if (std::error_code error; fs::is_directory(path, error)) {
      walk.visit(path, {});
    } else {
      walk.files.push_back({path, path.stem()});
    }
  }
  if (const auto events = status_of(inputs.events)) {
    std::erase_if(walk.files, [&](const InputFile& file) {
      return status_of(file.path).value_or(FileStatus()).identity == events->identity;
    });
  }
  return std::move(walk.files);
}

}  // namespace planeflow::datasets
