#include "readers/arrays/array_signals.hpp"

#include <algorithm>
#include <vector>

namespace planeflow::datasets {
namespace {

/// In elements.
constexpr std::size_t bundle_block = std::size_t{1} << 18U;
constexpr std::size_t small_bundle = Recent::largest_small / sizeof(double);
/// So many neighbours make a read that is worth its call.
constexpr std::size_t most_neighbours = 1024;
/// So many passes over a file cost less than a temporary copy of it.
constexpr std::size_t most_array_passes = 4;

}  // namespace

ArraySignals::ArraySignals(std::filesystem::path path, StoredArray array, std::size_t time_axis)
    : path_(std::move(path)),
      open_(std::move(array.open)),
      plain_(array.plain),
      extents_(array.in_file_order(array.shape)),
      time_(array.file_axis(time_axis)) {
  std::vector<std::size_t> others;
  for (std::size_t added = 0; added + array.shape.size() < 3; ++added) others.push_back(added);
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (axis != time_axis) others.push_back(array.file_axis(axis));
  }
  trial_ = others[0];
  channel_ = others[1];
  if (!array.chunk.empty()) {
    plan_bundles(array.in_file_order(array.chunk));
    return;
  }
  FileIndex unit{1, 1, 1};
  if (channel_ > time_) unit[channel_] = std::min(extents_[channel_], most_neighbours);
  if (trial_ > time_) {
    const std::size_t fitting = small_bundle / (extents_[channel_] * extents_[time_]);
    unit[trial_] = std::min(extents_[trial_], std::clamp<std::size_t>(fitting, 8, most_neighbours));
  }
  if (unit != FileIndex{1, 1, 1}) plan_bundles(unit);
}

// A bundle is a whole number of units. Its signals are consecutive, so a job that reads them in
// order needs one bundle at a time.
void ArraySignals::plan_bundles(FileIndex unit) {
  const std::size_t length = extents_[time_];
  const auto signals = [this] { return bundle_[trial_] * bundle_[channel_]; };
  const auto grow = [&](std::size_t axis) {
    const std::size_t factor = std::max<std::size_t>(bundle_block / (signals() * length), 1);
    bundle_[axis] = std::min(extents_[axis], bundle_[axis] * factor);
  };
  for (std::size_t axis = 0; axis < unit.size(); ++axis)
    bundle_[axis] = std::min(unit[axis], extents_[axis]);
  if (bundle_[trial_] > 1) bundle_[channel_] = extents_[channel_];
  grow(channel_);
  if (bundle_[channel_] == extents_[channel_]) grow(trial_);
  const std::size_t wanted = std::max<std::size_t>(bundle_block / signals(), 1024);
  block_ = std::min(length, detail::round_up(wanted, bundle_[time_]));
  const bool is_whole =
      signals() > most_array_passes && Spool::has_room(signals() * length * sizeof(double));
  bundle_[time_] = is_whole ? length : block_;
}

FileIndex ArraySignals::position(std::size_t signal, std::size_t sample) const {
  FileIndex at{};
  at[trial_] = signal / extents_[channel_];
  at[channel_] = signal % extents_[channel_];
  at[time_] = sample;
  return at;
}

std::optional<detail::StoredSignal> ArraySignals::stored(std::size_t signal,
                                                         std::size_t first) const {
  if (!plain_) return std::nullopt;
  const auto place = [&](std::size_t sample) {
    const FileIndex at = position(signal, sample);
    return ((at[0] * extents_[1] + at[1]) * extents_[2] + at[2]) * plain_->format.dtype.bytes;
  };
  detail::StoredSignal own{0, plain_->format, plain_->offset + place(first), 1,
                           place(1) - place(0)};
  if (own.format.dtype.kind == DType::Kind::complex) {
    own.format.dtype = {DType::Kind::floating, own.format.dtype.bytes / 2};
    own.run = 2;
  }
  return own;
}

template <class Sample>
void ArraySignals::read(std::span<const PartOf<Sample>> parts) const {
  if (block_ == 0) return read_straight(parts);
  for (const PartOf<Sample>& part : parts) read_bundled(position(part.signal, part.first), part.to);
}

// Short rows that go to adjoining memory are read in one call.
template <class Sample>
void ArraySignals::read_straight(std::span<const PartOf<Sample>> parts) const {
  const ReadBox read_box = open_();
  const std::size_t length = extents_[time_];
  for (std::size_t next = 0; next < parts.size();) {
    const PartOf<Sample>& part = parts[next++];
    ArrayBox box{.start = position(part.signal, part.first)};
    box.count[time_] = part.to.size();
    std::size_t& rows = box.count[channel_];
    while (next < parts.size() && part.to.size() == length && parts[next].to.size() == length &&
           parts[next].signal == part.signal + rows &&
           parts[next].to.data() == part.to.data() + box.size() &&
           box.start[channel_] + rows < extents_[channel_]) {
      ++rows;
      ++next;
    }
    read_box(box, std::span(part.to.data(), box.size()));
  }
}

template <class Sample>
void ArraySignals::read_bundled(FileIndex at, std::span<Sample> to) const {
  while (!to.empty()) {
    ArrayBox box;
    std::size_t key = 0;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      box.start[axis] = detail::round_down(at[axis], bundle_[axis]);
      box.count[axis] = std::min(bundle_[axis], extents_[axis] - box.start[axis]);
      key = key * extents_[axis] + box.start[axis];
    }
    const Spool::Plan plan{box.count[trial_] * box.count[channel_], box.count[time_],
                           sizeof(Sample), block_};
    const auto decode_block = [this, box](std::size_t first, std::size_t count,
                                          std::span<std::byte> bytes) {
      ArrayBox block = box;
      block.start[time_] += first;
      block.count[time_] = count;
      decode(block, std::span(reinterpret_cast<Sample*>(bytes.data()), block.size()));
    };
    const auto bundle =
        bundles_.get<Spool>(2 * key + (std::is_same_v<Sample, double> ? 1 : 0), plan.bytes(),
                            [&] { return std::make_shared<Spool>(path_, plan, decode_block); });
    const std::size_t first = at[time_] - box.start[time_];
    const std::span<Sample> some = to.first(std::min(to.size(), plan.length - first));
    bundle->read(
        (at[trial_] - box.start[trial_]) * box.count[channel_] + at[channel_] - box.start[channel_],
        first, std::as_writable_bytes(some));
    at[time_] += some.size();
    to = to.subspan(some.size());
  }
}

/// Gives one of the box's signals after the other.
template <class Sample>
void ArraySignals::decode(const ArrayBox& box, std::span<Sample> to) const {
  if (time_ == 2 && trial_ == 0) return open_()(box, to);
  const auto stored = std::make_unique_for_overwrite<Sample[]>(to.size());
  open_()(box, std::span(stored.get(), to.size()));
  const FileIndex strides{box.count[1] * box.count[2], box.count[2], 1};
  const std::size_t length = box.count[time_];
  const std::size_t step = strides[time_];
  // A stretch of all signals stays in the cache.
  constexpr std::size_t stretch = 64;
  for (std::size_t first = 0; first < length; first += stretch) {
    const std::size_t count = std::min(stretch, length - first);
    Sample* out = &to[first];
    for (std::size_t trial = 0; trial < box.count[trial_]; ++trial) {
      for (std::size_t channel = 0; channel < box.count[channel_]; ++channel) {
        const Sample* in =
            &stored[trial * strides[trial_] + channel * strides[channel_] + first * step];
        const std::size_t signal = trial * box.count[channel_] + channel;
        for (std::size_t i = 0; i < count; ++i) out[signal * length + i] = in[i * step];
      }
    }
  }
}

template void ArraySignals::read(std::span<const SignalPart>) const;
template void ArraySignals::read(std::span<const WidePart>) const;
template void ArraySignals::read(std::span<const ComplexPart>) const;

}  // namespace planeflow::datasets
