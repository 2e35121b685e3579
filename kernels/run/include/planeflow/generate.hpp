#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/chain.hpp>
#include <planeflow/plan.hpp>
#include <planeflow/planeflow.hpp>

namespace planeflow {
namespace detail {

Plan plan_for(const Chain& chain, const AnyBinding& signals);
Plan plan_for(const Chain& chain, const AnyItems& signals);

Report generate(Pipeline& pipeline, const JobOptions& options, const Plan& plan, AnyBinding signals,
                AnyBinding planes, std::vector<Warning>* warnings);
Job generate_async(Pipeline& pipeline, const JobOptions& options, const Plan& plan,
                   AnyBinding signals, AnyBinding planes, std::vector<Warning>* warnings);

void enqueue(const HostChunk& chunk, const Plan& plan, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements);
void enqueue(const CudaChunk& chunk, const Plan& plan, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements);

/// A plan, or a chain from which one is made for the signals at hand.
class Planned {
 public:
  Planned(Plan plan) : plan_(std::move(plan)) {}
  Planned(Chain chain) : chain_(std::move(chain)) {}
  template <Declared T>
  Planned(const T& link) : chain_(link) {}

  template <class Signals>
  [[nodiscard]] Plan for_signals(const Signals& signals) const {
    return plan_ ? *plan_ : plan_for(chain_.value(), signals);
  }

 private:
  std::optional<Plan> plan_;
  std::optional<Chain> chain_;
};

template <class T>
constexpr bool is_sample =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, std::int16_t> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
constexpr bool is_plane_element =
    std::is_same_v<T, float> || std::is_same_v<T, Float16> || std::is_same_v<T, std::uint8_t> ||
    std::is_same_v<T, std::complex<float>>;

inline AnyBinding as_signals(AnyBinding signals) { return signals; }

template <class T>
AnyBinding as_signals(ItemBinding<T> signals) {
  static_assert(std::is_const_v<T> && is_sample<std::remove_const_t<T>>,
                "the signals are an input of float, double or std::int16_t, or of std::complex");
  return signals;
}

template <class Planes>
AnyBinding as_planes(Planes&& planes) {
  if constexpr (std::is_same_v<std::remove_cvref_t<Planes>, AnyBinding>) {
    return std::forward<Planes>(planes);
  } else if constexpr (Binding<Planes>) {
    using Seen = typename std::remove_cvref_t<Planes>::Argument;
    static_assert(
        is_plane_element<std::remove_pointer_t<decltype(Seen().data())>>,
        "the planes are an output of float, pf::Float16, std::uint8_t or std::complex<float>");
    return std::forward<Planes>(planes);
  } else {
    return as_planes(output(std::forward<Planes>(planes)));
  }
}

}  // namespace detail

/// Turns each signal into `chain.count(length)` planes of `chain.shape(length)`. In place of the
/// chain, a `Plan` may say more about the signals, or ask for only some planes.
///
/// `signals` is any input binding of `float`, `double` or `std::int16_t`, which stands for its
/// value divided by 32768. It may be of `std::complex`, and the shape then is that of
/// `chain.for_samples(dtype)`. `input(range)` on plain values is one signal. `planes` is any output
/// binding, a range that holds all planes one after another, or a range of ranges. Either may be an
/// `AnyBinding`. A large plane is made in tiles, which then are the job's items. Of `options`,
/// those that describe a stage's needs do not apply.
///
/// The planes' elements are `float`; or `Float16`, where a value too large for it is an `Error`; or
/// `std::uint8_t`, where `chain.meaning().span`, or else each plane's own minimum to maximum, is
/// spread over 0 to 255. Planes of two channels may be of `std::complex<float>`. A failure that
/// concerns one signal is a `SignalError`; a bad sample or plane has the number of its plane.
///
/// `warnings`, if given, gets what `PlaneStep::warning` says of the planes. Those that the
/// parameters and a length decide come from `chain.warnings`.
template <class Signals, class Planes>
Report generate(Pipeline& pipeline, const JobOptions& options, const detail::Planned& chain,
                Signals signals, Planes&& planes, std::vector<Warning>* warnings = nullptr) {
  const AnyBinding in = detail::as_signals(std::move(signals));
  return detail::generate(pipeline, options, chain.for_signals(in), in,
                          detail::as_planes(std::forward<Planes>(planes)), warnings);
}

template <class Signals, class Planes>
Report generate(Pipeline& pipeline, const detail::Planned& chain, Signals signals,
                Planes&& planes) {
  return planeflow::generate(pipeline, JobOptions{}, chain, std::move(signals),
                             std::forward<Planes>(planes));
}

/// `generate` without the wait. The job keeps its own copy of the chain. `warnings` must stay, and
/// must not be read, until the job has ended.
template <class Signals, class Planes>
Job generate_async(Pipeline& pipeline, const JobOptions& options, const detail::Planned& chain,
                   Signals signals, Planes&& planes, std::vector<Warning>* warnings = nullptr) {
  const AnyBinding in = detail::as_signals(std::move(signals));
  return detail::generate_async(pipeline, options, chain.for_signals(in), in,
                                detail::as_planes(std::forward<Planes>(planes)), warnings);
}

template <class Signals, class Planes>
Job generate_async(Pipeline& pipeline, const detail::Planned& chain, Signals signals,
                   Planes&& planes) {
  return planeflow::generate_async(pipeline, JobOptions{}, chain, std::move(signals),
                                   std::forward<Planes>(planes));
}

/// Inside a stage of your own: makes the whole planes of `signals`, one after another in
/// `planes`, which is an output's items or a `Span` of `chunk.scratch`. On a GPU the work is
/// enqueued on `chunk.stream`, so your next kernel there sees the planes.
///
/// Samples are not checked, and a value too large for `Float16` becomes infinite. A chain with a
/// `Reference` has to come as a `Plan`, which says which signals belong together.
template <class ChunkType, class Sample, class Element>
void enqueue(const ChunkType& chunk, const detail::Planned& chain, Items<Sample> signals,
             Span<Element> planes) {
  static_assert(detail::is_sample<std::remove_const_t<Sample>>,
                "the signals are items of float, double or std::int16_t, or of std::complex");
  static_assert(detail::is_plane_element<Element>,
                "the planes are of float, pf::Float16, std::uint8_t or std::complex<float>");
  const AnyItems in(signals);
  detail::enqueue(chunk, chain.for_signals(in), in, dtype_of<Element>, planes.data(),
                  planes.size());
}

template <class ChunkType, class Sample, class Element>
void enqueue(const ChunkType& chunk, const detail::Planned& chain, Items<Sample> signals,
             Items<Element> planes) {
  planeflow::enqueue(chunk, chain, signals, Span<Element>(planes.data(), planes.element_count()));
}

/// The most of `chunk.scratch` that one `enqueue` takes on a GPU, for up to `count` signals of up
/// to this length. Add it to `JobOptions::scratch_bytes_per_chunk`. For complex signals, give
/// `chain.for_samples(dtype)`.
std::size_t enqueue_scratch_bytes(const Chain& chain, std::size_t count, std::size_t longest);
std::size_t enqueue_scratch_bytes(const Plan& plan);

}  // namespace planeflow
