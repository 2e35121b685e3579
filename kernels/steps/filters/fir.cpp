#include <algorithm>
#include <string_view>
#include <vector>

#include <planeflow/detail/file.hpp>
#include <planeflow/steps.hpp>

#include "common/refuse.hpp"
#include "steps/filters/filter_step.hpp"

namespace planeflow {
namespace {

detail::Convolution convolution_of_taps(const std::vector<double>& taps) {
  if (taps.empty()) detail::refuse_parameter("fir needs at least one tap");
  const std::size_t lead = (taps.size() - 1) / 2;
  double gain = 0;
  double moment = 0;
  for (std::size_t i = 0; i < taps.size(); ++i) {
    gain += taps[i];
    moment += taps[i] * (static_cast<double>(lead) - static_cast<double>(i));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(taps.data()),
                               taps.size() * sizeof(double));
  return {{.reach = taps.size() / 2,
           .gain = static_cast<float>(gain),
           .moment = static_cast<float>(moment)},
          "fir " + detail::digest(bytes),
          [taps, lead](std::size_t size) {
            return detail::response_of_taps({taps.begin(), taps.end()}, lead, size);
          }};
}

struct FirStep final : detail::FilterStep {
  explicit FirStep(const Fir& parameters) : FilterStep(convolution_of_taps(parameters.taps)) {}
};

}  // namespace

Declaration Fir::declaration() {
  return declare<Fir, FirStep>("fir", "Convolve with these taps, centred as SciPy's mode \"same\"",
                               {{"taps",
                                 &Fir::taps,
                                 "The filter's response to an impulse",
                                 {.least = -1e6,
                                  .most = 1e6,
                                  .required = true,
                                  .placeholder = "TAPS.npy",
                                  .is_in_file = true}}});
}

}  // namespace planeflow
