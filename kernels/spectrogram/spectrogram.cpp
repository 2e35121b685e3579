#include <fmt/format.h>

#include "common/commands.hpp"
#include "spectrogram/frames.hpp"

namespace planeflow {
namespace {

constexpr float decibel_depth = 80;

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

}  // namespace

Shape Spectrogram::shape(std::size_t length) const {
  check(*this);
  detail::require_samples(length);
  const detail::Framing framing{n_fft, hop};
  return {mels.value_or(framing.bins()), framing.frames(length)};
}

template <>
std::shared_ptr<const detail::Transform> detail::compile(const Spectrogram& parameters) {
  check(parameters);
  if (parameters.mels && !parameters.sample_rate) refuse_parameter("mels needs a sample_rate");
  const auto tables = std::make_shared<const FrameTables>(parameters);
  Transform transform{"spectrogram", [parameters](std::size_t n) { return parameters.shape(n); }};
  transform.splits_cheaply = false;
  const double largest_bin =
      std::pow(1e38 / tables->largest_gain, 1.0 / static_cast<double>(parameters.power));
  transform.largest_sample =
      static_cast<float>(largest_bin / static_cast<double>(parameters.n_fft));
  if (parameters.db) transform.depth = decibel_depth;
#if PLANEFLOW_HAS_FFTW
  add_host_path(transform, tables);
#endif
#if PLANEFLOW_HAS_CUDA
  add_cuda_path(transform, tables);
#endif
  return std::make_shared<const Transform>(std::move(transform));
}

namespace detail {

Command spectrogram_command() {
  return {"spectrogram",
          "The short-time spectrum, as librosa's stft, melspectrogram and power_to_db",
          {{"--n-fft", "N", "Samples in a frame [2048]"},
           {"--hop", "N", "Samples from one frame to the next [512]"},
           {"--power", "1|2", "The magnitude, or its square [2]"},
           {"--mels", "N", "Give N mel bands"},
           {"--sample-rate", "HZ", "The rate of inputs that carry none; nothing is resampled"},
           {"--db", "", "Give decibels, down to 80 below the plane's maximum"}},
          [](const Arguments& arguments) {
            Spectrogram spectrogram;
            spectrogram.n_fft = arguments.count("--n-fft").value_or(spectrogram.n_fft);
            spectrogram.hop = arguments.count("--hop").value_or(spectrogram.hop);
            spectrogram.power = arguments.count("--power").value_or(spectrogram.power);
            spectrogram.mels = arguments.count("--mels");
            spectrogram.sample_rate = arguments.number("--sample-rate");
            spectrogram.db = arguments.values.contains("--db");
            check(spectrogram);
            if (spectrogram.mels) spectrogram.sample_rate = arguments.sample_rate();
            return compile(spectrogram);
          },
          true};
}

}  // namespace detail
}  // namespace planeflow
