#include "stored/block.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <planeflow/detail/sizes.hpp>

#include "common/intervals.hpp"

namespace planeflow::detail {
namespace {

/// To read over so many bytes costs about as much as another call.
constexpr std::size_t bytes_of_a_call = page_bytes;
/// Records that are gathered pass through a buffer of this size, which stays in the cache.
constexpr std::size_t gather_bytes = 128 * KiB;

bool has_short_runs(const StoredSignal& signal) {
  return signal.run_bytes() < std::min(signal.pitch, bytes_of_a_call);
}

}  // namespace

bool are_interleaved(const StoredSignal& first, const StoredSignal& later) {
  if (first.file != later.file || first.flac != later.flac || first.terms > 1 || later.terms > 1)
    return false;
  if (first.flac != nullptr) return later.channel > first.channel;
  return has_short_runs(first) && later.run == first.run && later.pitch == first.pitch &&
         later.format.dtype == first.format.dtype &&
         later.offset >= first.offset + first.run_bytes() &&
         later.offset + later.run_bytes() <= first.offset + first.pitch;
}

StoredBlock::StoredBlock(const Storage& storage, std::span<const StoredSignal> signals,
                         std::size_t length, Interval numbers, DType number)
    : file_(signals[0].file) {
  const StoredSignal& first = signals[0];
  if (first.flac != nullptr) {
    find_frames(storage, signals, length, numbers);
    return;
  }
  const std::size_t number_bytes = first.format.dtype.bytes;
  const std::size_t width = signals.size() * first.run_bytes();
  // Up to half of what crosses the link may be other channels, since gathering costs more.
  const bool gathers = has_short_runs(first) ? 2 * width < first.pitch : width < first.pitch;
  PackedRows row{.count = numbers.count,
                 .run = first.run,
                 .pitch = gathers ? width : first.pitch,
                 .phase = numbers.first % first.run};
  offset_ = first.offset + numbers.first / first.run * first.pitch;
  if (row.pitch == first.run_bytes()) {
    (gathers ? skipped_ : offset_) += row.phase * number_bytes;
    row = {.count = numbers.count, .pitch = number_bytes};
  }
  for (const StoredSignal& signal : signals) {
    const Interval pick{signal.offset - first.offset, signal.run_bytes()};
    row.offset = gathers ? width_ : pick.first;
    row.format = signal.format;
    // A sample of int16 stands for its value over 32768.
    if (number == dtype_of<std::int16_t>) row.format.scale = 1;
    add_row(row);
    if (!gathers) continue;
    width_ += pick.count;
    if (!picks_.empty() && picks_.back().end() == pick.first) {
      picks_.back().count += pick.count;
    } else {
      picks_.push_back(pick);
    }
  }
  pitch_ = first.pitch;
  run_ = first.run;
  bytes_ = row.place(0, numbers.count - 1) + number_bytes;
}

bool StoredBlock::move_on(std::size_t numbers) {
  if (run_ == 0 || numbers % run_ != 0) return false;
  offset_ += numbers / run_ * pitch_;
  return true;
}

void StoredBlock::add_row(PackedRows row) {
  if (!rows_.empty() && rows_.back().format == row.format) {
    PackedRows& last = rows_.back();
    if (last.rows == 1) last.row_step = row.offset - last.offset;
    if (row.offset == last.offset + last.rows * last.row_step) {
      ++last.rows;
      return;
    }
  }
  rows_.push_back(row);
}

void StoredBlock::find_frames(const Storage& storage, std::span<const StoredSignal> signals,
                              std::size_t length, Interval samples) {
  const FlacFrames& frames = *signals[0].flac;
  // A few more frames cost less than a search, which a clip would need for the samples that its
  // last window leaves over.
  const std::size_t near = samples.count / 8 + frames.stream.most_block;
  const std::size_t first = samples.first < near ? 0 : samples.first;
  const Interval held{first, (length - samples.end() < near ? length : samples.end()) - first};
  Interval found = frames.bytes;
  if (held.count < length) {
    if (frames.before_search) frames.before_search();
    storage.with_file(file_, [&](const Bytes& file) {
      found = find_flac_frames(frames.stream, frames.bytes, length, held,
                               [&](std::size_t at, std::span<std::byte> to) { file.read(at, to); });
    });
  }
  offset_ = found.first;
  bytes_ = found.count;
  FlacWork& work = flac_.emplace(FlacWork{nullptr, bytes_, frames.stream, samples});
  for (const StoredSignal& signal : signals)
    work.channel_of_row[work.rows++] = static_cast<std::uint8_t>(signal.channel);
}

std::size_t StoredBlock::place_in_file(std::size_t byte) const {
  if (picks_.empty()) return offset_ + byte;
  byte += skipped_;
  std::size_t within = byte % width_;
  auto pick = picks_.begin();
  while (within >= pick->count) within -= (pick++)->count;
  return offset_ + byte / width_ * pitch_ + pick->first + within;
}

Interval StoredBlock::in_file(Interval own) const {
  if (own.count == 0) return {offset_, 0};
  const std::size_t first = place_in_file(own.first);
  return {first, place_in_file(own.end() - 1) + 1 - first};
}

std::size_t StoredBlock::read_cost() const {
  if (picks_.empty()) return bytes_;
  return std::min(in_file({0, bytes_}).count,
                  divide_up(bytes_, width_) * (picks_.back().end() + bytes_of_a_call));
}

void StoredBlock::read(const Bytes& file, std::size_t first, std::span<std::byte> to) const {
  if (picks_.empty()) return file.read(offset_ + first, to);
  const bool reads_over =
      pitch_ - picks_.back().end() < bytes_of_a_call && width_ < bytes_of_a_call;
  const std::size_t records = reads_over ? divide_up(gather_bytes, pitch_) : 1;
  std::vector<std::byte> buffer;
  while (!to.empty()) {
    const std::size_t record = (first + skipped_) / width_;
    const std::size_t size = std::min(to.size(), (record + records) * width_ - skipped_ - first);
    const Interval held = in_file({first, size});
    first += size;
    if (held.count == size) {
      file.read(held.first, to.first(size));
      to = to.subspan(size);
      continue;
    }
    buffer.resize(held.count);
    file.read(held.first, buffer);
    for (std::size_t start = offset_ + record * pitch_; start < held.end(); start += pitch_) {
      for (const Interval& pick : picks_) {
        const Interval part = overlap({start + pick.first, pick.count}, held);
        if (part.count == 0) continue;
        std::memcpy(to.data(), &buffer[part.first - held.first], part.count);
        to = to.subspan(part.count);
      }
    }
  }
}

}  // namespace planeflow::detail
