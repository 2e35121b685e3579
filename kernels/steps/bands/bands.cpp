#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "steps/bands/band_table.hpp"
#include "steps/frequency_rows.hpp"

namespace planeflow {
namespace {

class BandsStep final : public PlaneStep {
 public:
  BandsStep(const Bands& parameters, const Incoming& incoming) {
    using detail::refuse_parameter;
    const double rate = incoming.required_rate("bands");
    if (!incoming.rows) return;
    if (incoming.is_complex) refuse_parameter("`Bands` is for real samples, and these are complex");
    if (incoming.meaning.quantity != Meaning::Quantity::power)
      refuse_parameter("`Bands` takes the mean of powers, so it needs those, before any logarithm");
    rows_ = detail::FrequencyRows(incoming, "Bands");
    const Axis& axis = rows_.axis();
    if (!axis.positions.empty() || axis.first != 0)
      refuse_parameter("`Bands` needs the bins of an FFT, as welch and spectrogram give them");
    if (parameters.kind == Bands::Kind::millidecade && axis.step > 1.001) {
      refuse_parameter(fmt::format(
          "millidecade bands need bins of 1 Hz or less, and these are {:.4g} Hz apart; give "
          "segments or frames of 1s",
          axis.step));
    }
    const double covered = (static_cast<double>(rows_.count()) - 0.5) * axis.step;
    table_ = {parameters.kind, rows_.count(), axis.step, std::min(rate / 2, covered)};
    if (table_.bands.empty()) {
      refuse_parameter(fmt::format(
          "`Bands` finds no band that is as wide as a bin of {:.4g} Hz; give longer segments or "
          "frames",
          axis.step));
    }
  }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    rows_.require_in(in);
    return {table_.bands.size(), in.columns};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    const std::size_t first = table_.bands[out.rows.first].bins.first;
    return {in, {first, table_.bands[out.rows.end() - 1].bins.end() - first}, out.columns};
  }

  void on_host(const StepWork& work) const override {
    const TileView<float>& out = work.out;
    std::vector<double> sums(out.columns.count);
    for (std::size_t row = out.rows.first; row < out.rows.end(); ++row) {
      const detail::BandBins& band = table_.bands[row];
      std::ranges::fill(sums, 0);
      for (std::size_t bin = band.bins.first; bin < band.bins.end(); ++bin) {
        const float* values = &work.in(bin, out.columns.first);
        const double weight = band.weight(bin);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * values[i];
      }
      std::ranges::transform(sums, &out(row, out.columns.first),
                             [](double sum) { return static_cast<float>(sum); });
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::bands_on_cuda(table_, chunk, batch);
  }
#endif

  [[nodiscard]] Meaning meaning(const Meaning& in) const override { return in; }

  [[nodiscard]] Axes axes(const Shape& /*shape*/, Axes in) const override {
    in.rows.positions = table_.centres;
    return in;
  }

 private:
  detail::FrequencyRows rows_;
  detail::BandTable table_;
};

}  // namespace

Declaration Bands::declaration() {
  return declare<Bands, BandsStep>("bands", "Give the mean of the powers in each band",
                                   {{"kind",
                                     &Bands::kind,
                                     "The bands",
                                     {.choices = {"octave", "third-octave", "millidecade"},
                                      .required = true,
                                      .placeholder = "octave|third-octave|millidecade"}}});
}

}  // namespace planeflow
