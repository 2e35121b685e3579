#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <planeflow/steps.hpp>

#include "common/refuse.hpp"
#include "transforms/spectrogram/complex_frames.hpp"
#include "transforms/spectrogram/presets.hpp"

namespace planeflow {
namespace {

void check(const Spectrogram& parameters) {
  using detail::refuse_parameter;
  if (parameters.coefficients &&
      (parameters.mels || parameters.remove_dc || parameters.preemphasis != 0)) {
    refuse_parameter("mels, remove_dc and preemphasis need magnitudes or powers as `coefficients`");
  }
}

bool has_mels(const Values& values) { return values.at("mels") != Value(); }

bool pads_signal(const Values& values) {
  const auto& framing = std::get<std::string>(values.at("framing"));
  return framing != "uncentered" && framing != "kaldi";
}

/// Whether `coefficients` is unset, or says the same.
bool heeds_power(const Values& values) {
  const Value same =
      std::string(std::get<std::size_t>(values.at("power")) == 1 ? "magnitude" : "power");
  return values.at("coefficients") == Value() || values.at("coefficients") == same;
}

bool gives_magnitudes(const Values& values) {
  if (values.at("coefficients") == Value()) return std::get<std::size_t>(values.at("power")) == 1;
  return std::get<std::string>(values.at("coefficients")) == "magnitude";
}

void check_band_limits(const Spectrogram& parameters, double rate) {
  const double fmax = parameters.fmax.value_or(rate / 2);
  if (fmax > rate / 2) {
    detail::refuse_parameter(
        fmt::format("fmax is {} Hz, which is above half the sample rate of {} Hz", fmax, rate));
  }
  if (parameters.fmin >= fmax) {
    detail::refuse_parameter(
        fmt::format("fmin is {} Hz; it must be below fmax, {} Hz", parameters.fmin, fmax));
  }
}

/// With its lengths in samples, and with `coefficients` only if the phases are kept.
Spectrogram checked(Spectrogram parameters, const Incoming& incoming) {
  const std::optional<Coefficients> kept = parameters.coefficients;
  if (kept == Coefficients::magnitude || kept == Coefficients::power)
    parameters.coefficients.reset();
  if (kept) parameters.power = kept == Coefficients::power ? 2 : 1;
  check(parameters);
  parameters.n_fft = incoming.samples(parameters.n_fft, "n_fft", 2, 0x1p24);
  parameters.hop = incoming.samples(parameters.hop, "hop", 1, 0x1p40);
  if (parameters.win_length) {
    parameters.win_length = incoming.samples(*parameters.win_length, "win_length", 2, 0x1p24);
    if (parameters.win_length->amount > parameters.n_fft.amount) {
      detail::refuse_parameter(fmt::format("win_length is {}; allowed: 2 to {}",
                                           parameters.win_length->amount, parameters.n_fft.amount));
    }
  }
  if (parameters.framing == Spectrogram::Framing::hifigan &&
      parameters.hop.amount > parameters.n_fft.amount) {
    detail::refuse_parameter(fmt::format("hop is {}; allowed under `framing=hifigan`: 1 to {}",
                                         parameters.hop.amount, parameters.n_fft.amount));
  }
  if (incoming.is_complex &&
      (parameters.mels || parameters.remove_dc || parameters.preemphasis != 0)) {
    detail::refuse_parameter(
        "mels, remove_dc and preemphasis are for real samples, and these are complex");
  }
  if (parameters.mels) check_band_limits(parameters, incoming.required_rate("mels"));
  return parameters;
}

class SpectrogramTransform final : public Transform, public detail::FusingTransform {
 public:
  SpectrogramTransform(const Spectrogram& parameters, const Incoming& incoming)
      : parameters_(checked(parameters, incoming)),
        tables_(parameters_),
        is_complex_(incoming.is_complex) {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    const detail::Framing& framing = tables_.framing;
    if (length < framing.shortest) {
      detail::refuse_parameter(fmt::format(
          "with this framing, a signal of {} samples has no frame; `FixLength={}` pads it to one",
          length, framing.shortest));
    }
    return {is_complex_ ? framing.size : parameters_.mels.value_or(framing.bins()),
            framing.frames(length), parameters_.coefficients == Coefficients::complex ? 2U : 1U};
  }

  [[nodiscard]] bool takes_complex() const override { return true; }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    if (!tables_.framing.keeps_phase)
      return detail::frames_on_host(tables_, is_complex_, chunk, work);
    detail::complex_frames(tables_.framing, is_complex_, tables_.window.data(), chunk,
                           as_batch(work), scratch);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    if (takes_complex_ffts())
      return detail::complex_frames_on_cuda(tables_, is_complex_, chunk, batch, scratch);
    on_cuda_with({}, chunk, batch, scratch);
  }

  [[nodiscard]] bool fuses(std::size_t /*length*/) const override { return !takes_complex_ffts(); }

  void on_cuda_with(const detail::Epilogue& epilogue, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch) const override {
    detail::frames_on_cuda(tables_, epilogue, chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    const detail::Framing& framing = tables_.framing;
    if (request.backend == Backend::host ? framing.keeps_phase : takes_complex_ffts()) {
      return fft_scratch_bytes(request, framing.size,
                               request.tiles * framing.frames(request.longest));
    }
#if PLANEFLOW_HAS_CUDA
    if (request.backend == Backend::cuda) return detail::frames_cuda_scratch(framing, request);
#endif
    return 0;
  }

  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const override {
    return tables_.framing.samples(tile.columns, length);
  }

  /// One FFT gives all rows of a column, and 16 columns fill a cache line.
  [[nodiscard]] Shape grain(std::size_t length) const override { return {shape(length).rows, 16}; }

  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
    const double size = parameters_.n_fft.amount;
    return static_cast<double>(tile.columns.count) * size * (4 + std::log2(size));
  }

  [[nodiscard]] float largest_sample() const override {
    const double largest_bin =
        std::pow(1e38 / tables_.mels.largest_gain, 1.0 / static_cast<double>(parameters_.power));
    // Removing the mean may double a sample, and so may the pre-emphasis or an imaginary part.
    const double growth = tables_.framing.filters() || is_complex_ ? 4 : 1;
    return static_cast<float>(largest_bin / growth / parameters_.n_fft.amount);
  }

  [[nodiscard]] Symmetry symmetry() const override {
    return {parameters_.power_add > 0 ? 0 : static_cast<unsigned>(parameters_.power)};
  }

  [[nodiscard]] Meaning meaning() const override {
    if (parameters_.coefficients) return {};
    return {parameters_.power == 1 ? Meaning::Quantity::magnitude : Meaning::Quantity::power};
  }

  [[nodiscard]] Axes axes(std::size_t /*length*/) const override {
    const std::optional<double> rate = parameters_.sample_rate;
    const double size = parameters_.n_fft.amount;
    Axis rows = Axis::frequency(rate, is_complex_ ? -std::floor(size / 2) : 0, 1);
    rows.first /= size;
    rows.step /= size;
    rows.positions = tables_.mels.centres;
    return {rows, Axis::time(rate, first_middle(), parameters_.hop.amount)};
  }

  [[nodiscard]] bool rows_rise() const override { return true; }
  [[nodiscard]] std::optional<TimeGrid> time_grid() const override {
    return TimeGrid{tables_.framing.hop, parameters_.edge};
  }
  [[nodiscard]] const detail::FusingTransform* fusing() const override { return this; }

  [[nodiscard]] std::vector<std::string> warnings(std::size_t /*length*/) const override {
    const detail::MelBands& mels = tables_.mels;
    if (mels.empty == 0) return {};
    return {fmt::format(
        "{} of the {} mel bands are empty, since no frequency of the FFT lies in them; use fewer "
        "`mels` or a larger `n_fft`",
        mels.empty, mels.bands.size())};
  }

 private:
  [[nodiscard]] bool takes_complex_ffts() const {
    return is_complex_ || tables_.framing.keeps_phase;
  }

  /// Of the first frame, in samples.
  [[nodiscard]] double first_middle() const {
    using Kind = Spectrogram::Framing;
    const Kind kind = parameters_.framing;
    if (kind == Kind::centered || kind == Kind::whisper || kind == Kind::nemo) return 0;
    return static_cast<double>(tables_.framing.shortest) / 2;
  }

  Spectrogram parameters_;
  detail::FrameTables tables_;
  bool is_complex_;
};

}  // namespace

Declaration Spectrogram::declaration() {
  const Precondition mels{"`mels`", has_mels};
  Declaration declared = declare<Spectrogram, SpectrogramTransform>(
      "spectrogram", "The short-time spectrum, as librosa's stft and melspectrogram",
      {{"n_fft", &Spectrogram::n_fft, "The length of a frame", {2, 0x1p24}},
       {"hop", &Spectrogram::hop, "From one frame to the next", {1, 0x1p40}},
       {"power",
        &Spectrogram::power,
        "The magnitude, or its square",
        {.least = 1,
         .most = 2,
         .placeholder = "1|2",
         .needs = {"`coefficients=auto`", heeds_power}}},
       {"mels", &Spectrogram::mels, "Give N mel bands", {1, 0x1p16}},
       {"window_kind",
        &Spectrogram::window_kind,
        "What each frame is multiplied by",
        {.choices = {"hann", "hamming", "blackman", "rectangular", "povey"}}},
       {"win_length",
        &Spectrogram::win_length,
        "The length of that window [n_fft]",
        {.least = 2, .most = 0x1p24, .unset = "auto"}},
       {"framing",
        &Spectrogram::framing,
        "Where the frames lie; librosa's center=False is uncentered",
        {.choices = {"centered", "uncentered", "whisper", "kaldi", "nemo", "hifigan"}}},
       {"edge",
        &Spectrogram::edge,
        "The padding beyond the signal's ends",
        {.choices = detail::edge_rules().choices,
         .needs = {"a `framing` that pads the signal, such as centered or hifigan", pads_signal}}},
       {"remove_dc", &Spectrogram::remove_dc, "Subtract each frame's mean"},
       {"preemphasis",
        &Spectrogram::preemphasis,
        "Within a frame, subtract X times the sample before",
        {0, 1}},
       {"fmin",
        &Spectrogram::fmin,
        "Where the mel bands start",
        {.least = 0, .placeholder = "HZ", .needs = mels}},
       {"fmax",
        &Spectrogram::fmax,
        "Where they end [half the rate]",
        {.least = 0, .unset = "auto", .placeholder = "HZ", .needs = mels}},
       {"mel_scale",
        &Spectrogram::mel_scale,
        "Their spacing",
        {.choices = {"slaney", "htk", "kaldi"}, .needs = mels}},
       {"mel_norm",
        &Spectrogram::mel_norm,
        "An area of 1 for each, or a height of 1",
        {.choices = {"slaney", "none"}, .needs = mels}},
       {"coefficients",
        &Spectrogram::coefficients,
        "What to keep of each coefficient, in place of the power",
        {.choices = {"magnitude", "power", "real", "complex"}, .unset = "auto"}},
       {"power_add",
        &Spectrogram::power_add,
        "Take each magnitude as the root of its power plus X",
        {.least = 0, .most = 1e10, .needs = {"`power=1`", gives_magnitudes}}}});
  declared.presets = detail::spectrogram_presets();
  return declared;
}

Chain Spectrogram::with_steps(const Chain& chain) const {
  if (db && power != 2) detail::refuse_parameter("db needs a power of 2");
  return db ? chain | Decibels{} : chain;
}

}  // namespace planeflow
