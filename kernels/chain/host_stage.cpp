// The stage on the host, which takes one tile at a time through the whole chain.

#include <atomic>

#include "chain/stage.hpp"
#include "chain/values_simd.hpp"

namespace planeflow::detail {
namespace {

class HostLane {
 public:
  HostLane(const HostChunk& chunk, const StageWork& work, Span<std::byte> scratch)
      : chunk_(chunk), work_(work), buffers_(scratch, work.sizes), out_(work.out) {}

  void make(const TilePiece& piece) {
    piece_ = piece;
    follow_route(*this, work_, piece);
    if (route().purpose != Purpose::output) return;
    out_ += route().tiles.back().size() * router().planes().bytes;
  }

  [[nodiscard]] Moments moments() const { return moments_of(stored()); }

  void round_samples(const std::optional<Moments>& of_signal) const {
    const Rounding& rounding = router().rounding();
    const Moments own = rounding.needs_moments() && !of_signal ? moments() : Moments();
    detail::round_samples(stored(), Scaling(rounding, of_signal.value_or(own)), buffers_.samples);
  }

  [[nodiscard]] std::size_t transform() const {
    const float* samples =
        router().rounds() ? buffers_.samples : reinterpret_cast<const float*>(piece_.samples);
    router().chain().transform->on_host(
        chunk_, {{route().length, route().samples, samples}, view(0)}, buffers_.transform);
    return 0;
  }

  [[nodiscard]] Extremes extremes(std::size_t level) const {
    return extremes_of(view(level).values());
  }
  void set_extremes(Extremes extremes) { extremes_ = extremes; }

  void measure(std::size_t level, const PeakRule& rule) {
    extremes_ = extremes(level);
    const float peak = peak_of(extremes_);
    // A transform may leave its tile unfinished once the job is cancelled.
    if (!chunk_.cancelled()) refuse_signal(piece_.signal, rule.fault(peak));
    if (work_.findings == nullptr) return;
    if (found_ == nullptr) {
      found_ =
          &work_.findings->of_lane(chunk_.lane, [] { return std::make_shared<LaneFindings>(); });
    }
    const std::atomic_ref known(found_->peaks[level]);
    if (peak > known.load()) known.store(peak);
  }

  void step(std::size_t level) const {
    const TileView<float> in = view(level);
    router().chain().steps[level]->on_host({{route().tiles[level], in.data},
                                            view(level + 1),
                                            router().needs_extremes(level) ? &extremes_ : nullptr});
  }

  void convert() const {
    const Span<float> values = view(router().last()).values();
    if (router().planes() == dtype_of<Float16>) {
      store_halves(values, reinterpret_cast<std::uint16_t*>(out_));
    } else {
      store_bytes(values, ByteScale(router().chain().meaning.span.value_or(extremes_)),
                  reinterpret_cast<std::uint8_t*>(out_));
    }
  }

 private:
  [[nodiscard]] const Router& router() const { return *piece_.router; }
  [[nodiscard]] const TileRoute& route() const { return *piece_.route; }

  [[nodiscard]] TileView<float> view(std::size_t level) const {
    return {route().tiles[level], buffers_.values(router(), route().purpose, level, out_)};
  }

  [[nodiscard]] StoredSamples stored() const {
    return {router().signals(), piece_.samples, route().samples.count};
  }

  const HostChunk& chunk_;
  const StageWork& work_;
  StageBuffers buffers_;
  std::byte* out_;
  TilePiece piece_;
  Extremes extremes_;
  LaneFindings* found_ = nullptr;
};

}  // namespace

void run_stage(const HostChunk& chunk, const StageWork& work) {
  const std::size_t bytes = work.sizes.bytes(Backend::host);
  HostLane lane(chunk, work, {bytes > 0 ? chunk.scratch<std::byte>(bytes) : nullptr, bytes});
  for (std::size_t i = 0; i < work.count && !chunk.cancelled(); ++i) lane.make(work.piece(i));
}

}  // namespace planeflow::detail
