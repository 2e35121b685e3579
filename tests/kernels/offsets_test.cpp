// Samples of float64 on an offset that float32 cannot hold beside them, in either memory.

#include <planeflow/preparation.hpp>
#include <planeflow/welch.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Offsets, Machine::host, Machine::gpu);

std::vector<double> on_offset(double offset, double gain = 0.01) {
  std::vector<double> signal(6000);
  for (std::size_t i = 0; i < signal.size(); ++i)
    signal[i] = offset + gain * (double(pattern(1, i) >> 22U) - 512) / 512;
  return signal;
}

std::vector<float> from_device(Rig& rig, const Chain& chain, const std::vector<double>& signal) {
  const OnDevice<double> samples(rig, signal);
  std::vector<float> planes(chain.count(signal.size()) * chain.shape(signal.size()).size());
  generate(*rig, chain, input(samples.span()), planes);
  return planes;
}

TEST_P(Offsets, OneThatNoResultShowsGoesBeforeTheFilters) {
  const Welch welch{.segment = 64};
  for (const Config& config : {Config{}, Config{.chunk_size = 16 * KiB}}) {
    Rig rig(GetParam(), config);
    for (const Chain& links : {Lowpass{100} | welch, Notch{{50}} | Window{2000} | welch,
                               Fir{{0.5, 0.25}} | Window{50} | Recurrence{},
                               Lowpass{100} | Window{2000} | Highpass{20}}) {
      const Chain chain = links.with_sample_rate(1000);
      EXPECT_LE(
          error_of(from_device(rig, chain, on_offset(1e7)), plane_of(*rig, chain, on_offset(0))),
          1e-5)
          << chain.recipe();
    }
  }
}

TEST_P(Offsets, OneThatStaysIsRefusedOrInAGpusMemoryGivesNan) {
  Rig rig(GetParam());
  for (const Chain& links : {Chain(Lowpass{100}), Notch{{50}} | Spectrogram{.n_fft = 64},
                             Lowpass{100} | FixLength{7000} | Welch{.segment = 64}}) {
    const Chain chain = links.with_sample_rate(1000);
    EXPECT_TRUE(
        refuses(Kind::invalid_data, {"offset"}, [&] { plane_of(*rig, chain, on_offset(1e7)); }));
    if (GetParam() == Machine::gpu) {
      EXPECT_TRUE(std::isnan(from_device(rig, chain, on_offset(1e7))[0])) << chain.recipe();
    }
    // Float32 holds these: whole numbers, a constant, and a signal of some size.
    for (const auto& signal : {on_offset(1e7, 512), on_offset(0.1, 0), on_offset(100, 1)})
      EXPECT_LE(error_of(from_device(rig, chain, signal), plane_of(*rig, chain, signal)), 1e-5);
  }
  EXPECT_TRUE(refuses(Kind::invalid_data, {"offset"},
                      [&] { from_device(rig, Spectrogram{.n_fft = 64}, on_offset(1e7)); }));
}

TEST(PreparedSamples, KeepAnOffsetThatOnlyTheTransformIgnores) {
  const std::vector<double> signal = on_offset(5, 1);
  const Chain chain = (Fir{{1}} | Welch{.segment = 64}).with_sample_rate(1000);
  const Preparation preparation(chain, Lengths(1, signal.size()));
  std::vector<float> samples(signal.size());
  preparation.source(std::make_shared<WatchedSignal<double>>(signal))
      ->read(0, 0, std::as_writable_bytes(std::span(samples)));
  EXPECT_LE(error_of(samples, signal), 1e-5);
}

}  // namespace
}  // namespace planeflow::test
