// Plans, and what a GPU would get of them. None of this needs one.

#include <complex>

#include <planeflow/plan.hpp>

#include "kernels/planes.hpp"
#include "plan/batching.hpp"
#include "plan/job_plan.hpp"

namespace planeflow::test {
namespace {

using detail::FusionChoice;
using detail::JobPlan;

void fit_to_gpu(JobPlan& job, std::optional<std::size_t> chunk_size = std::nullopt) {
  JobOptions options;
  job.fit({.backend = Backend::cuda, .lanes = 2, .chunk_size = chunk_size, .room = 1024 * MiB},
          false, options);
}

/// The samples that cross the link.
std::size_t stored_samples(const JobPlan& job) {
  std::size_t total = 0;
  for (const detail::JobItem& item : job.items())
    total += item.span.channels.count * item.span.stored.count;
  return total;
}

TEST(Plans, KnowEachPlanesOriginAndShape) {
  const Chain chain = Resample{50} | Window{10} | Recurrence{};
  const Plan plan(chain, Lengths({45, 45, 40}),
                  {.sample_rates = {100, 100, 200}, .channels = {2, 1}, .stack_channels = true});
  std::vector<std::pair<std::size_t, std::size_t>> origins;
  for (std::size_t plane = 0; plane < plan.count(); ++plane)
    origins.emplace_back(plan.origin(plane).signal, plan.origin(plane).start);
  EXPECT_EQ(origins, (decltype(origins){{0, 0}, {1, 0}, {0, 10}, {1, 10}, {2, 0}}));
  EXPECT_EQ(plan.shape(4), (Shape{10, 10}));
  EXPECT_EQ(plan.only({3, 0}).only({0}).origin(0).signal, 1U);
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"plane 5"}, [&] { static_cast<void>(plan.only({5})); }));
}

TEST(GpuPlans, SendSamplesThatWindowsShareOnce) {
  const Chain rest = Window{10'000, 1000} | Spectrogram{.n_fft = 256, .hop = 512};
  for (const Chain& chain : {rest, (Highpass{300} | rest).with_sample_rate(30'000)}) {
    JobPlan job(Plan(chain, Lengths(2, 20'000'000)), dtype_of<std::int16_t>, dtype_of<float>);
    fit_to_gpu(job);
    EXPECT_EQ(job.stored_type(), dtype_of<std::int16_t>);
    EXPECT_GE(stored_samples(job), 40'000'000U);
    EXPECT_LE(stored_samples(job), 44'000'000U);
  }
}

TEST(GpuPlans, ReadInterleavedChannelsOnceUnlessThatMakesShortWrites) {
  const auto fitted = [](const Chain& chain, bool to_sink) {
    auto job = std::make_unique<JobPlan>(Plan(chain, Lengths(384, 3'000'000)), dtype_of<float>,
                                         dtype_of<float>);
    JobOptions options;
    job->fit({.backend = Backend::cuda,
              .lanes = 2,
              .room = 1024 * MiB,
              .writes_to_sink = to_sink,
              .are_interleaved = [](std::size_t, std::size_t) { return true; }},
             false, options);
    return job;
  };
  const Spectrogram frames{.n_fft = 1024, .hop = 512};
  const auto windows = fitted(Window{30'000} | frames | Resize{513, 1}, true);
  EXPECT_EQ(stored_samples(*windows), 384 * 3'000'000U);
  EXPECT_EQ(windows->items()[0].span.channels.count, 384U);
  EXPECT_FALSE(fitted(frames, false)->splits_interleaved());
  EXPECT_TRUE(fitted(frames, true)->splits_interleaved());

  std::vector<detail::ReadyTile> tiles;
  for (const auto& [task, planes, read] : windows->tiles_of(windows->items()[1])) {
    for (std::size_t row = planes.rows.first; row < planes.rows.end(); ++row)
      tiles.push_back({task, planes.of(row), {}, &windows->chain()});
  }
  const detail::TileBatch batch = next_tile_batch(tiles, windows->scratch());
  EXPECT_GE(batch.count, 300U);
  for (std::size_t i = 0; i < batch.count; ++i) ASSERT_EQ(batch.planes[i], tiles[i].plane);
}

TEST(GpuPlans, PrepareManyShortSignalsInOneBatch) {
  const Chain chain = (Lowpass{100} | Gaf{.size = 8}).with_sample_rate(1000);
  JobPlan job(Plan(chain, Lengths(500, 300)), dtype_of<float>, dtype_of<float>);
  fit_to_gpu(job);
  const std::span items(job.items());
  EXPECT_EQ(detail::next_span_batch(items, job.scratch().spans), items.size());
  EXPECT_EQ(detail::next_span_batch(items, items[0].footprint), 1U);
}

TEST(GpuPlans, BatchUnequalLengthsOnlyWhileThatWastesLittle) {
  const std::vector<std::size_t> lengths{100, 100, 100, 120, 90'000, 100};
  JobPlan job(Plan(Scalogram{{2, 4}}, Lengths(lengths)), dtype_of<float>, dtype_of<float>);
  job.keep_whole(Backend::cuda, 256 * MiB);
  const std::vector<float> samples(100'000);
  std::vector<detail::ReadyTile> tiles;
  for (std::size_t first = 0; const std::size_t length : lengths) {
    auto& tile = tiles.emplace_back(&job.whole_task(length), tiles.size());
    tile.samples.data =
        reinterpret_cast<const std::byte*>(&samples[std::exchange(first, first + length)]);
    tile.chain = &job.chain();
  }
  const auto alike = detail::next_tile_batch(std::span(tiles).first(3), job.scratch());
  EXPECT_EQ(std::tuple(alike.count, alike.is_alike, alike.stride), std::tuple(3U, true, 100U));
  const auto mixed = detail::next_tile_batch(tiles, job.scratch());
  EXPECT_EQ(std::tuple(mixed.count, mixed.is_alike, mixed.longest), std::tuple(4U, false, 120U));
  tiles[0].stride = 128;
  for (const std::size_t copies : {3U, 1000U}) {
    tiles[0].copies = copies;
    const auto even = detail::next_tile_batch(std::span(tiles).first(1), job.scratch());
    EXPECT_EQ(std::tuple(even.count, even.is_alike, even.stride),
              std::tuple(std::min(copies, job.scratch().tiles), true, 128U));
  }
}

#if PLANEFLOW_HAS_CUDA
TEST(GpuPlans, FuseTheStepsAfterATransformThatCanDoThem) {
  const auto choice = [](const Chain& chain) {
    const detail::TypedChain typed(chain, dtype_of<float>, dtype_of<float>);
    detail::TileTask task = typed.whole(4096);
    typed.sum_rows(task);
    const FusionChoice chosen = detail::choose_fusion(typed, task, 4096, {}, false);
    return std::pair(chosen.kind, chosen.next_level);
  };
  using enum FusionChoice::Kind;
  const Chain wavelets = Scalogram{{2, 4, 8}};
  EXPECT_EQ(choice(wavelets), std::pair(separate, std::size_t{0}));
  EXPECT_EQ(choice(wavelets | Range{0, 1}), std::pair(mapped, std::size_t{1}));
  EXPECT_EQ(choice(wavelets | Decibels{}), std::pair(mapped_afterwards, std::size_t{1}));
  EXPECT_EQ(choice(wavelets | Decibels{} | Resize{3, 64}), std::pair(summed, std::size_t{2}));
  EXPECT_EQ(choice(Gaf{} | Range{0, 1}).first, separate);
}
#endif

PLANEFLOW_TEST_ON(SignalSteps, Machine::host, Machine::gpu);

TEST_P(SignalSteps, GiveTheSameHoweverTheJobIsCut) {
  const std::vector<std::vector<float>> signals{signal_of(30'000), signal_of(30'000, 1),
                                                signal_of(30'000, 2)};
  const Chain windows = Window{.length = 3000, .step = 700, .pad_last = true};
  for (const Chain& steps :
       {Notch{{50}} | Highpass{5} | Reference{Reference::Kind::median} | Resample{441},
        Fir{{1, 2, -4}} | Reference{} | windows | Standardize{}, Highpass{0.5} | FixLength{31'000},
        windows | Resample{1500} | Spectrogram{.n_fft = 64, .hop = 40}}) {
    const Chain chain = steps.with_sample_rate(1000);
    std::vector<float> expected(3 * chain.count(30'000) * chain.shape(30'000).size());
    generate(*Rig(Machine::host), chain, input(signals), expected);
    for (const std::size_t chunk_size : {20 * KiB, 333 * KiB, 64 * MiB}) {
      std::vector<float> planes(expected.size(), NAN);
      generate(*Rig(GetParam(), {.chunk_size = chunk_size}), chain, input(signals), planes);
      EXPECT_LE(error_of(planes, expected), 1e-5F) << chain.recipe() << chunk_size;
    }
  }
}

TEST_P(SignalSteps, GiveComplexSignalsAsComplexElements) {
  const std::vector<std::complex<float>> signal{{1, 0}, {0, 2}, {3, 0}, {0, 4}};
  std::vector<std::complex<float>> later(4);
  generate(*Rig(GetParam()), Fir{{0, 0, 1}}, input(signal), later);
  const std::vector<std::complex<float>> expected{{2, -2}, {1, 0}, {0, 2}, {3, 0}};
  for (std::size_t i = 0; i < 4; ++i) EXPECT_LT(std::abs(later[i] - expected[i]), 1e-5F) << i;
}

}  // namespace
}  // namespace planeflow::test
