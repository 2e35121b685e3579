#include "readers/audio/flac_file.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <planeflow/detail/sizes.hpp>

#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::uint32_t most_flac_block = 65'535;
/// The first nearly always holds a frame's header, and the last is longer than any sensible frame.
constexpr std::size_t flac_probe_bytes[] = {8 * detail::KiB, 64 * detail::KiB, 4 * detail::MiB};

/// Whether the bytes start with the marker, and the head of a STREAMINFO block.
bool starts_flac_stream(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.starts_with("fLaC") &&
         (number_at(bytes, 4, 4, true) & 0x7fff'ffffU) == 34;
}

}  // namespace

FlacFile::FlacFile(const Location& path, std::size_t start) : file_(path) {
  read_metadata(start);
  read_numbering();
}

void FlacFile::read_metadata(std::size_t start) {
  constexpr std::size_t block_head = 4;
  const std::size_t size = file_.size();
  const std::string head = bytes_at(file_, start, 512);
  if (!starts_flac_stream(head)) refuse_as_damaged();
  const std::size_t format = number_at(head, 18, 8, true);
  stream_ = {.channels = static_cast<std::uint32_t>(format >> 41U & 7U) + 1,
             .bits = static_cast<std::uint32_t>(format >> 36U & 31U) + 1,
             .sample_rate = static_cast<std::uint32_t>(format >> 44U),
             .least_block = static_cast<std::uint32_t>(number_at(head, 8, 2, true)),
             .most_block = static_cast<std::uint32_t>(number_at(head, 10, 2, true))};
  least_frame_bytes_ = number_at(head, 12, 3, true);
  claimed_ = format % (std::size_t{1} << 36U);
  if (stream_.bits < 4 || stream_.sample_rate == 0) refuse_as_damaged();
  if (stream_.most_block == 0) stream_.most_block = most_flac_block;

  std::size_t at = start + 4;
  for (bool is_last = false; !is_last;) {
    const std::size_t block = at - start + block_head <= head.size()
                                  ? number_at(head, at - start, block_head, true)
                                  : number_at(bytes_at(file_, at, block_head), 0, block_head, true);
    const std::size_t type = block >> 24U & 0x7fU;
    if ((type == 0 && at != start + 4) || type == 0x7f) refuse_as_damaged();
    is_last = block >> 31U != 0;
    at += block_head + (block & 0xff'ffffU);
    if (at > size) refuse_as_damaged();
  }
  frames_ = {at, size - at};
}

void FlacFile::read_numbering() {
  // With blocks of any size, a header's number is given as it stands.
  detail::FlacStream any = stream_;
  any.least_block = 1;
  any.most_block = most_flac_block;
  const std::string head = bytes_at(file_, frames_.first, detail::most_flac_header_bytes);
  const auto starts = detail::flac_frame_starts(any, std::as_bytes(std::span(head)));
  if (starts.empty() || starts[0].offset != 0) return;
  const Interval first = starts[0].samples;
  bool counts_frames = (head[1] & 1) == 0;
  // Either the stream is older than the flag for variable blocks, or STREAMINFO is careless.
  if (counts_frames && stream_.least_block != stream_.most_block) {
    const std::size_t bytes = detail::KiB + 5 * first.count * stream_.channels;
    counts_frames = std::ranges::any_of(starts_in(any, frames_.first, bytes), [&](auto next) {
      return next.samples.first == first.first + 1;
    });
  }
  if (counts_frames)
    stream_.least_block = stream_.most_block = static_cast<std::uint32_t>(first.count);
  stream_.origin = counts_frames ? first.first * first.count : first.first;
}

std::vector<detail::FlacFrameStart> FlacFile::starts_in(const detail::FlacStream& stream,
                                                        std::size_t offset,
                                                        std::size_t count) const {
  std::vector<std::byte> bytes(std::min(count, frames_.end() - std::min(offset, frames_.end())));
  file_.read(offset, bytes);
  return detail::flac_frame_starts(stream, bytes);
}

detail::FlacFrameStart FlacFile::last_frame() const {
  for (const std::size_t bytes : flac_probe_bytes) {
    const std::size_t offset = frames_.end() - std::min(bytes, frames_.count);
    const auto starts = starts_in(stream_, offset, bytes);
    if (!starts.empty()) return {offset + starts.back().offset, starts.back().samples};
  }
  return {frames_.first, {}};
}

std::optional<std::size_t> FlacFile::find_frame(std::size_t sample) const {
  const std::size_t length =
      sample < claimed_ || sample == 0 ? claimed_ : last_frame().samples.end();
  std::size_t offset = detail::find_flac_frames(
                           stream_, frames_, length, {sample, length - std::min(sample, length)},
                           [this](std::size_t at, std::span<std::byte> to) { file_.read(at, to); })
                           .first;
  // The frame is right there, unless damage to others has misled the search.
  for (std::size_t piece = 1; offset < frames_.end(); offset += piece, piece = detail::MiB) {
    for (const auto& start : starts_in(stream_, offset, piece + detail::most_flac_header_bytes)) {
      if (start.samples.first <= sample && sample < start.samples.end())
        return offset + start.offset;
    }
  }
  return std::nullopt;
}

bool FlacFile::numbers_rise() const {
  std::optional<detail::FlacFrameStart> earlier;
  // Uneven, so that they do not fall on like places in streams of one size.
  for (const std::size_t percent : {19, 44, 71}) {
    const std::size_t offset = frames_.first + frames_.count / 100 * percent;
    for (const std::size_t bytes : flac_probe_bytes) {
      const auto starts = starts_in(stream_, offset, bytes);
      if (starts.empty()) continue;
      const detail::FlacFrameStart found{offset + starts[0].offset, starts[0].samples};
      if (earlier && found.offset > earlier->offset && found.samples.first < earlier->samples.end())
        return false;
      earlier = found;
      break;
    }
  }
  return true;
}

bool FlacFile::has_frame_at(std::size_t offset) const {
  const auto starts = starts_in(stream_, offset, detail::most_flac_header_bytes);
  return !starts.empty() && starts[0].offset == 0;
}

bool FlacFile::has_stream_after(std::size_t offset) const {
  constexpr std::size_t piece = detail::MiB;
  for (; offset < frames_.end(); offset += piece) {
    const std::string bytes = bytes_at(file_, offset, piece + 8);
    for (std::size_t at = 0; (at = bytes.find("fLaC", at)) != std::string::npos; ++at) {
      if (starts_flac_stream(std::string_view(bytes).substr(at))) return true;
    }
  }
  return false;
}

// The frames that a stream has yet to give take some bytes each, and no other stream starts there.
std::size_t FlacFile::surely_own_bytes() const {
  constexpr std::size_t probe = 128 * detail::KiB;
  detail::FlacFrameStart known{frames_.first, {}};
  for (;;) {
    const std::size_t samples_left = claimed_ - std::min(claimed_, known.samples.first);
    const std::size_t own = samples_left / stream_.most_block * least_frame_bytes_;
    if (own < 4 * probe) return known.offset;
    const std::size_t offset = known.offset + own - probe;
    const auto starts = starts_in(stream_, offset, probe);
    if (starts.empty() || starts.back().samples.first <= known.samples.first) return frames_.first;
    known = {offset + starts.back().offset, starts.back().samples};
  }
}

void FlacFile::refuse_as_damaged() const {
  refuse_data("cannot read {}: it is damaged or cut short", file_.name().string());
}

}  // namespace planeflow::datasets
