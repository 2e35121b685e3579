// An `accumulate` of a large result.

#include <array>
#include <atomic>
#include <complex>
#include <numeric>
#include <random>

#include "support/mix.hpp"
#include "support/serial.cuh"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_EVERYWHERE(Totals);

/// With it, any result counts as large.
const detail::Geometry all_large{.smallest_total = 1};

std::vector<Word> samples_of(std::size_t count) {
  std::vector<Word> samples(count);
  for (std::size_t i = 0; i < count; ++i) samples[i] = pattern(3, i);
  return samples;
}

/// Each sample adds its low bits to one number of the result.
template <class Number>
struct Scatter {
  template <class T>
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*first*/, Items<const Word> in,
                                        Span<T> part) const {
    auto* numbers = reinterpret_cast<Number*>(part.data());
    for (std::size_t i = 0; i < in.count(); ++i) {
      Number& bin = numbers[in.data()[i] / 64 % (part.size() * sizeof(T) / sizeof(Number))];
      bin = static_cast<Number>(bin + static_cast<Number>(in.data()[i] % 64));
    }
  }
};

template <class T, class Number = T>
std::vector<T> scattered(const std::vector<Word>& samples, std::size_t size, T start = {}) {
  std::vector<T> result(size, start);
  const detail::RawItems raw{const_cast<Word*>(samples.data()), samples.size(), samples.size(), 1};
  Scatter<Number>()(0, Items<const Word>(raw), Span(result.data(), size));
  return result;
}

auto streamed(const std::vector<Word>& samples) {
  return produce_until<Word>(1, [&samples](std::size_t first, Items<Word> items) {
    const std::size_t count = std::min({items.count(), samples.size() - first, std::size_t{300}});
    std::copy_n(samples.data() + first, count, items.data());
    return count;
  });
}

template <class T, class Number = T>
void expect_sum_of(Rig& rig) {
  const std::vector<Word> samples = samples_of(3000);
  std::vector<T> result(1003, T(9));
  rig->run(Serial<Scatter<Number>>{rig.machine()}, input(samples), accumulate(result));
  EXPECT_TRUE(result == (scattered<T, Number>(samples, result.size()))) << dtype_of<T>.name();
}

TEST_P(Totals, AddUpEveryTypeOfNumber) {
  Rig rig(GetParam(), {.chunk_size = KiB}, {{}}, all_large);
  expect_sum_of<std::int8_t>(rig);
  expect_sum_of<std::uint16_t>(rig);
  expect_sum_of<std::int64_t>(rig);
  expect_sum_of<float>(rig);
  expect_sum_of<std::complex<double>, double>(rig);
}

TEST_P(Totals, AreTheSameUnderAnyConfigFromMemoryOrFromAStream) {
  std::mt19937 random(26);
  for (std::uint32_t round = 0; round < 40; ++round) {
    const Config config{.streams = 1 + random() % 3,
                        .chunk_size = 500 + random() % 2000,
                        .pinned_budget = (round % 4 == 0 ? 64 * KiB : MiB) + random() % MiB / 16,
                        .host_threads = 1 + random() % 3};
    const Behaviour behaviour{.seed = round,
                              .callbacks = static_cast<Behaviour::Callbacks>(round % 2)};
    Rig rig(GetParam(), config, std::vector(1 + random() % 3, behaviour), all_large);
    const std::vector<Word> samples = samples_of(round < 3 ? round : random() % 1500);
    std::vector<Word> result(1 + random() % (round % 4 == 0 ? 150'000 : 3000), 9);
    const auto run = [&](const auto& in) {
      rig->run(Serial<Scatter<Word>>{GetParam()}, in, accumulate(result));
    };
    round % 3 == 1 ? run(streamed(samples)) : run(input(samples));
    EXPECT_TRUE(result == scattered<Word>(samples, result.size())) << round;
  }
}

TEST(TotalsOnDevices, CrossTheLinkOnceFromEachDeviceAndFollowNoTiming) {
  // The sum of these depends on their order.
  std::vector<float> samples(40);
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] = 1e7F / float(1 + pattern(1, i) % 999);
  const auto spread = plain_stage<Items<const float>, Span<float>>(
      [](const auto& /*chunk*/, Items<const float> in, Span<float> part) {
        std::ranges::fill(part, in[0][0]);
      });
  std::array<float, 2> totals{};
  for (std::size_t i = 0; i < samples.size(); ++i) totals.at(i % 2) += samples[i];
  for (const double first_is_late : {0.0, 2e-3}) {
    Rig rig(Machine::simulated, {.chunk_size = 1},
            {{.kernel_seconds = first_is_late}, {.kernel_seconds = 2e-3 - first_is_late}});
    std::vector<float> result(64 * KiB);
    rig->run(spread, input(samples), accumulate(result));
    EXPECT_TRUE(result == std::vector(result.size(), totals[0] + totals[1]));
    EXPECT_EQ(rig.device(0).tally().downloaded_bytes, result.size() * sizeof(float));
    EXPECT_EQ(rig.device(1).tally().downloaded_bytes, result.size() * sizeof(float));
  }
}

struct Stamp {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*first*/, Items<const Word> in,
                                        Span<Word> part) const {
    for (std::size_t i = 0; i < part.size(); i += 1001) part[i] += in[0][0] + Word(i);
  }
};

/// Folds the stamps of 20 chunks, from the start 5, in a way that shows their order.
template <class Combine>
Report expect_folded(Rig& rig, std::size_t size, const Combine& combine) {
  const std::vector<Word> samples = samples_of(20);
  std::vector<Word> result(size, 9);
  const Report report =
      rig->run(Serial<Stamp>{rig.machine()}, input(samples), accumulate(result, 5, combine));
  for (std::size_t i = 0; i < size; i += i % 1001 == 0 ? 1000 : 1) {
    Word expected = 5;
    for (const Word sample : samples) {
      expected = 31 * expected + 5 + (i % 1001 == 0 ? sample + Word(i) : 0);
    }
    EXPECT_EQ(result[i], expected) << i;
  }
  return report;
}

TEST_P(Totals, OfAFunctionForTheHostKeepTheChunksOrder) {
  Rig rig(GetParam(), {.chunk_size = 1, .pinned_budget = 3 * MiB, .host_threads = 4},
          {{.kernel_seconds = 1e-3}, {}});
  expect_folded(rig, 150'001, [](Word so_far, Word next) { return 31 * so_far + next; });
  // One with state is called by one thread at a time.
  std::atomic<int> callers = 0;
  expect_folded(rig, 70'000, [&callers](Word so_far, Word next) {
    if (++callers > 1) throw std::logic_error("two calls at once");
    --callers;
    return 31 * so_far + next;
  });
}

#ifdef __CUDACC__
Report fold_anywhere(Rig& rig) {
  return expect_folded(
      rig, 100'001, [] __host__ __device__(Word so_far, Word next) { return 31 * so_far + next; });
}

template <class Combine>
bool would_run_on_gpu(Combine combine) {
  return bool(detail::combination_of(Word{0}, combine).on_gpu);
}

std::vector<bool> which_would_run_on_gpu(const Word* on_host) {
  return {
      would_run_on_gpu([] __host__ __device__(Word a, const Word& b) { return a + b; }),
      would_run_on_gpu([on_host] __host__ __device__(Word a, Word b) { return a + b + *on_host; }),
      would_run_on_gpu([](Word a, Word b) { return a + b; })};
}

TEST(TotalsOnDevices, NeverRunALambdaThatMayReadTheHostsMemory) {
  EXPECT_EQ(which_would_run_on_gpu(nullptr), (std::vector{true, false, false}));
}

class TotalsOnGpu : public GpuTest {};

TEST_F(TotalsOnGpu, OfALambdaForBothProcessorsStayThereUnlessThereAreSeveral) {
  for (const std::size_t gpus : {1, 2}) {
    Rig rig(Machine::gpu, {.chunk_size = 1, .profile = true}, std::vector<Behaviour>(gpus));
    const Report report = fold_anywhere(rig);
    EXPECT_EQ(report.download.value().bytes, sizeof(Word) * 100'001 * (gpus == 1 ? 1 : 20));
  }
}
#endif

TEST(TotalsOnDevices, OfTheCallersOwnKernelKeepTheChunksOrder) {
  const auto fold = [](Word so_far, Word next) { return 31 * so_far + next; };
  const std::vector<Word> samples = samples_of(50);
  Word result = 0;
  detail::BindingSpec spec = detail::BindingAccess::spec(accumulate(result, 5, fold));
  detail::place::Accumulated place = *spec.at<detail::place::Accumulated>();
  place.combination.on_gpu = [fold](const CudaChunk& chunk, void* total, const void* part,
                                    std::size_t /*count*/) {
    SimulatedDevice::launch(chunk, [=] {
      Word& own = *static_cast<Word*>(total);
      own = part == nullptr ? 5 : fold(own, *static_cast<const Word*>(part));
    });
  };
  spec.place = place;
  Rig rig(Machine::simulated, {.streams = 3, .chunk_size = 1}, {{}}, all_large);
  rig->run(Serial<Stamp>{Machine::simulated}, input(samples), detail::BindingOf<Span<Word>>(spec));
  const auto next = [&](Word so_far, Word sample) { return fold(so_far, 5 + sample); };
  EXPECT_EQ(result, std::accumulate(samples.begin(), samples.end(), Word{5}, next));
  EXPECT_EQ(rig.device().tally().downloaded_bytes, sizeof result);
}

TEST_P(Totals, ReachHostOrDeviceMemoryOnlyIfTheJobSucceeds) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB, .host_threads = 3});
  const std::vector<Word> samples = samples_of(3000);
  const std::vector<Word> before(MiB + 77, 9);
  std::vector<Word> on_host = before;
  const OnDevice<Word> on_device(rig, before);
  for (const bool fails : {true, false}) {
    for (const std::span<Word> result : {std::span(on_host), on_device.span()}) {
      const Serial<Scatter<Word>> stage{GetParam()};
      detail::JobSpec job = detail::make_job({}, false, &stage, input(samples), accumulate(result));
      if (fails) job.last_check = [] { throw std::range_error("at the very end"); };
      try {
        detail::PipelineAccess::run(*rig, std::move(job));
      } catch (const std::range_error&) {
        EXPECT_TRUE(fails);
      }
    }
    const std::vector<Word> expected = fails ? before : scattered<Word>(samples, before.size());
    EXPECT_TRUE(on_host == expected && on_device.values() == expected) << fails;
  }
}

TEST(TotalsOnDevices, GoToTheHostWhereOnlyAPartialResultFits) {
  Rig rig(Machine::simulated, {.chunk_size = 4 * KiB, .device_budget = 1536 * KiB});
  const std::vector<Word> samples = samples_of(3000);
  std::vector<Word> result(256 * KiB);
  const Report report =
      rig->run(Serial<Scatter<Word>>{Machine::simulated}, input(samples), accumulate(result));
  EXPECT_TRUE(result == scattered<Word>(samples, result.size()));
  EXPECT_EQ(report.modes.size(), 2U);
}

TEST(Faults, AJobWithTotalsGivesTheSumOrLeavesItsResultAlone) {
  const std::vector<Word> samples = samples_of(700);
  for (const bool for_good : {false, true}) {
    bool failed = true;
    for (std::size_t call = 0; failed; ++call) {
      Rig rig(Machine::simulated, {.chunk_size = KiB, .pinned_budget = 16 * KiB}, {{}, {}},
              all_large);
      std::vector<Word> result(1500, 9);
      const auto run = [&](const auto& in) {
        rig->run(Serial<Scatter<Word>>{Machine::simulated}, in, accumulate(result));
      };
      rig.device().fail_after(call / 2, for_good);
      try {
        call % 2 == 0 ? run(input(samples)) : run(streamed(samples));
        EXPECT_TRUE(result == scattered<Word>(samples, result.size())) << call;
      } catch (const Error&) {
        EXPECT_TRUE(result == std::vector<Word>(result.size(), 9)) << call;
      }
      failed = rig.device().disarm();
    }
  }
}

}  // namespace
}  // namespace planeflow::test
