// The spectrogram's magnitudes and powers on the host, a few frames at a time.

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

#include "fft/roots_of_unity.hpp"
#include "transforms/spectrogram/frames_simd.hpp"

namespace planeflow::detail {
namespace {

/// Side by side is quicker, unless the bundles would leave the caches or be mostly empty. The
/// tile has no say, so that a plane does not depend on how it is cut.
bool bundles_frames(std::size_t points, std::size_t frames_of_signal) {
  constexpr std::size_t most_points = 16 * KiB;
  return points <= most_points && !is_quicker_one_by_one(points, frames_of_signal);
}

/// The window for both parts of complex samples.
struct DoubledWindow {
  explicit DoubledWindow(std::span<const float> window) {
    for (const float height : window) heights.insert(heights.end(), 2, height);
  }

  std::vector<float> heights;
};

template <class Frames>
void make_tile(const FrameSource& source, const FramePacking& packing, const MelBands& mels,
               const HostChunk& chunk, const TileView<float>& out) {
  struct Workspace {
    Frames frames;
    HostArray<FrameValues> bins;
  };
  const std::size_t key = 3 * packing.points + static_cast<std::size_t>(packing.kind);
  auto& [frames, bins] = chunk.state<Workspace>(key, [&] {
    return Workspace{Frames(packing),
                     HostArray<FrameValues>(round_up(packing.bins, frames_at_once))};
  });
  for (std::size_t first = out.columns.first; first < out.columns.end(); first += frames_at_once) {
    const Interval columns{first, std::min(frames_at_once, out.columns.end() - first)};
    frames.transform(source, columns, bins.data());
    if (const float least = source.framing.kept.least; least > 0)
      raise_magnitudes(least, {bins.data(), packing.bins});
    store_frames(mels, bins.data(), out, columns);
  }
}

/// A frame has up to two floats for each point, and may be copied twice.
constexpr std::size_t sample_room_per_point = 4;

}  // namespace

BundledFrames::BundledFrames(const FramePacking& frame_packing)
    : packing(frame_packing),
      fft(packing.points),
      samples(frames_at_once * sample_room_per_point * packing.points),
      values(packing.points) {
  if (packing.kind != FramePacking::Kind::pairs) return;
  const RootsOfUnity roots(2 * packing.points);
  for (std::size_t bin = 0; bin <= packing.points / 2; ++bin)
    twiddles.push_back(conjugate(roots[bin]));
}

SingleFrames::SingleFrames(const FramePacking& frame_packing)
    : packing(frame_packing),
      fft(HostFft::shared(packing.points)),
      samples(sample_room_per_point * packing.points),
      line(packing.points + 2 * line_padding),
      room(HostFft::room(packing.points)) {
  std::fill_n(line.data(), line_padding, Complex{});
  if (packing.kind != FramePacking::Kind::pairs) return;
  const RootsOfUnity roots(2 * packing.points);
  twiddles.resize(divide_up(packing.bins, wide_bundle_size));
  for (std::size_t bin = 0; bin < packing.bins; ++bin)
    set_number(twiddles.data(), bin, conjugate(roots[bin]));
}

void frames_on_host(const FrameTables& tables, bool is_complex, const HostChunk& chunk,
                    const TransformWork& work) {
  const auto doubled = [&] { return DoubledWindow(tables.window); };
  const std::span<const float> heights =
      is_complex ? chunk.state<DoubledWindow>(tables.key, doubled).heights : tables.window;
  const FrameSource source{tables.framing, work.in, {heights.data(), heights.size()}};
  const FramePacking packing(tables.framing.size, is_complex);
  if (bundles_frames(packing.points, work.out.plane.columns))
    return make_tile<BundledFrames>(source, packing, tables.mels, chunk, work.out);
  make_tile<SingleFrames>(source, packing, tables.mels, chunk, work.out);
}

}  // namespace planeflow::detail
