#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <planeflow/planeflow.hpp>

namespace planeflow {

/// The size of a plane, which is stored row by row.
struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;

  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return detail::checked_product(rows, columns); }

  friend bool operator==(const Shape&, const Shape&) = default;
};

namespace detail {

struct Transform;

/// Checks a transform's parameters. Each transform's header declares its specialisation.
template <class TransformType>
std::shared_ptr<const Transform> compile(const TransformType& parameters) = delete;

/// Checks the signals and planes against the transform, and makes the job that connects them.
JobSpec transform_job(const Config& config, const JobOptions& options,
                      const std::shared_ptr<const Transform>& transform, BindingSpec signals,
                      BindingSpec planes);

template <class Planes>
auto as_output(Planes&& planes) {
  if constexpr (Binding<Planes>) {
    return std::forward<Planes>(planes);
  } else {
    return output(std::forward<Planes>(planes));
  }
}

}  // namespace detail

/// Turns each signal into a plane of `transform.shape(length)`.
///
/// `signals` is any input binding of `float`; `input(range)` on plain floats is one signal.
/// `planes` is any output binding, a range that holds all planes one after another, or a range of
/// ranges. A plane that is too large for the device is made in parts. Of `options`, the name,
/// `max_items` and `trace` apply.
///
/// The planes' elements are `float`; or `Float16`, where a value too large for it is an `Error`; or
/// `std::uint8_t`, where each plane's own minimum to maximum is spread over 0 to 255.
template <class TransformType, class Signal, class Planes>
Report generate(Pipeline& pipeline, const JobOptions& options, const TransformType& transform,
                detail::ItemBinding<Signal> signals, Planes&& planes) {
  auto out = detail::as_output(std::forward<Planes>(planes));
  static_assert(std::is_same_v<Signal, const float>, "the signals are an input of float");
  using Seen = typename decltype(out)::Argument;
  static_assert(std::is_same_v<Seen, Items<float>> || std::is_same_v<Seen, Items<Float16>> ||
                    std::is_same_v<Seen, Items<std::uint8_t>>,
                "the planes are an output of float, pf::Float16 or std::uint8_t");
  return detail::PipelineAccess::run(
      pipeline, detail::transform_job(pipeline.config(), options, detail::compile(transform),
                                      detail::BindingAccess::spec(std::move(signals)),
                                      detail::BindingAccess::spec(std::move(out))));
}

template <class TransformType, class Signal, class Planes>
Report generate(Pipeline& pipeline, const TransformType& transform,
                detail::ItemBinding<Signal> signals, Planes&& planes) {
  return generate(pipeline, JobOptions{}, transform, std::move(signals),
                  std::forward<Planes>(planes));
}

}  // namespace planeflow
