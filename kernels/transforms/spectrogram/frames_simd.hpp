#pragma once

// The host's kernels for frames. They work on eight frames side by side, which are neighbours in
// each row of the plane, so nothing is summed across a vector.

#include <array>
#include <cstddef>

#include "fft/octet_fft.hpp"
#include "transforms/spectrogram/frames.hpp"

namespace planeflow::detail {

/// Each row of the plane gets a cache line's worth at once.
constexpr std::size_t frames_at_once = 2 * octet_size;

/// One bin, or one mel band, of those frames.
struct alignas(64) FrameValues {
  float of_frame[frames_at_once];
};

/// A frame's even samples are the real parts of an FFT of half its size, and its odd samples the
/// imaginary parts.
struct FrameFft {
  static bool has_size(std::size_t size);
  explicit FrameFft(std::size_t size);

  OctetFft half;
  /// For the bins up to a quarter of the size, what turns the odd samples' spectrum.
  std::vector<Complex> twiddles;
};

/// Where the samples under a frame's window lie. If they are not held as they are needed, they are
/// put into `room`, which takes twice the window.
const float* window_samples(const Framing& framing, const Samples& samples, std::size_t frame,
                            float* room);

/// Sets each bin's strengths of the eight frames from `first` on. `room` is as large as the FFT.
void transform_frames(const FrameTables& tables, const FrameFft& fft,
                      const std::array<const float*, octet_size>& frames, Octet* room,
                      FrameValues* bins, std::size_t first);

/// Sets a tile's rows in `columns`, of which there are `frames_at_once` or fewer.
void store_frames(const MelBands& mels, const FrameValues* bins, const TileView<float>& out,
                  Interval columns);

}  // namespace planeflow::detail
