// The changes of a trigger channel as events.

#include <algorithm>
#include <array>
#include <cmath>

#include <planeflow/detail/text.hpp>

#include "events/placement.hpp"
#include "readers/derived.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// Adds an event for each sample at which the channel takes a new value other than 0. `before` is
/// the number of its samples in the file's earlier recordings.
void add_changes(const Reader& reader, std::size_t signal, std::size_t before,
                 const InputFile& file, std::vector<TimedEvent>& events) {
  // Above its 16 bits of triggers, BioSemi's Status channel has the state of the device.
  const bool has_state =
      extension_of(file.path) == ".bdf" && detail::lower_case(reader.name(signal)) == "status";
  // Channels may differ in rate, but not those of a log, whose samples are the surer measure.
  const std::optional<double> rate =
      is_log_with_times(reader) ? std::nullopt : reader.sample_rate(signal);
  const double start = reader.metadata(signal).start_seconds;
  std::vector<double> values;
  std::optional<double> previous;
  for (std::size_t first = 0; first < reader.lengths[signal]; first += derived_batch) {
    values.resize(std::min(derived_batch, reader.lengths[signal] - first));
    read_from(reader, std::array{WidePart{signal, first, values}});
    for (std::size_t sample = first; const double value : values) {
      double code = std::round(value) + 0.0;
      if (!(std::abs(value - code) < 1e-3 && std::abs(code) < 0x1p53)) {
        refuse_data(
            "{}: sample {} of {:?} is {}, but a trigger channel for `events` has whole numbers",
            file.path.string(), sample, reader.name(signal), value);
      }
      if (has_state) code = static_cast<double>(static_cast<std::uint16_t>(std::llround(code)));
      if (std::exchange(previous, code).value_or(code) != code && code != 0) {
        events.push_back(
            {.start = rate ? Duration::seconds(start + static_cast<double>(sample) / *rate)
                           : Duration(before + sample),
             .labels = {fmt::to_string(code)}});
      }
      ++sample;
    }
  }
}

}  // namespace

Events read_triggers(const Catalog& catalog, const Chain& chain, const Rates& rates) {
  const std::string name = catalog.inputs().events;
  // The catalog's readers may have lost the channel to a mean, or have converted its unit.
  Inputs all = catalog.inputs();
  all.paths.clear();
  all.unit.clear();
  all.mono = false;

  WindowPlacer placer(catalog, chain, rates, {"trigger"});
  for (std::size_t index = 0; const InputFile& file : catalog.files()) {
    const std::unique_ptr<Reader> reader = open_reader(file.location(), all);
    std::vector<std::size_t> signals;
    for (std::size_t signal = 0; signal < reader->lengths.size(); ++signal) {
      if (is_trigger(*reader, signal, all)) signals.push_back(signal);
    }
    if (signals.empty())
      refuse_data("`events={}` names no file, and no channel of {}", name, file.path.string());
    std::vector<TimedEvent> events;
    for (std::size_t before = 0; const std::size_t signal : signals) {
      add_changes(*reader, signal, before, file, events);
      before += reader->lengths[signal];
    }
    placer.add(index++, events, {});
  }
  // The record has the version of each input, and so of its triggers.
  return placer.finish(fmt::format("the channel {:?}", name));
}

}  // namespace planeflow::datasets
