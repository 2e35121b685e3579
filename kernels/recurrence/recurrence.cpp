#include <fmt/format.h>

#include "common/commands.hpp"
#include "recurrence/plot.hpp"

namespace planeflow {
namespace {

constexpr std::size_t widest = std::size_t{1} << 30U;

void check(const Recurrence& parameters) {
  detail::require_within("dimension", parameters.dimension, 1, widest);
  detail::require_within("delay", parameters.delay, 1, widest);
  if (parameters.threshold && !(*parameters.threshold > 0)) {
    detail::refuse_parameter(fmt::format("threshold {} is not positive", *parameters.threshold));
  }
}

}  // namespace

Shape Recurrence::shape(std::size_t length) const {
  check(*this);
  detail::require_samples(length);
  if ((dimension - 1) * delay >= length) {
    detail::refuse_parameter(
        fmt::format("dimension {} and delay {} need more than {} samples, and it has {}", dimension,
                    delay, (dimension - 1) * delay, length));
  }
  const std::size_t states = detail::Embedding{dimension, delay}.states(length);
  return {states, states};
}

template <>
std::shared_ptr<const detail::Transform> detail::compile(const Recurrence& parameters) {
  check(parameters);
  const Embedding embedding{parameters.dimension, parameters.delay,
                            parameters.threshold.value_or(0)};
  Transform transform{"recurrence", [parameters](std::size_t n) { return parameters.shape(n); }};
  add_host_path(transform, embedding);
#if PLANEFLOW_HAS_CUDA
  add_cuda_path(transform, embedding);
#endif
  return std::make_shared<const Transform>(std::move(transform));
}

namespace detail {

Command recurrence_command() {
  return {"recurrence",
          "The distances between all states, as pyts' RecurrencePlot",
          {{"--dimension", "N", "Samples in a state [1]"},
           {"--delay", "N", "Their distance [1]"},
           {"--threshold", "X", "Give 1 where the distance is below X, and 0 elsewhere"}},
          [](const Arguments& arguments) {
            return compile(Recurrence{arguments.count("--dimension").value_or(1),
                                      arguments.count("--delay").value_or(1),
                                      arguments.number("--threshold")});
          }};
}

}  // namespace detail
}  // namespace planeflow
