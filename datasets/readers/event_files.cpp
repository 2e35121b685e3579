#include "readers/event_files.hpp"

#include <string>
#include <string_view>

#include <planeflow/detail/text.hpp>

#include "readers/sniff.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::string_view stem_mark = "{stem}";

bool names_file(const Inputs& inputs) {
  std::error_code absent;
  return each_has_own_events(inputs) || std::filesystem::is_regular_file(inputs.events, absent);
}

}  // namespace

bool events_are_annotations(const Inputs& inputs) {
  const std::string extension = extension_of(inputs.events);
  return (inputs.events == "annotations" && !names_file(inputs)) || extension == ".edf" ||
         extension == ".bdf";
}

bool events_are_triggers(const Inputs& inputs) {
  return !inputs.events.empty() && !has_input_extension(inputs.events, {}) &&
         !events_are_annotations(inputs) && !names_file(inputs);
}

bool is_trigger(const Reader& reader, std::size_t signal, const Inputs& inputs) {
  return detail::lower_case(reader.name(signal)) == detail::lower_case(inputs.events.native()) &&
         !reader.is_complex(signal);
}

bool each_has_own_events(const Inputs& inputs) {
  return inputs.events.native().find(stem_mark) != std::string::npos;
}

std::vector<std::filesystem::path> files_of_events(const Inputs& inputs,
                                                   const std::vector<InputFile>& files) {
  if (inputs.events.empty()) return {};
  if (!each_has_own_events(inputs)) return {inputs.events};
  std::vector<std::filesystem::path> all;
  for (const InputFile& file : files) {
    const std::string stem = file.path.stem();
    std::string name = inputs.events;
    for (std::size_t at = 0; (at = name.find(stem_mark, at)) != std::string::npos;
         at += stem.size())
      name.replace(at, stem_mark.size(), stem);
    all.push_back(inputs.events.has_parent_path() ? std::filesystem::path(name)
                                                  : file.path.parent_path() / name);
  }
  return all;
}

}  // namespace planeflow::datasets
