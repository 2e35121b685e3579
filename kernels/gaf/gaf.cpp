#include <fmt/format.h>

#include "common/commands.hpp"
#include "gaf/field.hpp"

namespace planeflow {

Shape Gaf::shape(std::size_t length) const {
  detail::require_samples(length);
  const std::size_t points = size.value_or(length);
  if (points < 2 || points > length) {
    detail::refuse_parameter(
        fmt::format("size is {}; allowed: 2 to the signal's length, which is {}", points, length));
  }
  return {points, points};
}

template <>
std::shared_ptr<const detail::Transform> detail::compile(const Gaf& parameters) {
  if (parameters.size) require_within("size", *parameters.size, 2, std::size_t{1} << 30U);
  const FieldParameters field{parameters.size.value_or(0),
                              parameters.method == Gaf::Method::difference};
  Transform transform{"gaf", [parameters](std::size_t n) { return parameters.shape(n); }};
  transform.largest_sample = FLT_MAX;
  add_host_path(transform, field);
#if PLANEFLOW_HAS_CUDA
  add_cuda_path(transform, field);
#endif
  return std::make_shared<const Transform>(std::move(transform));
}

namespace detail {

Command gaf_command() {
  return {"gaf",
          "The Gramian angular field, as pyts' GramianAngularField",
          {{"--size", "N", "Average each signal down to N points [its length]"},
           {"--method", "NAME", "summation or difference [summation]"}},
          [](const Arguments& arguments) {
            const std::string method = arguments.text("--method").value_or("summation");
            if (method != "summation" && method != "difference") {
              refuse_parameter(
                  fmt::format("--method is \"{}\"; allowed: summation or difference", method));
            }
            return compile(Gaf{arguments.count("--size"), method == "summation"
                                                              ? Gaf::Method::summation
                                                              : Gaf::Method::difference});
          }};
}

}  // namespace detail
}  // namespace planeflow
