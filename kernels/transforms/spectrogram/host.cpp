// The spectrogram on the host, a few frames at a time.

#include <algorithm>
#include <cmath>
#include <numbers>

#include <planeflow/memory.hpp>

#include "fft/host_fft.hpp"
#include "transforms/spectrogram/frames_simd.hpp"

namespace planeflow::detail {
namespace {

/// Eight larger frames would not stay in a cache.
constexpr std::size_t largest_frame_fft = std::size_t{1} << 16U;

/// Transforms eight frames at a time.
class OctetFrames {
 public:
  explicit OctetFrames(std::size_t size)
      : fft_(size), samples_(octet_size * 2 * size), room_(size / 2) {}

  void transform(const FrameTables& tables, const Samples& in, Interval columns,
                 FrameValues* bins) {
    const Framing& framing = tables.framing;
    for (std::size_t first = 0; first < columns.count; first += octet_size) {
      std::array<const float*, octet_size> frames{};
      for (std::size_t i = 0; i < octet_size; ++i) {
        frames[i] = first + i >= columns.count
                        ? frames[0]
                        : window_samples(framing, in, columns.first + first + i,
                                         &samples_[i * 2 * framing.window]);
      }
      transform_frames(tables, fft_, frames, room_.data(), bins, first);
    }
  }

 private:
  FrameFft fft_;
  HostArray<float> samples_;
  HostArray<Octet> room_;
};

#if PLANEFLOW_HAS_FFTW
/// Transforms frames of any size, one at a time.
class FftwFrames {
 public:
  explicit FftwFrames(std::size_t size)
      : fft_(size), samples_(2 * size), frame_(size), spectrum_(size / 2 + 1) {}

  void transform(const FrameTables& tables, const Samples& in, Interval columns,
                 FrameValues* bins) {
    const Framing framing = tables.framing;
    for (std::size_t i = 0; i < columns.count; ++i) {
      const float* samples = window_samples(framing, in, columns.first + i, samples_.data());
      float* end = std::transform(tables.window.begin(), tables.window.end(), samples,
                                  frame_.begin(), std::multiplies());
      std::fill(end, frame_.end(), 0.0F);
      fft_.run(frame_.data(), spectrum_.data());
      for (std::size_t bin = 0; bin < framing.bins(); ++bin) {
        bins[bin].of_frame[i] = framing.strength(spectrum_[bin]);
      }
    }
  }

 private:
  HostFft fft_;
  HostArray<float> samples_;
  HostArray<float> frame_;
  HostArray<Complex> spectrum_;
};
#endif

template <class Frames>
void make_tile(const FrameTables& tables, const HostChunk& chunk, const TransformWork& work) {
  struct Workspace {
    Frames frames;
    HostArray<FrameValues> bins;
  };
  const Framing& framing = tables.framing;
  auto& [frames, bins] = chunk.state<Workspace>(framing.size, [&] {
    return Workspace{Frames(framing.size), HostArray<FrameValues>(framing.bins())};
  });
  const Interval all = work.out.columns;
  for (std::size_t first = all.first; first < all.end(); first += frames_at_once) {
    const Interval columns{first, std::min(frames_at_once, all.end() - first)};
    frames.transform(tables, work.in, columns, bins.data());
    store_frames(tables.mels, bins.data(), work.out, columns);
  }
}

}  // namespace

bool FrameFft::has_size(std::size_t size) {
  return size % 2 == 0 && size <= largest_frame_fft && OctetFft::has_size(size / 2);
}

FrameFft::FrameFft(std::size_t size) : half(size / 2) {
  for (std::size_t bin = 0; bin <= size / 4; ++bin) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(bin) / static_cast<double>(size);
    twiddles.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(-std::sin(angle))});
  }
}

bool has_frames_on_host(const Framing& framing) {
  return PLANEFLOW_HAS_FFTW || FrameFft::has_size(framing.size);
}

void frames_on_host(const FrameTables& tables, const HostChunk& chunk, const TransformWork& work) {
#if PLANEFLOW_HAS_FFTW
  if (!FrameFft::has_size(tables.framing.size)) return make_tile<FftwFrames>(tables, chunk, work);
#endif
  make_tile<OctetFrames>(tables, chunk, work);
}

}  // namespace planeflow::detail
