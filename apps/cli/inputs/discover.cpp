// From the command's arguments to files.

#include <algorithm>
#include <cctype>

#include "cli/failure.hpp"
#include "cli/inputs/catalog.hpp"
#include "io/file.hpp"

namespace planeflow::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_files = 10'000'000;

enum class FileKind { array, audio, table, other };

FileKind kind_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (extension == ".npy") return FileKind::array;
  if (extension == ".wav" || extension == ".flac") return FileKind::audio;
  return extension == ".csv" || extension == ".tsv" || extension == ".txt" ? FileKind::table
                                                                           : FileKind::other;
}

struct Walk {
  [[nodiscard]] bool is_own(const fs::path& path) const {
    std::error_code absent;
    return std::ranges::any_of(
        own, [&](const fs::path& other) { return fs::equivalent(path, other, absent); });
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
      if (is_own(entry)) continue;
      const bool is_folder = entry.is_directory(error);
      if (name.native().starts_with('.') || entry.is_other(error) ||
          (!is_folder && kind_of(name) == FileKind::other)) {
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

  std::vector<fs::path> own;
  std::vector<fs::path>& passed_over;
  std::vector<InputFile> files{};
  std::vector<fs::path> open{};
};

}  // namespace

std::vector<InputFile> find_inputs(const std::vector<std::string>& arguments,
                                   const std::vector<fs::path>& own,
                                   std::vector<fs::path>& passed_over) {
  Walk walk{own, passed_over};
  std::error_code error;
  std::erase_if(walk.own, [&](const fs::path& path) { return !fs::exists(path, error); });
  for (const fs::path argument : arguments) {
    if (walk.is_own(argument)) refuse_usage("{} is both an input and an output", argument.string());
    if (fs::is_directory(argument, error)) {
      walk.visit(argument, {});
    } else {
      walk.files.push_back({argument, argument.stem()});
    }
  }
  return std::move(walk.files);
}

std::unique_ptr<Source> open_source(const fs::path& path, const InputOptions& options) {
  const FileKind kind = kind_of(path);
  if (kind == FileKind::array || path.extension() == ".npz") return open_array(path, options);
  return kind == FileKind::audio ? open_audio(path, options) : open_table(path, options);
}

}  // namespace planeflow::cli
