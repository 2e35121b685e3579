#include <planeflow/wigner.hpp>

#include <string>

#include "transforms/wigner/distribution.hpp"

namespace planeflow {
namespace {

constexpr std::size_t most_wigner_bins = std::size_t{1} << 24U;

std::size_t odd_or_zero(const char* name, std::optional<std::size_t> length) {
  if (!length || *length % 2 == 1) return length.value_or(0);
  throw Error(Error::Kind::invalid_argument,
              std::string(name) + " is " + std::to_string(*length) + "; it must be odd");
}

class WignerTransform final : public Transform {
 public:
  WignerTransform(const Wigner& parameters, const Incoming& incoming)
      : bins_(parameters.bins),
        sample_rate_(incoming.sample_rate),
        distribution_{incoming.is_complex, odd_or_zero("lag_window", parameters.lag_window),
                      odd_or_zero("time_window", parameters.time_window)} {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    require_analytic_length(length);
    return {bins(length), length};
  }

  [[nodiscard]] bool takes_complex() const override { return true; }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    distribution_.run(chunk, as_batch(work), scratch);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    distribution_.run_on_cuda(chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    return distribution_.scratch_bytes(request, bins(request.longest));
  }

  /// One FFT gives all rows of a column. Each tile makes the whole analytic signal again, so it
  /// should have many more values than that.
  [[nodiscard]] Shape grain(std::size_t length) const override {
    return {bins(length), 16 * (1 + length / bins(length))};
  }

  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    const auto values = static_cast<double>(tile.columns.count);
    const auto products = static_cast<double>((2 * distribution_.lags(tile.plane.rows) + 1) *
                                              (distribution_.time_window + 1));
    return 200 * static_cast<double>(length) +
           values * (30 * static_cast<double>(tile.plane.rows) + 20 * products);
  }

  /// A value is a sum of up to `bins` products, and the Hilbert transform may raise a peak 14
  /// times.
  [[nodiscard]] float largest_sample() const override {
    return 2e17F / std::sqrt(static_cast<float>(bins_.value_or(most_wigner_bins)));
  }

  [[nodiscard]] Symmetry symmetry() const override { return {2}; }
  [[nodiscard]] Meaning meaning() const override { return {Meaning::Quantity::power}; }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    return {Axis::frequency(sample_rate_, 0, 0.5 / static_cast<double>(bins(length))),
            Axis::time(sample_rate_)};
  }

  [[nodiscard]] bool rows_rise() const override { return true; }

 private:
  [[nodiscard]] std::size_t bins(std::size_t length) const { return bins_.value_or(length); }

  std::optional<std::size_t> bins_;
  std::optional<double> sample_rate_;
  wigner::Distribution distribution_;
};

}  // namespace

Declaration Wigner::declaration() {
  return declare<Wigner, WignerTransform>(
      "wigner", "The Wigner-Ville distribution, plain or smoothed",
      {{"bins",
        &Wigner::bins,
        "Rows from 0 to half the sample rate [the signal's length]",
        {.least = 1, .most = most_wigner_bins, .unset = "auto"}},
       {"lag_window",
        &Wigner::lag_window,
        "Smooth along frequency, with a Hamming window over an odd number of lags",
        {1, most_wigner_bins}},
       {"time_window",
        &Wigner::time_window,
        "Smooth along time, with a Hamming window of an odd number of samples",
        {1, 4095}}});
}

}  // namespace planeflow
