// The spectrogram on the host. Frames are made a few at a time, so that each row of the plane gets
// a cache line's worth at once.

#include <algorithm>

#include "common/host_fft.hpp"
#include "common/host_support.hpp"
#include "spectrogram/frames.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t frames_at_once = 16;

struct Workspace {
  explicit Workspace(const FrameTables& tables)
      : fft(HostFft::Kind::real_forward, tables.framing.size),
        frame(tables.framing.size),
        spectrum(tables.framing.bins()),
        strengths(frames_at_once * tables.framing.bins()) {}

  HostFft fft;
  HostArray<float> frame;
  HostArray<Complex> spectrum;
  HostArray<float> strengths;
};

PLANEFLOW_VECTORISED void load_frame(const Framing framing, Span<const float> signal,
                                     std::size_t frame, const float* window,
                                     float* __restrict out) {
  const std::size_t start = framing.start(frame);
  if (start < signal.size() && signal.size() - start >= framing.size) {
    for (std::size_t i = 0; i < framing.size; ++i) out[i] = signal[start + i] * window[i];
  } else {
    for (std::size_t i = 0; i < framing.size; ++i)
      out[i] = framing.sample(signal, frame, i) * window[i];
  }
}

PLANEFLOW_VECTORISED void store_strengths(const Framing framing, const Complex* spectrum,
                                          float* __restrict out) {
  for (std::size_t bin = 0; bin < framing.bins(); ++bin) out[bin] = framing.strength(spectrum[bin]);
}

void make_plane(const FrameTables& tables, Workspace& space, Span<const float> signal,
                Span<float> plane, std::size_t first_row) {
  const Framing framing = tables.framing;
  const std::size_t frames = framing.frames(signal.size());
  const std::size_t rows = plane.size() / frames;
  for (std::size_t first = 0; first < frames; first += frames_at_once) {
    const std::size_t count = std::min(frames_at_once, frames - first);
    for (std::size_t i = 0; i < count; ++i) {
      load_frame(framing, signal, first + i, tables.window.data(), space.frame.data());
      space.fft.run(space.frame.data(), space.spectrum.data());
      store_strengths(framing, space.spectrum.data(), &space.strengths[i * framing.bins()]);
    }
    const auto store = [&](const auto& value_of) {
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t i = 0; i < count; ++i) {
          const float value = value_of(first_row + row, &space.strengths[i * framing.bins()]);
          plane[row * frames + first + i] = framing.level(value);
        }
      }
    };
    if (tables.bands.empty()) {
      store([](std::size_t row, const float* strengths) { return strengths[row]; });
    } else {
      store([&](std::size_t row, const float* strengths) {
        return tables.bands[row].sum(tables.weights.data(),
                                     [=](std::size_t bin) { return strengths[bin]; });
      });
    }
  }
}

}  // namespace

void add_host_path(Transform& transform, const std::shared_ptr<const FrameTables>& tables) {
  transform.on_host = [tables](const HostChunk& chunk, const Work& work) {
    auto& space = chunk.state<Workspace>(tables->framing.size, [&] { return Workspace(*tables); });
    for (std::size_t i = 0; i < work.signals.count(); ++i) {
      make_plane(*tables, space, work.signals[i], work.planes[i], work.first_row);
    }
  };
}

}  // namespace planeflow::detail
