// A recording's annotations as events.

#include <algorithm>
#include <cmath>
#include <iterator>

#include <planeflow/detail/file.hpp>

#include "events/placement.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// The input that the file of annotations is about.
std::size_t annotated_file(const Catalog& catalog) {
  const std::filesystem::path& path = catalog.inputs().events;
  const auto same =
      std::ranges::find(catalog.files(), status_of(path).value_or(FileStatus()).identity,
                        [](const InputFile& file) { return file.status.identity; });
  if (same != catalog.files().end())
    return static_cast<std::size_t>(same - catalog.files().begin());
  if (catalog.files().size() + catalog.skipped().size() > 1) {
    refuse_data(
        "{} does not say which of the inputs it is about; name one input, or give "
        "`events=annotations` for each input's own",
        path.string());
  }
  return 0;
}

/// What a time on the first file's clock lacks on the second's. It is 0 unless both state a start.
double clock_shift(const Metadata& from, const Metadata& to) {
  if (!from.start_time || !to.start_time) return 0;
  const std::chrono::duration<double> later = *from.start_time - *to.start_time;
  return std::round((later.count() - from.start_seconds + to.start_seconds) * 1e6) / 1e6;
}

std::vector<TimedEvent> as_events(const std::vector<Annotation>& annotations, double shift = 0) {
  std::vector<TimedEvent> events;
  for (const Annotation& each : annotations) {
    const double duration = each.duration.value_or(0);
    if (!std::isfinite(each.seconds)) continue;
    events.push_back({Duration::seconds(each.seconds + shift),
                      Duration::seconds(std::isfinite(duration) ? std::max(duration, 0.0) : 0),
                      std::nullopt,
                      {each.text, each.duration ? fmt::to_string(duration) : ""}});
  }
  return events;
}

}  // namespace

Events read_annotations(const Catalog& catalog, const Chain& chain, const Rates& rates) {
  WindowPlacer placer(catalog, chain, rates, {"annotation", "duration"});
  if (!catalog.inputs().events.has_extension()) {
    for (std::size_t file = 0; file < catalog.files().size(); ++file)
      placer.add(file, as_events(catalog.files()[file].reader->annotations()), {});
    // The record has the version of each input, and so of its own annotations.
    return placer.finish("annotations");
  }

  std::string starts;
  std::string rest;
  std::size_t count = 0;
  for (std::size_t index = 0;
       const auto& path : files_of_events(catalog.inputs(), catalog.files())) {
    const std::size_t file =
        each_has_own_events(catalog.inputs()) ? index++ : annotated_file(catalog);
    const std::unique_ptr<Reader> reader = open_reader(Location(path), {});
    const std::vector<Annotation> annotations = reader->annotations();
    const double shift =
        clock_shift(reader->metadata(0), catalog.files()[file].reader->metadata(0));
    if (shift != 0) placer.note_shift();
    const std::size_t before = placer.count();
    placer.add(file, as_events(annotations, shift), {});
    if (placer.count() == before && shift != 0 && catalog.inputs().select.empty()) {
      refuse_data(
          "{} starts {} s {} {}, and none of its annotations overlaps that recording; name "
          "the right file with `events`, or a table of the times",
          path.string(), std::abs(shift), shift > 0 ? "after" : "before",
          catalog.files()[file].path.string());
    }
    count += annotations.size();
    rest += fmt::to_string(shift);
    for (const Annotation& each : annotations) {
      fmt::format_to(std::back_inserter(starts), "{} {:?} ", each.seconds, each.text);
      fmt::format_to(std::back_inserter(rest), " {}", each.duration.value_or(0));
    }
  }
  return placer.finish(fmt::format("{} ({})", counted(count, "annotation"), detail::digest(starts)),
                       fmt::format(" ({})", detail::digest(rest)));
}

}  // namespace planeflow::datasets
