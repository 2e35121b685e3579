#include "resume/changed_reading.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "readers/sniff.hpp"
#include "refuse.hpp"
#include "resume/carry_over.hpp"

namespace planeflow::datasets {
namespace {

using InputKey = std::pair<std::string, FileVersion>;

/// What a reader states now, and did not heed before version 3 of the record. Empty if nothing.
std::string newly_heeded(const Planes& planes, const InputFile& file) {
  const Reader& reader = *file.reader;
  const std::string extension = extension_of(file.path);
  const bool was_scaled = reader.is_pcm || extension == ".edf" || extension == ".bdf" ||
                          extension.starts_with(".sigmf") || !planes.catalog().inputs().raw.empty();
  const bool uses_rate = depends_on_rate(planes.chain()) && !planes.chain().sample_rate();
  for (std::size_t row = 0; row < reader.lengths.size(); ++row) {
    const Metadata metadata = reader.metadata(row);
    if (metadata.recording > 0) return "it holds several recordings, which were joined";
    if (!was_scaled && (metadata.scale != 1 || metadata.offset != 0))
      return "its scale and offset now count";
    if (uses_rate && !metadata.axes.empty()) return "its axes now give its rate";
    if (planes.events() != nullptr &&
        (metadata.start_seconds != 0 || (reader.has_measured_rate && planes.chain().sample_rate())))
      return "events now count on its own clock";
  }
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
      cause = newly_heeded(planes, file);
    } else if (was.signals != input.signals || was.reading != input.reading) {
      cause = "the number, lengths, rates, units or scales of its signals have changed";
    }
    if (!cause.empty())
      return fmt::format("{} is now read differently: {}", file.path.string(), cause);
  }
  if (earlier.version >= 3 || has_same_shape(earlier, done, now, writer)) return "";
  return "the inputs are now read differently: the planes have another shape or number";
}

}  // namespace planeflow::datasets
