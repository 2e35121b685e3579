#include <planeflow/scalogram.hpp>

#include <fmt/format.h>

#include "common/refuse.hpp"
#include "transforms/filter_bank/wavelet_transform.hpp"
#include "transforms/scalogram/filters.hpp"

namespace planeflow {
namespace {

class ScalogramTransform final : public detail::WaveletTransform {
 public:
  ScalogramTransform(const Scalogram& parameters, const Incoming& incoming)
      : WaveletTransform(parameters.coefficients),
        filters_(parameters),
        bank_(filters_.described()),
        sample_rate_(incoming.sample_rate) {
    if (!parameters.precision) false_bands_ = filters_.warnings();
  }

  [[nodiscard]] Axes axes(std::size_t /*length*/) const override {
    return {{.name = "scale", .positions = filters_.scales()}, Axis::time(sample_rate_)};
  }

  [[nodiscard]] bool rows_rise() const override {
    return filters_.scales().front() > filters_.scales().back();
  }

  [[nodiscard]] std::vector<std::string> warnings(std::size_t /*length*/) const override {
    return filters_.warnings();
  }

 private:
  [[nodiscard]] const detail::FilterBank& bank(std::size_t /*length*/) const override {
    return bank_;
  }
  [[nodiscard]] std::size_t rows(std::size_t /*length*/) const override {
    // Not in the constructor, since an earlier version's run may still give the chain its
    // precision.
    if (false_bands_.empty()) return bank_.rows();
    detail::refuse_parameter(fmt::format("{}; `precision={}` gives PyWavelets' own planes",
                                         false_bands_[0], detail::usual_precision));
  }
  [[nodiscard]] double largest_gain() const override { return filters_.largest_gain(); }

  detail::ScalogramFilters filters_;
  detail::FilterBank bank_;
  std::optional<double> sample_rate_;
  /// Unless the precision was given.
  std::vector<std::string> false_bands_;
};

}  // namespace

Declaration Scalogram::declaration() {
  return declare<Scalogram, ScalogramTransform>(
      "scalogram", "The continuous wavelet transform by scales, as PyWavelets' cwt",
      {{"scales",
        &Scalogram::scales,
        "A row for each: 2,4,8, or MIN:MAX:COUNT in geometric steps, or MIN..MAX for every whole "
        "number",
        {.required = true}},
       {"wavelet", &Scalogram::wavelet, "mexh, morl, gausN, cgauN, cmorB-C, shanB-C or fbspM-B-C"},
       {"precision",
        &Scalogram::precision,
        "Sample the wavelet at 2^N points [12, unless that draws false bands]",
        {.least = 1, .most = 24, .unset = "auto"}},
       detail::coefficients_field<Scalogram>()});
}

}  // namespace planeflow
