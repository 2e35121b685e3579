// The stage on the host, which takes one tile at a time through the whole chain.

#include <algorithm>
#include <atomic>
#include <bit>

#include "chain/stage.hpp"
#include "chain/values.hpp"
#include "common/host_support.hpp"

namespace planeflow::detail {
namespace {

PLANEFLOW_VECTORISED Extremes extremes_of(Span<const float> values) {
  ExtremeKeys keys;
  for (const float value : values) keys.include(value);
  return keys.extremes();
}

/// Rounds to nearest, ties to even. Without branches, so that it vectorises on any CPU.
std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude =
      std::min(bits & 0x7fffffffU, std::bit_cast<std::uint32_t>(float16_overflow));
  const std::uint32_t rebiased = magnitude - ((127U - 15U) << 23U);
  const std::uint32_t normal = (rebiased + 0xfffU + ((rebiased >> 13U) & 1U)) >> 13U;
  // Beside 0.5, float32's last place is float16's smallest step, so the sum does the rounding.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) & 0x7ffU;
  const bool is_normal = magnitude >= std::bit_cast<std::uint32_t>(0x1p-14F);
  return static_cast<std::uint16_t>((is_normal ? normal : subnormal) | ((bits >> 16U) & 0x8000U));
}

PLANEFLOW_VECTORISED void store_halves(Span<const float> values, std::uint16_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = to_float16(values[i]);
}

PLANEFLOW_VECTORISED void store_bytes(Span<const float> values, ByteScale scale,
                                      std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = scale(values[i]);
}

/// In several sums, which can be added side by side.
template <class Sample, class Term>
double sum_of(Span<const Sample> samples, const Term& term) {
  constexpr std::size_t ways = 8;
  std::array<double, ways> sums{};
  std::size_t i = 0;
  for (; i + ways <= samples.size(); i += ways) {
    for (std::size_t way = 0; way < ways; ++way) sums[way] += term(sample_value(samples[i + way]));
  }
  double sum = 0;
  for (; i < samples.size(); ++i) sum += term(sample_value(samples[i]));
  for (const double part : sums) sum += part;
  return sum;
}

/// Counted from the first sample, the mean of a constant is exact.
template <class Sample>
Moments moments_of(Span<const Sample> samples) {
  const auto count = static_cast<double>(samples.size());
  const double first = sample_value(samples[0]);
  const double mean = first + sum_of(samples, [=](double x) { return x - first; }) / count;
  return {count, mean, sum_of(samples, [=](double x) { return (x - mean) * (x - mean); })};
}

class HostLane {
 public:
  HostLane(const HostChunk& chunk, const StageWork& work, Span<std::byte> scratch)
      : chunk_(chunk),
        work_(work),
        router_(work.router),
        buffers_(scratch, work.sizes),
        out_(work.out) {}

  void make(const TilePiece& piece) {
    piece_ = piece;
    follow_route(*this, work_, piece);
    if (route().purpose != Purpose::output) return;
    out_ += route().tiles.back().size() * router_.planes().bytes;
  }

  [[nodiscard]] Moments moments() const {
    Moments result;
    with_samples([&](auto samples) { result = moments_of(samples); });
    return result;
  }

  void round_samples(const std::optional<Moments>& of_signal) const {
    const Scaling scaling =
        router_.chain().standardize ? Scaling(of_signal ? *of_signal : moments()) : Scaling();
    with_samples([&](auto samples) {
      std::transform(samples.begin(), samples.end(), buffers_.samples, scaling);
    });
  }

  [[nodiscard]] std::size_t transform() const {
    const float* samples =
        router_.rounds() ? buffers_.samples : reinterpret_cast<const float*>(piece_.samples);
    router_.chain().transform->on_host(
        chunk_, {{route().length, route().samples, samples}, view(0)}, buffers_.transform);
    return 0;
  }

  [[nodiscard]] Extremes extremes(std::size_t level) const {
    return extremes_of(view(level).values());
  }
  void set_extremes(Extremes extremes) { extremes_ = extremes; }

  void measure(std::size_t level, bool for_float16) {
    extremes_ = extremes(level);
    const float peak = peak_of(extremes_);
    if (for_float16 && peak >= float16_overflow) refuse_float16(piece_.signal);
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
    router_.chain().steps[level]->on_host({{route().tiles[level], in.data},
                                           view(level + 1),
                                           router_.needs_extremes(level) ? &extremes_ : nullptr});
  }

  void convert() const {
    const Span<float> values = view(router_.last()).values();
    if (router_.planes() == dtype_of<Float16>) {
      store_halves(values, reinterpret_cast<std::uint16_t*>(out_));
    } else {
      store_bytes(values, ByteScale(router_.chain().meaning.span.value_or(extremes_)),
                  reinterpret_cast<std::uint8_t*>(out_));
    }
  }

 private:
  [[nodiscard]] const TileRoute& route() const { return *piece_.route; }

  [[nodiscard]] TileView<float> view(std::size_t level) const {
    return {route().tiles[level], buffers_.values(router_, route().purpose, level, out_)};
  }

  template <class Visit>
  void with_samples(const Visit& visit) const {
    with_sample_type(router_.signals(), [&]<class Sample>(Sample /*type*/) {
      visit(Span(reinterpret_cast<const Sample*>(piece_.samples), route().samples.count));
    });
  }

  const HostChunk& chunk_;
  const StageWork& work_;
  const Router& router_;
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
