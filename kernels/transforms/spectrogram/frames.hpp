#pragma once

// The spectrogram's mathematics, for both back ends.

#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include <planeflow/complex.hpp>
#include <planeflow/spectrogram.hpp>

#include "common/edge.hpp"
#include "steps/fusion.hpp"
#include "transforms/spectrogram/mel_bands.hpp"

namespace planeflow::detail {

/// What is kept of a bin whose phase is not.
struct Strength {
  /// Else it is the power.
  bool is_magnitude = false;
  /// The magnitude of a bin of 0. Its square is added to each power, under the root.
  float least = 0;
};

/// An FFT's input is a window's samples and then zeros, wherever the window lies in its frame,
/// since a shift changes no magnitude. Only complex_frames.hpp keeps phases.
struct Framing {
  /// The parameters have been checked, and their lengths are in samples.
  explicit Framing(const Spectrogram& parameters);

  std::size_t size;
  std::size_t window;
  std::size_t hop;
  /// Of the first window. Before the signal's start this wraps around.
  std::size_t first_start = 0;
  /// The zeros before the window in its frame.
  std::size_t lead = 0;
  /// The length from which on a signal has a frame.
  std::size_t shortest = 0;
  Edge edge;
  Strength kept;
  /// Whether the plane has the coefficients themselves, or their real parts.
  bool keeps_phase;
  bool remove_dc;
  double preemphasis;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t bins() const { return size / 2 + 1; }
  [[nodiscard]] std::size_t frames(std::size_t length) const {
    return length < shortest ? 0 : 1 + (length - shortest) / hop;
  }

  /// Where a frame's window starts.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t start(std::size_t frame) const {
    return first_start + frame * hop;
  }

  /// The samples that these frames have of a signal.
  [[nodiscard]] Interval samples(Interval columns, std::size_t length) const {
    return samples_behind(start(columns.first), (columns.count - 1) * hop + window, length, edge);
  }

  /// Whether a window's samples go through `filtered`.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool filters() const { return remove_dc || preemphasis != 0; }

  /// What each sample loses, of a window whose samples add up to `sum`.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE double mean(double sum) const {
    return remove_dc ? sum / static_cast<double>(window) : 0;
  }

  /// Sample `index` of the window at `first`, whose samples add up to `sum`. Both the offset and
  /// the sample before may cancel most of it, so this is in double.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float filtered(const Samples& in, std::size_t first,
                                                     std::size_t index, double sum) const {
    const double before = extended(in, first + (index > 0 ? index - 1 : 0), edge) - mean(sum);
    return static_cast<float>(extended(in, first + index, edge) - mean(sum) - preemphasis * before);
  }

  /// A magnitude's square may leave float32's range where the magnitude does not.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float strength(Complex z) const {
    if (!kept.is_magnitude) return squared_magnitude(z);
    return static_cast<float>(
        sqrt(double{z.re} * z.re + double{z.im} * z.im + double{kept.least} * kept.least));
  }
};

struct WindowHeights;

struct FrameTables {
  /// The parameters have been checked.
  explicit FrameTables(const Spectrogram& parameters);

  Framing framing;
  std::shared_ptr<const WindowHeights> heights;
  /// Those heights.
  std::span<const float> window;
  MelBands mels;
  /// Names these tables in a lane's state.
  std::string key;
};

/// Unless the phases are kept.
void frames_on_host(const FrameTables& tables, bool is_complex, const HostChunk& chunk,
                    const TransformWork& work);

void frames_on_cuda(const FrameTables& tables, const Epilogue& epilogue, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch);
std::size_t frames_cuda_scratch(const Framing& framing, const ScratchRequest& request);

}  // namespace planeflow::detail
