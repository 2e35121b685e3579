#pragma once

// Where the frames of a FLAC stream (RFC 9639) lie in its file.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// What the header of each frame must agree with.
struct FlacStream {
  std::uint32_t channels = 0;
  std::uint32_t bits = 0;
  std::uint32_t sample_rate = 0;
  /// The samples of one channel in a frame. The last frame may have fewer. If the two differ,
  /// headers count samples rather than frames.
  std::uint32_t least_block = 0;
  std::uint32_t most_block = 0;
  /// The number that the headers give to sample 0. A part of a longer stream may keep its numbers.
  std::uint64_t origin = 0;

  friend bool operator==(const FlacStream&, const FlacStream&) = default;
};

constexpr std::size_t most_flac_header_bytes = 16;

struct FlacFrameStart {
  std::size_t offset = 0;
  Interval samples;
};

/// Each header in `bytes` that fits the stream and has a right CRC-8, in order. Random bytes pass
/// for a header less than once in a gigabyte.
std::vector<FlacFrameStart> flac_frame_starts(const FlacStream& stream,
                                              std::span<const std::byte> bytes);

/// Reads bytes of the file at an offset.
using ReadAt = std::function<void(std::size_t offset, std::span<std::byte> to)>;

/// The bytes, within `frames` (from the first frame to the file's end), of the frames that hold
/// `samples` of a stream with `length` samples. They start with the first such frame, and may end
/// a little late. An end that is the stream's own takes no read, and any other a few small ones.
/// Damaged bytes give some range within `frames`.
Interval find_flac_frames(const FlacStream& stream, Interval frames, std::size_t length,
                          Interval samples, const ReadAt& read);

}  // namespace planeflow::detail
