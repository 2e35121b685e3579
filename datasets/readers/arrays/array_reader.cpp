#include "readers/arrays/array_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

namespace planeflow::datasets {
namespace {

/// With all that the file states about each.
std::vector<ArrayRecording> recordings_along(std::size_t axis, const StoredArray& array,
                                             const Inputs& inputs) {
  Metadata stated = array.metadata;
  // NWB's dates have a zone, and those of CF are in UTC without one.
  stated.has_zone = true;
  if (std::ranges::any_of(array.axes, [](const ArrayAxis& each) { return !each.name.empty(); })) {
    for (const ArrayAxis& each : array.axes) stated.axes.push_back(each.name);
  }
  if (array.axes.empty() || !array.axes[axis].times || inputs.time_column == "none")
    return {{0, array.shape[axis], false, array.sample_rate, stated}};
  std::vector<ArrayRecording> all = array.axes[axis].times->recordings(inputs);
  for (ArrayRecording& each : all) {
    const Metadata timed = std::exchange(each.metadata, stated);
    each.metadata.recording = timed.recording;
    each.metadata.start_seconds = timed.start_seconds;
    each.metadata.start_time = timed.start_time;
    // A rate that is stated has more digits than one that is measured, if both mean the same.
    if (array.sample_rate &&
        (!each.sample_rate || std::abs(*each.sample_rate / *array.sample_rate - 1) < 1e-3)) {
      each.sample_rate = array.sample_rate;
    } else {
      each.metadata.rate_source = timed.rate_source;
    }
  }
  return all;
}

}  // namespace

void ArrayReader::add(const std::filesystem::path& path, const std::string& name, StoredArray array,
                      const Inputs& inputs) {
  const auto own = std::make_shared<Array>(
      Array{name, ArrayLayout(path.string() + (name.empty() ? "" : ", " + name), array, inputs)});
  const std::size_t time_axis = own->layout.time_axis();
  std::vector<ArrayRecording> recordings = recordings_along(time_axis, array, inputs);
  own->recordings = recordings.size();
  for (ArrayRecording& each : recordings) {
    has_measured_rate = has_measured_rate || each.sample_rate != array.sample_rate;
    const std::size_t first_signal = lengths.size();
    own->layout.add_to(*this, each.length);
    blocks_.push_back({first_signal, own, std::move(each)});
  }
  const DType type = array.type;
  own->is_complex = type.kind == DType::Kind::complex;
  own->channel_scales = array.channel_scales;
  const bool is_integer =
      type.kind == DType::Kind::signed_integer || type.kind == DType::Kind::unsigned_integer;
  if (is_integer && !array.is_scaled && array.metadata.unit.empty()) own->unscaled_integers = type;
  const bool has_many_digits =
      (type.bytes >= sizeof(float) && type != dtype_of<float>) || array.metadata.offset != 0;
  is_wide = is_wide || (!own->is_complex && has_many_digits);
  may_have_nan = may_have_nan || type.kind == DType::Kind::floating || array.has_missing;
  own->signals = std::make_unique<ArraySignals>(path, std::move(array), time_axis);
}

template <class Sample>
void ArrayReader::read_parts(std::span<const PartOf<Sample>> parts) const {
  std::vector<PartOf<Sample>> in_file;
  for (; !parts.empty(); parts = parts.subspan(in_file.size())) {
    const Block& block = block_of(parts.front().signal);
    const ArrayLayout& layout = block.array->layout;
    const bool is_reversed = block.recording.is_reversed;
    in_file.clear();
    for (const PartOf<Sample>& part : parts) {
      if (part.signal >= block.first_signal + layout.signals()) break;
      const std::size_t first = block.recording.first + part.first;
      in_file.push_back({part.signal - block.first_signal,
                         is_reversed ? layout.length() - first - part.to.size() : first, part.to});
    }
    block.array->signals->read<Sample>(in_file);
    if (!is_reversed) continue;
    for (const PartOf<Sample>& part : in_file) std::ranges::reverse(part.to);
  }
}

void ArrayReader::read(std::span<const SignalPart> parts) const { read_parts(parts); }
void ArrayReader::read_wide(std::span<const WidePart> parts) const { read_parts(parts); }
void ArrayReader::read_complex(std::span<const ComplexPart> parts) const { read_parts(parts); }

std::optional<detail::StoredSignal> ArrayReader::stored(std::size_t signal) const {
  const Block& block = block_of(signal);
  if (block.recording.is_reversed) return std::nullopt;
  const std::size_t own = signal - block.first_signal;
  auto found = block.array->signals->stored(own, block.recording.first);
  if (const std::vector<double>& scales = block.array->channel_scales; found && !scales.empty())
    found->format.scale *= scales[block.array->layout.start(own)[1]];
  return found;
}

const ArrayReader::Block& ArrayReader::block_of(std::size_t signal) const {
  return *std::prev(std::ranges::upper_bound(blocks_, signal, {}, &Block::first_signal));
}

std::string ArrayReader::place(std::size_t signal) const {
  const Block& block = block_of(signal);
  const Array& array = *block.array;
  std::string text = array.name;
  const auto add_part = [&text](const std::string& part) {
    text += (text.empty() || part.empty() ? "" : ", ") + part;
  };
  if (array.recordings > 1)
    add_part(fmt::format("recording {}", block.recording.metadata.recording));
  if (array.name.empty() || array.layout.signals() > 1)
    add_part(array.layout.place(signal - block.first_signal));
  return text;
}

std::size_t ArrayReader::channel(std::size_t signal) const {
  const Block& block = block_of(signal);
  return block.array->layout.channel(signal - block.first_signal);
}

Metadata ArrayReader::metadata(std::size_t signal) const {
  const Block& block = block_of(signal);
  Metadata stated = block.recording.metadata;
  if (const std::vector<double>& scales = block.array->channel_scales; !scales.empty())
    stated.scale *= scales[block.array->layout.start(signal - block.first_signal)[1]];
  return stated;
}

}  // namespace planeflow::datasets
