#include "readers/file_finder.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace planeflow::datasets {

FileFinder::FileFinder(std::span<const InputFile> files, const std::filesystem::path& table) {
  const std::filesystem::path here = std::filesystem::current_path();
  folder_ = (here / table).parent_path();
  std::vector<std::pair<std::string, std::size_t>> all;
  for (std::size_t position = 0; position < files.size(); ++position) {
    const auto add = [&](const std::string& path) {
      all.emplace_back(std::string(path.rbegin(), path.rend()), position);
    };
    std::filesystem::path path = (here / files[position].path).lexically_normal();
    add(path);
    if (path.has_extension()) add(path.replace_extension());
  }
  std::ranges::sort(all);
  for (auto& [text, position] : all) {
    backwards_.push_back(std::move(text));
    positions_.push_back(position);
  }
}

std::span<const std::size_t> FileFinder::ending_in(std::string ending) const {
  std::ranges::reverse(ending);
  const auto found = std::ranges::equal_range(
      backwards_, std::string_view(ending), {},
      [&](const std::string& path) { return std::string_view(path).substr(0, ending.size()); });
  return std::span(positions_)
      .subspan(static_cast<std::size_t>(found.begin() - backwards_.begin()), found.size());
}

std::span<const std::size_t> FileFinder::find(std::string text) const {
  if (text.empty()) return {};
  std::ranges::replace(text, '\\', '/');
  const auto from_folder = [&] { return ending_in((folder_ / text).lexically_normal()); };
  if (text.find('/') < text.size()) text = std::filesystem::path(text).lexically_normal();
  if (text.starts_with('/') || text.starts_with("../")) return from_folder();
  const std::span<const std::size_t> found = ending_in('/' + text);
  return found.size() > 1 && !from_folder().empty() ? from_folder() : found;
}

}  // namespace planeflow::datasets
