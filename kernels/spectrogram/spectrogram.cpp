#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <planeflow/steps.hpp>

#include "common/refuse.hpp"
#include "spectrogram/frames.hpp"

namespace planeflow {
namespace {

void check(const Spectrogram& parameters) {
  using detail::refuse_parameter;
  detail::require_within("n_fft", parameters.n_fft, 2, std::size_t{1} << 24U);
  detail::require_within("hop", parameters.hop, 1, std::size_t{1} << 40U);
  detail::require_within("power", parameters.power, 1, 2);
  if (parameters.db && parameters.power != 2) refuse_parameter("db needs a power of 2");
  if (const auto rate = parameters.sample_rate; rate && !(*rate >= 1e-12 && *rate <= 1e15)) {
    refuse_parameter(fmt::format("sample_rate is {}; allowed: 1e-12 to 1e15 Hz", *rate));
  }
  if (parameters.mels) detail::require_within("mels", *parameters.mels, 1, std::size_t{1} << 16U);
}

const Spectrogram& checked(const Spectrogram& parameters, const Incoming& incoming) {
  check(parameters);
  if (parameters.mels) static_cast<void>(incoming.required_rate("mels"));
  return parameters;
}

class SpectrogramTransform final : public Transform {
 public:
  SpectrogramTransform(const Spectrogram& parameters, const Incoming& incoming)
      : parameters_(checked(parameters, incoming)), tables_(parameters) {}

  [[nodiscard]] Shape shape(std::size_t length) const override { return parameters_.shape(length); }

  [[nodiscard]] bool runs_on(Backend backend) const override {
    return backend == Backend::cuda || PLANEFLOW_HAS_FFTW;
  }

#if PLANEFLOW_HAS_FFTW
  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> /*scratch*/) const override {
    detail::frames_on_host(tables_, chunk, work);
  }
#endif

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    detail::frames_on_cuda(tables_, chunk, batch, scratch);
  }

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    if (request.backend == Backend::host) return 0;
    return detail::frames_cuda_scratch(tables_.framing, request);
  }
#endif

  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const override {
    return tables_.framing.samples(tile.columns, length);
  }

  /// One FFT gives all rows of a column, and 16 columns fill a cache line.
  [[nodiscard]] Shape grain(std::size_t length) const override { return {shape(length).rows, 16}; }

  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
    const auto size = static_cast<double>(parameters_.n_fft);
    return static_cast<double>(tile.columns.count) * size * (4 + std::log2(size));
  }

  [[nodiscard]] float largest_sample() const override {
    const double largest_bin =
        std::pow(1e38 / tables_.largest_gain, 1.0 / static_cast<double>(parameters_.power));
    return static_cast<float>(largest_bin / static_cast<double>(parameters_.n_fft));
  }

  [[nodiscard]] Meaning meaning() const override {
    return {parameters_.power == 1 ? Meaning::Quantity::magnitude : Meaning::Quantity::power};
  }

  [[nodiscard]] Axes axes(std::size_t /*length*/) const override {
    const std::optional<double> rate = parameters_.sample_rate;
    return {{.name = "frequency",
             .unit = rate ? "Hz" : "cycles per sample",
             .step = rate.value_or(1) / static_cast<double>(parameters_.n_fft),
             .positions = tables_.centres},
            Axis::time(rate, 0, static_cast<double>(parameters_.hop))};
  }

  [[nodiscard]] bool rows_rise() const override { return true; }

 private:
  Spectrogram parameters_;
  detail::FrameTables tables_;
};

}  // namespace

Shape Spectrogram::shape(std::size_t length) const {
  check(*this);
  detail::require_samples(length);
  const detail::Framing framing{n_fft, hop};
  return {mels.value_or(framing.bins()), framing.frames(length)};
}

Declaration Spectrogram::declaration() {
  return declare<Spectrogram, SpectrogramTransform>(
      "spectrogram", "The short-time spectrum, as librosa's stft and melspectrogram",
      {{"n_fft", &Spectrogram::n_fft, "Samples in a frame", {2, 0x1p24}},
       {"hop", &Spectrogram::hop, "Samples from one frame to the next", {1, 0x1p40}},
       {"power",
        &Spectrogram::power,
        "The magnitude, or its square",
        {.least = 1, .most = 2, .placeholder = "1|2"}},
       {"mels", &Spectrogram::mels, "Give N mel bands", {1, 0x1p16}}});
}

Chain Spectrogram::with_steps(const Chain& chain) const {
  check(*this);
  return db ? chain | Decibels{} : chain;
}

}  // namespace planeflow
