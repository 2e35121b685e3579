// A signal is resampled in blocks on a fixed grid, each from its own samples and a margin. So any
// part can be read alone, and is the same whichever parts are read with it.

#include <fmt/format.h>

#if PLANEFLOW_HAS_SOXR
#include <soxr.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/steps.hpp>

#include "common/refuse.hpp"

namespace planeflow {
namespace {

using detail::refuse_parameter;

constexpr double largest_factor = 4096;
/// In samples of the lower rate. libsoxr's "HQ" filter reaches less than half as far.
constexpr std::size_t filter_reach = 256;
/// In samples of the higher rate. Each block repeats its margins and the design of the filter.
constexpr std::size_t usual_block = 131072;

/// `in` samples take the time of `out` resampled ones.
struct Period {
  std::size_t in = 1;
  std::size_t out = 1;

  /// The shortest, by continued fractions. For whole rates it is exact.
  static Period of(double from, double to) {
    Period before{0, 1};
    Period period{1, 0};
    double a = from;
    double b = to;
    while (b > 0) {
      const auto times = static_cast<std::size_t>(std::llround((a - std::fmod(a, b)) / b));
      before =
          std::exchange(period, {times * period.in + before.in, times * period.out + before.out});
      const double span = static_cast<double>(period.out) * from;
      if (std::abs(static_cast<double>(period.in) * to - span) <= 1e-14 * span) break;
      a = std::exchange(b, std::fmod(a, b));
    }
    return period;
  }

  /// `(length * out + extra) / in`, rounded down.
  [[nodiscard]] std::size_t scaled(std::size_t length, std::size_t extra) const {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::size_t>((Wide{length} * out + extra) / in);
  }
};

struct Rates {
  double from = 1;
  double to = 1;
  Period period{};
  /// In periods.
  std::size_t block = 1;
  std::size_t margin = 1;
};

Rates rates_for(double from, double to) {
  if (from > largest_factor * to || to > largest_factor * from) {
    refuse_parameter(
        fmt::format("resample from {} to {} Hz: the rates may differ by a factor of up to {}", from,
                    to, largest_factor));
  }
  if (!PLANEFLOW_HAS_SOXR && from != to) {
    refuse_parameter(
        "resample needs libsoxr, and this planeflow was built without it; install "
        "libsoxr-dev and build again");
  }
  const Period period = Period::of(from, to);
  const std::size_t margin = detail::divide_up(filter_reach, std::min(period.in, period.out));
  const std::size_t block = detail::divide_up(usual_block, std::max(period.in, period.out));
  return {from, to, period, std::max(block, 8 * margin), margin};
}

/// Fills as much of `out` as libsoxr makes of `in`.
void run_soxr([[maybe_unused]] const Rates& rates, [[maybe_unused]] const std::vector<float>& in,
              [[maybe_unused]] std::vector<float>& out) {
#if PLANEFLOW_HAS_SOXR
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  std::size_t made = 0;
  const soxr_error_t error =
      soxr_oneshot(rates.from, rates.to, 1, in.data(), in.size(), nullptr, out.data(), out.size(),
                   &made, nullptr, &quality, &one_thread);
  if (error != nullptr) refuse_parameter(fmt::format("resample: {}", error));
#endif
}

class ResampledSignal {
 public:
  ResampledSignal(Signal in, const Rates& rates) : in_(std::move(in)), rates_(rates) {}

  void read(std::size_t first, std::span<std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    const std::size_t size = rates_.block * rates_.period.out;
    while (!bytes.empty()) {
      const std::span<const float> rest = std::span(block(first / size)).subspan(first % size);
      const std::size_t count = std::min(rest.size(), bytes.size() / sizeof(float));
      std::memcpy(bytes.data(), rest.data(), count * sizeof(float));
      bytes = bytes.subspan(count * sizeof(float));
      first += count;
    }
  }

 private:
  /// Overlapping windows come back to the last few.
  const std::vector<float>& block(std::size_t number) {
    constexpr std::size_t most_kept = 16;
    if (const auto kept = blocks_.find(number); kept != blocks_.end()) return kept->second;
    if (blocks_.size() == most_kept) blocks_.erase(blocks_.begin());
    return blocks_.emplace(number, make_block(number)).first->second;
  }

  [[nodiscard]] std::vector<float> make_block(std::size_t number) const {
    const Period period = rates_.period;
    const std::size_t lead = std::min(rates_.margin, number * rates_.block);
    const std::size_t first = (number * rates_.block - lead) * period.in;
    std::vector<double> exact(
        std::min((lead + rates_.block + rates_.margin) * period.in, in_.length - first));
    in_.read(first, exact);
    // libsoxr rounds the length to nearest. As in librosa, a last sample that it leaves out is 0.
    std::vector<float> out(period.scaled(exact.size(), period.in - 1));
    run_soxr(rates_, {exact.begin(), exact.end()}, out);
    out.resize(std::min(out.size(), (lead + rates_.block) * period.out));
    out.erase(out.begin(), out.begin() + static_cast<std::ptrdiff_t>(lead * period.out));
    return out;
  }

  Signal in_;
  Rates rates_;
  std::mutex mutex_;
  std::map<std::size_t, std::vector<float>> blocks_;
};

class ResampleStep final : public SignalStep {
 public:
  ResampleStep(const Resample& parameters, const Incoming& incoming)
      : rates_(rates_for(incoming.required_rate("resample"), parameters.hz)) {}

  [[nodiscard]] Signal apply(const Signal& in, std::size_t index) const override {
    if (rates_.from == rates_.to) return in;
    if (in.dtype.kind == DType::Kind::complex) {
      return Signal::from_parts(apply(in.part(0), index), apply(in.part(1), index));
    }
    return {dtype_of<float>, rates_.period.scaled(in.length, rates_.period.in - 1),
            [signal = std::make_shared<ResampledSignal>(in, rates_)](
                std::size_t first, std::span<std::byte> bytes) { signal->read(first, bytes); }};
  }

  [[nodiscard]] std::optional<double> new_sample_rate() const override { return rates_.to; }

 private:
  Rates rates_;
};

}  // namespace

Declaration Resample::declaration() {
  return declare<Resample, ResampleStep>(
      "resample", "Resample each signal to this rate, as librosa's soxr_hq",
      {{"hz",
        &Resample::hz,
        "The new sample rate",
        {.least = 1e-12, .most = 1e15, .required = true, .placeholder = "HZ"}}});
}

}  // namespace planeflow
