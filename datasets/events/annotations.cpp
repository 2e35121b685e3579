// A recording's annotations as events.

#include <algorithm>
#include <iterator>

#include <planeflow/detail/file.hpp>

#include "events/events.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// The annotations of the file that `--events` names, for the input that they are about.
std::pair<std::vector<Annotation>, std::size_t> named_annotations(const Catalog& catalog) {
  const std::filesystem::path& path = catalog.inputs().events;
  std::vector<Annotation> annotations = open_reader(path, {})->annotations();
  const auto same =
      std::ranges::find(catalog.files(), status_of(path).value_or(FileStatus()).identity,
                        [](const InputFile& file) { return file.status.identity; });
  if (same != catalog.files().end())
    return {std::move(annotations), static_cast<std::size_t>(same - catalog.files().begin())};
  if (catalog.files().size() + catalog.skipped().size() > 1) {
    refuse_data(
        "{} does not say which of the inputs it is about; name one input, or give --events "
        "annotations for each input's own",
        path.string());
  }
  return {std::move(annotations), 0};
}

}  // namespace

Events read_annotations(const Catalog& catalog) {
  Events events;
  events.label_names = {"annotation", "duration"};
  // The record has the version of each input, and so of its own annotations.
  events.digest = "annotations";
  std::vector<Annotation> annotations;
  std::optional<std::size_t> only_file;
  if (catalog.inputs().events.has_extension()) {
    std::tie(annotations, only_file) = named_annotations(catalog);
    std::string text;
    for (const Annotation& each : annotations)
      fmt::format_to(std::back_inserter(text), "{} {:?} ", each.seconds, each.text);
    events.digest =
        fmt::format("{} ({})", counted(annotations.size(), "annotation"), detail::digest(text));
  }

  std::size_t outside = 0;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal) {
    const std::size_t file = catalog.signals()[signal].file;
    if (only_file.value_or(file) != file) continue;
    if (!only_file && (signal == 0 || catalog.signals()[signal - 1].file != file))
      annotations = catalog.files()[file].reader->annotations();
    const std::optional<double> rate = catalog.sample_rate(signal);
    for (const Annotation& each : annotations) {
      if (!(each.seconds >= 0) ||
          (rate && each.seconds * *rate + 0.5 >= static_cast<double>(catalog.length(signal)))) {
        if (outside++ == 0) {
          events.warning =
              fmt::format("{}: the annotation {:?} at {} s lies outside the signal",
                          catalog.describe(signal), each.text.substr(0, 60), each.seconds);
        }
        continue;
      }
      events.windows.push_back({signal, Duration::seconds(each.seconds)});
      events.labels.push_back({each.text, each.duration ? fmt::to_string(*each.duration) : ""});
    }
    if (events.windows.size() > most_signals)
      refuse_data("the annotations pass the limit of {} windows", most_signals);
  }
  if (outside > 0) events.warning += fmt::format("; {} left out", counted(outside, "such window"));
  if (events.windows.empty()) {
    refuse_data("--events {} finds no annotation within the inputs, such as {}",
                catalog.inputs().events.string(), catalog.files()[0].path.string());
  }
  return events;
}

}  // namespace planeflow::datasets
