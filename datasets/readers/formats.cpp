// From a file's extension to its reader.

#include <algorithm>

#include "readers/radio/raw.hpp"
#include "readers/reader.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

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
    return std::ranges::find(format.*list, extension) != (format.*list).end();
  });
  return found == formats().end() ? nullptr : &*found;
}

}  // namespace

std::vector<std::string> input_extensions(const Inputs& inputs) {
  if (!inputs.raw.empty()) return raw_format().named_extensions;
  std::vector<std::string> all;
  for (const Format& format : formats())
    all.insert(all.end(), format.extensions.begin(), format.extensions.end());
  return all;
}

bool has_input_extension(const std::filesystem::path& path, const Inputs& inputs) {
  const std::string extension = extension_of(path);
  if (inputs.raw.empty()) return format_with(&Format::extensions, extension) != nullptr;
  return std::ranges::count(input_extensions(inputs), extension) > 0;
}

std::unique_ptr<Reader> open_reader(const Location& path, const Inputs& inputs) {
  const std::string extension = extension_of(path);
  const Format* format = format_with(&Format::extensions, extension);
  if (!inputs.raw.empty()) {
    if (format == nullptr) return open_raw(path, inputs);
    refuse_data(
        "`raw` is for files without a header, but {} is named as a {} file; if it has "
        "none, rename it",
        path.string(), extension);
  }
  if (format == nullptr) format = format_with(&Format::named_extensions, extension);
  if (format == nullptr) format = format_with(&Format::named_extensions, "*");
  return format->open(path, inputs);
}

}  // namespace planeflow::datasets
