// How averaged spectra are cut and read. tests/python/test_spectra.py compares them with SciPy's.

#include <planeflow/welch.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Spectra, Machine::host, Machine::gpu);

TEST_P(Spectra, TilesOfSpansReadEachSampleOnce) {
  const std::vector<float> signal = signal_of(400'000);
  const Chain chain = Welch{.segment = 1000, .average = 10'000, .sample_rate = 1000} |
                      Bands{Bands::Kind::millidecade} | Decibels{} | Gain{177.9};
  WatchedSignal<float> recording(signal);
  std::vector<float> plane(chain.shape(signal.size()).size(), NAN);
  generate(*Rig(GetParam(), {.chunk_size = 128 * KiB}), chain, input(recording), plane);
  EXPECT_EQ(recording.total_read, signal.size());
  EXPECT_LE(recording.longest_read * sizeof(float), 128 * KiB);
  EXPECT_LT(error_of(plane, plane_of(*Rig(Machine::host), chain, signal)), 1e-4);
}

TEST_P(Spectra, AColumnOfALongRecordingIsReadInShortParts) {
  const std::vector<float> signal = signal_of(1'000'000);
  const Spectrogram frames{.n_fft = 256, .hop = 128};
  for (const Chain& chain : {Chain(Welch{}), frames | Average{600'000}}) {
    WatchedSignal<float> recording(signal);
    std::vector<float> plane(chain.shape(signal.size()).size(), NAN);
    generate(*Rig(GetParam(), {.chunk_size = 64 * KiB}), chain, input(recording), plane);
    EXPECT_LE(recording.longest_read * sizeof(float), 64 * KiB);
    EXPECT_LT(double(recording.total_read), 1.02 * double(signal.size()));
    EXPECT_LT(error_of(plane, plane_of(*Rig(Machine::host, {.chunk_size = GiB}), chain, signal)),
              1e-5);
  }
}

TEST_P(Spectra, TheAveragedSpectrogramNeedNotFitInMemory) {
  // Its plane has 103 MB.
  const Chain chain = Spectrogram{.n_fft = 256, .hop = 1} | Average{50'000};
  const std::vector<float> signal = signal_of(200'000);
  EXPECT_LT(error_of(plane_of(*Rig(GetParam(), {.device_budget = 8 * MiB}), chain, signal),
                     plane_of(*Rig(Machine::host), chain, signal)),
            1e-5);
}

TEST_P(Spectra, AStageOfYourOwnGetsThemWithinTheDeclaredScratch) {
  const Chain chain = Welch{.segment = 40'000, .average = 100'000};
  const std::vector<float> signal = signal_of(250'000);
  const std::vector<float> expected = plane_of(*Rig(Machine::host), chain, signal);
  std::vector<float> plane(expected.size());
  const std::size_t scratch = enqueue_scratch_bytes(chain, 1, signal.size());
  using In = Items<const float>;
  using Out = Items<float>;
  Rig(GetParam())
      ->run(
          {.scratch_bytes_per_chunk = scratch},
          overload([&](const CudaChunk& chunk, In in, Out out) { enqueue(chunk, chain, in, out); },
                   [&](const HostChunk& chunk, In in, Out out) { enqueue(chunk, chain, in, out); }),
          input(signal, signal.size()), output(plane, plane.size()));
  EXPECT_LT(error_of(plane, expected), 1e-5);
}

}  // namespace
}  // namespace planeflow::test
