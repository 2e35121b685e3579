// The spectrogram on the host. Frames are made a few at a time, so that each row of the plane gets
// a cache line's worth at once.

#include <algorithm>

#include <planeflow/memory.hpp>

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

PLANEFLOW_VECTORISED void load_frame(const Framing framing, const Samples samples,
                                     std::size_t frame, const float* window,
                                     float* __restrict out) {
  const std::size_t start = framing.start(frame);
  const std::size_t count = framing.window;
  if (framing.filters()) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += extended(samples, start + i, framing.edge);
    for (std::size_t i = 0; i < count; ++i)
      out[i] = framing.filtered(samples, start, i, sum) * window[i];
  } else if (const float* run = held_run(samples, start, count)) {
    for (std::size_t i = 0; i < count; ++i) out[i] = run[i] * window[i];
  } else {
    for (std::size_t i = 0; i < count; ++i)
      out[i] = extended(samples, start + i, framing.edge) * window[i];
  }
  std::fill(out + count, out + framing.size, 0.0F);
}

PLANEFLOW_VECTORISED void store_strengths(const Framing framing, const Complex* spectrum,
                                          float* __restrict out) {
  for (std::size_t bin = 0; bin < framing.bins(); ++bin) out[bin] = framing.strength(spectrum[bin]);
}

}  // namespace

void frames_on_host(const FrameTables& tables, const HostChunk& chunk, const TransformWork& work) {
  const Framing framing = tables.framing;
  const TileView<float> out = work.out;
  auto& space = chunk.state<Workspace>(framing.size, [&] { return Workspace(tables); });
  for (std::size_t first = out.columns.first; first < out.columns.end(); first += frames_at_once) {
    const std::size_t count = std::min(frames_at_once, out.columns.end() - first);
    for (std::size_t i = 0; i < count; ++i) {
      load_frame(framing, work.in, first + i, tables.window.data(), space.frame.data());
      space.fft.run(space.frame.data(), space.spectrum.data());
      store_strengths(framing, space.spectrum.data(), &space.strengths[i * framing.bins()]);
    }
    const auto store = [&](const auto& value_of) {
      for (std::size_t row = out.rows.first; row < out.rows.end(); ++row) {
        float* values = &out(row, first);
        for (std::size_t i = 0; i < count; ++i) {
          values[i] = value_of(row, &space.strengths[i * framing.bins()]);
        }
      }
    };
    if (tables.mels.bands.empty()) {
      store([](std::size_t row, const float* strengths) { return strengths[row]; });
    } else {
      store([&](std::size_t row, const float* strengths) {
        return tables.mels.bands[row].sum(tables.mels.weights.data(),
                                          [=](std::size_t bin) { return strengths[bin]; });
      });
    }
  }
}

}  // namespace planeflow::detail
