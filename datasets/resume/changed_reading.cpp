#include "resume/changed_reading.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "readers/derived.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"
#include "resume/carry_over.hpp"

namespace planeflow::datasets {
namespace {

using InputKey = std::pair<std::string, FileVersion>;

/// Whether a table's first signal starts with other samples than it does without its time column.
bool is_reordered(const Location& path, Inputs inputs) {
  static constexpr std::size_t compared = 1024;
  const auto start_of = [](const Reader& reader, std::size_t signal) {
    std::vector<float> samples(std::min(compared, reader.lengths[signal]));
    reader.read(std::array{SignalPart{signal, 0, samples}});
    std::erase_if(samples, [](float sample) { return std::isnan(sample); });
    return samples;
  };
  try {
    const std::unique_ptr<Reader> in_time = open_reader(path, inputs);
    const std::size_t signal = picked_signals(*in_time, path, inputs).front();
    inputs.time_column = "none";
    inputs.time_unit.clear();
    inputs.time_axis = 0;
    if (!in_time->name(signal).empty()) inputs.channels = {in_time->name(signal)};
    const std::unique_ptr<Reader> as_stored = open_reader(path, inputs);
    return std::ranges::none_of(picked_signals(*as_stored, path, inputs), [&](std::size_t other) {
      return start_of(*as_stored, other) == start_of(*in_time, signal);
    });
  } catch (const Error&) {
    return false;
  }
}

/// What a reader states now, and did not heed before version 3 of the record. Empty if nothing.
std::string newly_heeded(const Planes& planes, const InputFile& file, const Inputs& inputs) {
  const Reader& reader = *file.reader;
  const std::string extension = extension_of(file.path);
  const bool was_scaled = reader.is_pcm || extension == ".edf" || extension == ".bdf" ||
                          extension.starts_with(".sigmf") || !inputs.raw.empty();
  const bool uses_rate = depends_on_rate(planes.chain()) && !planes.chain().sample_rate();
  for (std::size_t row = 0; row < reader.lengths.size(); ++row) {
    const Metadata metadata = reader.metadata(row);
    if (metadata.recording > 0) return "it holds several recordings, which were joined";
    if (!was_scaled && (metadata.scale != 1 || metadata.offset != 0))
      return "its scale and offset now count";
    if (uses_rate && !metadata.axes.empty()) return "its axes now give its rate";
  }
  if (std::ranges::any_of(reader.warnings, [](const std::string& warning) {
        return warning.find(" is longer than ") != std::string::npos;
      }))
    return "the samples beyond its header's count are now read";
  if (planes.events() != nullptr && reader.has_measured_rate && planes.chain().sample_rate())
    return "events now count on its own clock";
  if (reader.has_measured_rate && is_reordered(file.location(), inputs))
    return "its rows are now reversed, since its times fall";
  return "";
}

/// Whether the finished planes are stored in the shapes that they have now.
bool has_same_shape(const Record& earlier, const Runs& done, const Record& now,
                    const Writer& writer) {
  const CarryOver carried = carry_over(earlier.inputs, done, now.inputs);
  return std::ranges::all_of(carried.kept, [&](const Move& move) {
    for (std::size_t i = 0; i < move.count; ++i) {
      if (!writer.has_shape_of(move.from + i, move.to + i, carried.same_inputs)) return false;
    }
    return true;
  });
}

}  // namespace

void restore_paths(Record& earlier, const Record& now) {
  using nlohmann::json;
  std::map<InputKey, std::vector<std::string>> exact;
  for (const Record::Input& input : now.inputs) {
    const std::string lossy =
        json::parse(json(input.path).dump(-1, ' ', false, json::error_handler_t::replace));
    if (lossy != input.path) exact[{lossy, input.version}].push_back(input.path);
  }
  std::map<InputKey, std::vector<Record::Input*>> stored;
  for (Record::Input& input : earlier.inputs) {
    if (const InputKey key(input.path, input.version); exact.contains(key))
      stored[key].push_back(&input);
  }
  for (const auto& [key, inputs] : stored) {
    if (inputs.size() != exact[key].size()) continue;
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i]->path = exact[key][i];
  }
}

std::string changed_reading(const Record& earlier, const Runs& done, const Record& now,
                            const Planes& planes, const Writer& writer) {
  // It is copied for each table, and a shell may have given a great many paths.
  Inputs inputs = planes.catalog().inputs();
  inputs.paths.clear();
  std::map<InputKey, const Record::Input*> stored;
  for (const Record::Input& input : earlier.inputs) stored[{input.path, input.version}] = &input;
  for (std::size_t index = 0; index < now.inputs.size(); ++index) {
    const Record::Input& input = now.inputs[index];
    const auto found = stored.find({input.path, input.version});
    if (found == stored.end()) continue;
    const Record::Input& was = *found->second;
    const InputFile& file = planes.catalog().files()[index];
    std::string cause;
    if (was.planes && was.planes != input.planes) {
      cause = fmt::format("it gave {}, and now gives {}", counted(*was.planes, "plane"),
                          input.planes.value_or(0));
    } else if (earlier.version < 3) {
      cause = newly_heeded(planes, file, inputs);
    } else if (was.signals != input.signals || was.reading != input.reading) {
      cause =
          "its signals' number, lengths, rates or units, or the rows of all planes, have changed";
    }
    if (!cause.empty())
      return fmt::format("{} is now read differently: {}", file.path.string(), cause);
  }
  if (earlier.version < 3 && !planes.have_one_length() && !planes.rows_of_job().empty())
    return "signals of several lengths now share one set of rows";
  if (earlier.version >= 3 || has_same_shape(earlier, done, now, writer)) return "";
  return "the inputs are now read differently: the planes have another shape or number";
}

}  // namespace planeflow::datasets
