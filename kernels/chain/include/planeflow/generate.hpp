#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/chain.hpp>
#include <planeflow/planeflow.hpp>

namespace planeflow {
namespace detail {

Report generate(Pipeline& pipeline, const JobOptions& options, const Chain& chain,
                AnyBinding signals, AnyBinding planes, std::vector<Warning>* warnings);
Job generate_async(Pipeline& pipeline, const JobOptions& options, const Chain& chain,
                   AnyBinding signals, AnyBinding planes, std::vector<Warning>* warnings);

void enqueue(const HostChunk& chunk, const Chain& chain, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements);
void enqueue(const CudaChunk& chunk, const Chain& chain, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements);

template <class T>
constexpr bool is_sample =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, std::int16_t> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
constexpr bool is_plane_element =
    std::is_same_v<T, float> || std::is_same_v<T, Float16> || std::is_same_v<T, std::uint8_t>;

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
    static_assert(is_plane_element<std::remove_pointer_t<decltype(Seen().data())>>,
                  "the planes are an output of float, pf::Float16 or std::uint8_t");
    return std::forward<Planes>(planes);
  } else {
    return as_planes(output(std::forward<Planes>(planes)));
  }
}

}  // namespace detail

/// Turns each signal into `chain.count(length)` planes of `chain.shape(length)`.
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
/// spread over 0 to 255. A failure that concerns one signal is a `SignalError`; where the
/// chain cuts windows, a bad sample or plane has the number of its window.
///
/// `warnings`, if given, gets what `PlaneStep::warning` says of the planes. Those that the
/// parameters and a length decide come from `chain.warnings`.
template <class Signals, class Planes>
Report generate(Pipeline& pipeline, const JobOptions& options, const Chain& chain, Signals signals,
                Planes&& planes, std::vector<Warning>* warnings = nullptr) {
  return detail::generate(pipeline, options, chain, detail::as_signals(std::move(signals)),
                          detail::as_planes(std::forward<Planes>(planes)), warnings);
}

template <class Signals, class Planes>
Report generate(Pipeline& pipeline, const Chain& chain, Signals signals, Planes&& planes) {
  return generate(pipeline, JobOptions{}, chain, std::move(signals), std::forward<Planes>(planes));
}

/// `generate` without the wait. The job keeps its own copy of the chain. `warnings` must stay, and
/// must not be read, until the job has ended.
template <class Signals, class Planes>
Job generate_async(Pipeline& pipeline, const JobOptions& options, const Chain& chain,
                   Signals signals, Planes&& planes, std::vector<Warning>* warnings = nullptr) {
  return detail::generate_async(pipeline, options, chain, detail::as_signals(std::move(signals)),
                                detail::as_planes(std::forward<Planes>(planes)), warnings);
}

template <class Signals, class Planes>
Job generate_async(Pipeline& pipeline, const Chain& chain, Signals signals, Planes&& planes) {
  return generate_async(pipeline, JobOptions{}, chain, std::move(signals),
                        std::forward<Planes>(planes));
}

/// Inside a stage of your own: makes the whole plane of each of `signals`, one after another in
/// `planes`, which is an output's items or a `Span` of `chunk.scratch`. On a GPU the work is
/// enqueued on `chunk.stream`, so your next kernel there sees the planes.
///
/// Of the steps before the transform, only `Standardize` may be in the chain. Samples are not
/// checked, and a value too large for `Float16` becomes infinite.
template <class ChunkType, class Sample, class Element>
void enqueue(const ChunkType& chunk, const Chain& chain, Items<Sample> signals,
             Span<Element> planes) {
  static_assert(detail::is_sample<std::remove_const_t<Sample>>,
                "the signals are items of float, double or std::int16_t, or of std::complex");
  static_assert(detail::is_plane_element<Element>,
                "the planes are of float, pf::Float16 or std::uint8_t");
  detail::enqueue(chunk, chain, AnyItems(signals), dtype_of<Element>, planes.data(), planes.size());
}

template <class ChunkType, class Sample, class Element>
void enqueue(const ChunkType& chunk, const Chain& chain, Items<Sample> signals,
             Items<Element> planes) {
  enqueue(chunk, chain, signals, Span<Element>(planes.data(), planes.element_count()));
}

/// The most of `chunk.scratch` that one `enqueue` takes on a GPU, for up to `count` signals of up
/// to this length. Add it to `JobOptions::scratch_bytes_per_chunk`. For complex signals, give
/// `chain.for_samples(dtype)`.
std::size_t enqueue_scratch_bytes(const Chain& chain, std::size_t count, std::size_t longest);

}  // namespace planeflow
