#pragma once

// The host's kernels for frames. Each leaves a bin's values of neighbouring frames in one cache
// line, so nothing is summed across a vector.

#include <cstddef>
#include <memory>
#include <vector>

#include <planeflow/memory.hpp>

#include "fft/host_fft.hpp"
#include "transforms/spectrogram/frames.hpp"

namespace planeflow::detail {

/// Each row of the plane gets a cache line's worth at once.
constexpr std::size_t frames_at_once = wide_bundle_size;

/// One bin, or one mel band, of those frames.
struct alignas(64) FrameValues {
  float of_frame[frames_at_once];
};

/// How a frame's samples become the points of a complex FFT.
struct FramePacking {
  enum class Kind {
    /// Of an even size: the even samples are the real parts, and the odd ones the imaginary parts.
    pairs,
    /// Of an odd size: the imaginary parts are 0.
    real,
    complex
  };

  FramePacking(std::size_t frame_size, bool is_complex)
      : kind(is_complex            ? Kind::complex
             : frame_size % 2 == 0 ? Kind::pairs
                                   : Kind::real),
        points(kind == Kind::pairs ? frame_size / 2 : frame_size),
        bins(is_complex ? frame_size : frame_size / 2 + 1) {}

  Kind kind;
  std::size_t points;
  /// Those of complex samples have 0 Hz in the middle.
  std::size_t bins;
};

/// What the frames of a tile are made from.
struct FrameSource {
  const Framing& framing;
  const Samples& samples;
  /// The window, with a height for each float of the samples.
  Span<const float> heights;
};

/// Transforms frames side by side.
struct BundledFrames {
  /// A `BundleFft` has its points.
  explicit BundledFrames(const FramePacking& frame_packing);

  /// Sets each bin's strengths of these frames, of which there are `frames_at_once` or fewer.
  void transform(const FrameSource& source, Interval columns, FrameValues* bins);

  FramePacking packing;
  BundleFft fft;
  /// With pairs, what turns the odd samples' spectrum at the lower half of the bins.
  std::vector<Complex> twiddles;
  HostArray<float> samples;
  HostArray<WideBundle> values;
};

/// Transforms frames one at a time.
struct SingleFrames {
  /// It has `line_padding` points or more.
  explicit SingleFrames(const FramePacking& frame_packing);

  /// As above. `bins` has room for a multiple of `frames_at_once` bins.
  void transform(const FrameSource& source, Interval columns, FrameValues* bins);

  FramePacking packing;
  std::shared_ptr<const HostFft> fft;
  /// With pairs, what turns the odd samples' spectrum at all bins.
  std::vector<WideBundle> twiddles;
  HostArray<float> samples;
  /// It has `line_padding` before it too.
  HostArray<Complex> line;
  HostArray<WideBundle> room;
};

/// Applies `Strength::least`.
void raise_magnitudes(float least, Span<FrameValues> bins);

/// Sets a tile's rows in `columns`, of which there are `frames_at_once` or fewer.
void store_frames(const MelBands& mels, const FrameValues* bins, const TileView<float>& out,
                  Interval columns);

}  // namespace planeflow::detail
