// From a file's extension to its reader.

#include <algorithm>
#include <cctype>

#include "readers/reader.hpp"

namespace planeflow::datasets {

#define PLANEFLOW_READER(name) Format name##_format();
#include "readers.inc"
#undef PLANEFLOW_READER

namespace {

const std::vector<Format>& formats() {
  static const std::vector<Format> all{
#define PLANEFLOW_READER(name) name##_format(),
#include "readers.inc"  // NOLINT(readability-duplicate-include)
#undef PLANEFLOW_READER
  };
  return all;
}

const Format* format_with(std::vector<std::string> Format::* list, const std::string& extension) {
  const auto found = std::ranges::find_if(formats(), [&](const Format& format) {
    return std::ranges::count(format.*list, extension) > 0;
  });
  return found == formats().end() ? nullptr : &*found;
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace

std::vector<std::string> input_extensions() {
  std::vector<std::string> all;
  for (const Format& format : formats())
    all.insert(all.end(), format.extensions.begin(), format.extensions.end());
  return all;
}

bool has_input_extension(const std::filesystem::path& path, const Inputs& /*inputs*/) {
  return format_with(&Format::extensions, extension_of(path)) != nullptr;
}

std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, const Inputs& inputs) {
  const std::string extension = extension_of(path);
  const Format* format = format_with(&Format::extensions, extension);
  if (format == nullptr) format = format_with(&Format::named_extensions, extension);
  if (format == nullptr) format = format_with(&Format::named_extensions, "*");
  return format->open(path, inputs);
}

}  // namespace planeflow::datasets
