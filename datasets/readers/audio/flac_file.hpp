#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <planeflow/detail/flac.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// What the headers of a native FLAC file say. It decodes nothing, and makes a few small reads.
class FlacFile {
 public:
  /// "fLaC" stands at `start`. Throws if the metadata is damaged.
  FlacFile(const Location& path, std::size_t start);

  [[nodiscard]] const OpenFile& file() const { return file_; }
  /// With the blocks that the frames really have, where STREAMINFO misstates fixed ones.
  [[nodiscard]] const detail::FlacStream& stream() const { return stream_; }
  /// From the first frame to the file's end.
  [[nodiscard]] Interval frames() const { return frames_; }
  /// STREAMINFO's count of samples, or 0 if it has none.
  [[nodiscard]] std::size_t claimed() const { return claimed_; }

  /// The last frame's header, if one is near the file's end. Otherwise one that holds no samples,
  /// at the start of the frames.
  [[nodiscard]] detail::FlacFrameStart last_frame() const;
  /// The offset of a frame whose header says that it holds the sample.
  [[nodiscard]] std::optional<std::size_t> find_frame(std::size_t sample) const;
  /// Whether a few frames spread over the file have rising numbers.
  [[nodiscard]] bool numbers_rise() const;
  [[nodiscard]] bool has_frame_at(std::size_t offset) const;
  /// Whether another stream starts at `offset` or later. Reads all that follows.
  [[nodiscard]] bool has_stream_after(std::size_t offset) const;
  /// An offset before which no other stream starts. A few reads bring it near the first stream's
  /// end, unless some of its frames are far smaller than the others.
  [[nodiscard]] std::size_t surely_own_bytes() const;

  [[noreturn]] void refuse_as_damaged() const;

 private:
  void read_metadata(std::size_t start);
  void read_numbering();
  /// Offsets count from `offset`.
  [[nodiscard]] std::vector<detail::FlacFrameStart> starts_in(const detail::FlacStream& stream,
                                                              std::size_t offset,
                                                              std::size_t count) const;

  OpenFile file_;
  detail::FlacStream stream_;
  Interval frames_;
  std::size_t claimed_ = 0;
  /// 0 if STREAMINFO does not say.
  std::size_t least_frame_bytes_ = 0;
};

}  // namespace planeflow::datasets
