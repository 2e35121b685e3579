#include <planeflow/synchrosqueeze.hpp>

#include <numbers>
#include <string>

#include "transforms/synchrosqueeze/reassignment.hpp"

namespace planeflow {
namespace {

Cwt wavelets_of(const Synchrosqueeze& p, bool derivative) {
  return {p.frequencies, p.sample_rate,         p.wavelet, p.gamma, p.beta, p.cycles,
          p.edge,        Coefficients::complex, derivative};
}

std::shared_ptr<const Transform> transform_of(const Cwt& wavelets, const Incoming& incoming) {
  const Link link(wavelets);
  return std::get<std::shared_ptr<const Transform>>(
      link.declaration().make(link.values(), incoming));
}

/// From one row to the next, of the logarithm of the frequency. All are positive.
double geometric_step(const std::optional<std::vector<double>>& given) {
  if (!given) return std::numbers::ln2 / 10;
  const std::vector<double>& rows = *given;
  const double step =
      std::log(rows.back() / rows.front()) / std::max(static_cast<double>(rows.size() - 1), 1.0);
  bool is_geometric = std::abs(step) >= 1e-5;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    // A list may have been typed with few digits.
    const double stray = std::log(rows[row] / rows.front()) - static_cast<double>(row) * step;
    is_geometric = is_geometric && std::abs(stray) <= 0.01 * std::abs(step);
  }
  if (is_geometric) return step;
  throw Error(Error::Kind::invalid_argument,
              "frequencies must be two or more in geometric steps of at least 0.001%, as "
              "MIN:MAX:COUNT gives them");
}

/// The integral of `spectrum(u) / 2u`. Over the logarithm of `u` the spectrum is a smooth bell, for
/// which a plain sum is exact.
double admissibility(const Cwt& wavelet) {
  const bool is_morse = wavelet.wavelet == Cwt::Wavelet::morse;
  const double step =
      0.1 / (is_morse ? std::max(std::sqrt(wavelet.beta * wavelet.gamma), wavelet.gamma)
                      : wavelet.cycles[0]);
  double sum = wavelet.spectrum(1);
  for (const double direction : {-step, step}) {
    double height = 1;
    for (int i = 1; height > 1e-12; ++i) {
      height = wavelet.spectrum(std::exp(i * direction));
      sum += height;
    }
  }
  return sum * step / 2;
}

class SynchrosqueezeTransform final : public Transform {
 public:
  SynchrosqueezeTransform(const Synchrosqueeze& parameters, const Incoming& incoming)
      : reassignment_{transform_of(wavelets_of(parameters, false), incoming),
                      transform_of(wavelets_of(parameters, true), incoming), parameters.threshold,
                      geometric_step(parameters.frequencies)} {
    reassignment_.gain =
        std::abs(reassignment_.step) / admissibility(wavelets_of(parameters, false));
    reassignment_.sample_rate = incoming.sample_rate.value_or(1);
  }

  [[nodiscard]] Shape shape(std::size_t length) const override {
    return {wavelets().shape(length).rows, length};
  }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    reassignment_.run(chunk, as_batch(work), scratch);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    reassignment_.run_on_cuda(chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    return reassignment_.scratch_bytes(request);
  }

  /// A coefficient of any row may move to any other.
  [[nodiscard]] Shape grain(std::size_t length) const override {
    return {shape(length).rows, wavelets().grain(length).columns};
  }

  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    return 4 * static_cast<double>(length) +
           160 * static_cast<double>(tile.plane.rows) * static_cast<double>(tile.columns.count);
  }

  [[nodiscard]] Symmetry symmetry() const override { return {1}; }
  [[nodiscard]] Meaning meaning() const override { return {Meaning::Quantity::magnitude}; }
  [[nodiscard]] Axes axes(std::size_t length) const override { return wavelets().axes(length); }
  [[nodiscard]] bool rows_rise() const override { return wavelets().rows_rise(); }
  [[nodiscard]] std::optional<TimeGrid> time_grid() const override {
    return wavelets().time_grid();
  }
  [[nodiscard]] Values rows_as_parameters(std::size_t length) const override {
    return wavelets().rows_as_parameters(length);
  }

 private:
  [[nodiscard]] const Transform& wavelets() const { return *reassignment_.coefficients; }

  synchrosqueeze::Reassignment reassignment_;
};

}  // namespace

std::size_t synchrosqueeze::Reassignment::scratch_bytes(const ScratchRequest& request) const {
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  const std::size_t length = request.longest;
  const std::size_t each = bytes_per_column(request.backend, coefficients->shape(length).rows);
  std::size_t useful = std::min(request.tiles, most_tiles) * length;
  // A few long signals at a time fill a GPU.
  std::size_t room = std::min(request.allowance / 5 * 4, 1024 * mebibyte);
  if (request.backend == Backend::host) {
    useful = std::min(length, std::max<std::size_t>(coefficients->grain(length).columns, 8192));
    room = 96 * mebibyte;
  }
  const std::size_t columns = std::min(useful, std::max<std::size_t>(room / each, 64));
  return fixed_bytes(request.backend, length) + (columns * each + 3) / 4 * 5;
}

synchrosqueeze::Rows synchrosqueeze::Reassignment::rows_of(const Tile& tile) const {
  const double first = coefficients->axes(tile.plane.columns).rows.at(0) / sample_rate;
  return {static_cast<float>(2 * std::numbers::pi * first), static_cast<float>(1 / step),
          static_cast<float>(tile.rows.first), static_cast<float>(tile.rows.end())};
}

Declaration Synchrosqueeze::declaration() {
  const Declaration wavelets = Cwt::declaration();
  const auto as_in_cwt = [&](const char* name, auto member) {
    const Parameter& theirs = wavelets.parameter(name);
    return Field<Synchrosqueeze>(name, member, theirs.help, theirs.rules);
  };
  return declare<Synchrosqueeze, SynchrosqueezeTransform>(
      "synchrosqueeze", "The cwt, with each coefficient moved to its instantaneous frequency",
      {{"frequencies",
        &Synchrosqueeze::frequencies,
        "A row for each, in Hz: MIN:MAX:COUNT in geometric steps [ten rows an octave]",
        {.unset = "auto"}},
       as_in_cwt("wavelet", &Synchrosqueeze::wavelet),
       as_in_cwt("gamma", &Synchrosqueeze::gamma),
       as_in_cwt("beta", &Synchrosqueeze::beta),
       {"cycles",
        &Synchrosqueeze::cycles,
        "The Morlet wavelet's length; more is sharper in frequency",
        {.least = 1, .most = 1000, .needs = wavelets.parameter("cycles").rules.needs}},
       as_in_cwt("edge", &Synchrosqueeze::edge),
       {"threshold",
        &Synchrosqueeze::threshold,
        "Drop coefficients up to X times the signal's peak",
        {0, 1}}});
}

}  // namespace planeflow
