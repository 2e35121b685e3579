// What would be read, as text for people.

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include <planeflow/datasets.hpp>
#include <planeflow/printable.hpp>

#include "metadata_fields.hpp"
#include "readers/catalog.hpp"
#include "refuse.hpp"
#include "timeline/start_times.hpp"
#include "timeline/timeline.hpp"
#include "writers/paths.hpp"
#include "writers/zarr/status.hpp"

namespace planeflow::datasets {
namespace {

/// Such as "unit: uV; recording: 1". Empty if the file states nothing.
std::string stated_text(const Metadata& metadata, bool has_recordings, bool has_rate) {
  std::vector<std::string> parts;
  for (const MetadataField& field : fields_of(metadata)) {
    std::string name = field.name;
    std::ranges::replace(name, '_', ' ');
    if (name == "rate source") name = has_rate ? "rate from" : "why no rate";
    if (field.is_stated || (has_recordings && name == "recording"))
      parts.push_back(
          fmt::format("{}: {}{}", name, field.text(), name == "center frequency" ? " Hz" : ""));
  }
  if (metadata.start_seconds != 0 || has_recordings)
    parts.push_back(fmt::format("starts at: {:.15g} s", metadata.start_seconds));
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string span_of(std::size_t least, std::size_t most) {
  return least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most);
}

/// Neighbours that differ at most in length share a line. Returns the signal after them.
std::size_t add_signals(std::string& text, const Catalog& catalog, std::size_t first) {
  const std::string name = catalog.channel_name(first);
  const std::optional<double> rate = catalog.sample_rate(first);
  const Metadata metadata = catalog.metadata(first);
  const Catalog::Entry entry = catalog.signals()[first];
  std::size_t shortest = catalog.length(first);
  std::size_t longest = shortest;
  std::size_t end = first + 1;
  for (; end < catalog.signals().size(); ++end) {
    const Catalog::Entry next = catalog.signals()[end];
    if (next.file != entry.file || next.row != entry.row + end - first ||
        catalog.channel_name(end) != name || catalog.sample_rate(end) != rate ||
        catalog.is_complex(end) != catalog.is_complex(first) || catalog.metadata(end) != metadata)
      break;
    shortest = std::min(shortest, catalog.length(end));
    longest = std::max(longest, catalog.length(end));
  }
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "  {}{}: {} {}sample{}", span_of(entry.row, entry.row + end - first - 1),
                 name.empty() ? "" : fmt::format(" {:?}", name), span_of(shortest, longest),
                 catalog.is_complex(first) ? "complex " : "", longest == 1 ? "" : "s");
  if (rate) fmt::format_to(out, " at {:.10g} Hz", *rate);
  if (rate && shortest == longest)
    fmt::format_to(out, ", {:.6g} s", static_cast<double>(longest) / *rate);
  text += rate ? "\n" : ", no rate\n";
  const Reader& reader = *catalog.file_of(first).reader;
  const bool has_recordings =
      metadata.recording > 0 || reader.metadata(reader.lengths.size() - 1).recording > 0;
  if (const std::string stated = stated_text(metadata, has_recordings, rate.has_value());
      !stated.empty())
    fmt::format_to(out, "    {}\n", printable(stated));
  return end;
}

/// Returns whether the files make one.
bool add_timeline(std::string& text, const Catalog& catalog) {
  const auto out = std::back_inserter(text);
  try {
    const Timeline timeline(std::make_shared<const Catalog>(catalog), Chain());
    for (std::size_t stretch = 1; stretch < timeline.stretches().size(); ++stretch)
      fmt::format_to(out, "gap: {}\n", printable(timeline.describe_gap(stretch)));
    fmt::format_to(out, "a timeline of {} {}\n", counted(timeline.channels(), "channel"),
                   timeline.describe());
    return true;
  } catch (const Error& error) {
    fmt::format_to(out, "no timeline: {}\n", printable(error.what()));
    return false;
  }
}

}  // namespace

Inspection inspect(const Inputs& inputs, const Config& config) {
  if (inputs.paths.size() == 1 && names_zarr(inputs.paths[0])) {
    if (const auto store = ZarrStore::find(store_files(inputs.paths[0])))
      return inspect_store(*store);
  }
  const Catalog catalog(inputs, config, {.inspects = true});
  std::string text;
  const auto add = [&](std::string_view start, const std::string& line) {
    fmt::format_to(std::back_inserter(text), "{}{}\n", start, printable(line));
  };
  for (std::size_t signal = 0; signal < catalog.signals().size();) {
    const InputFile& file = catalog.file_of(signal);
    const auto own = std::ranges::equal_range(catalog.signals(), catalog.signals()[signal].file, {},
                                              &Catalog::Entry::file);
    add("", file.path.string() + ": " + counted(own.size(), "signal"));
    for (const std::size_t end = signal + own.size(); signal < end;)
      signal = add_signals(text, catalog, signal);
    for (const std::string& part : file.reader->passed_over) add("  passed over: ", part);
    for (const std::string& warning : file.reader->warnings) add("  warning: ", warning);
  }
  const auto with_name = [](const LeftOut& each) {
    const bool has_name = each.cause.find(each.file.native()) != std::string::npos;
    return has_name ? each.cause : each.file.string() + ": " + each.cause;
  };
  for (const LeftOut& each : catalog.passed_over()) add("passed over: ", with_name(each));
  for (const LeftOut& each : catalog.skipped()) add("bad: ", with_name(each));
  for (const std::string& warning : catalog.warnings()) add("warning: ", warning);
  add("",
      fmt::format("{} in {}; {} passed over, {} bad", counted(catalog.signals().size(), "signal"),
                  counted(catalog.files().size(), "file"), catalog.passed_over().size(),
                  catalog.skipped().size()));
  const bool has_signals =
      !catalog.files().empty() && (!asks_for_timeline(inputs) || add_timeline(text, catalog));
  return {text, has_signals && (inputs.skip_bad || catalog.skipped().empty())};
}

}  // namespace planeflow::datasets
