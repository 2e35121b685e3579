// Planes that are made in tiles.

#include <atomic>
#include <chrono>
#include <cstring>
#include <random>
#include <thread>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Tiles, Machine::host, Machine::gpu);

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  std::size_t between(std::size_t least, std::size_t most) {
    return least + engine_() % (most - least + 1);
  }
  bool one_in(std::size_t sides) { return between(1, sides) == 1; }

 private:
  std::mt19937 engine_;
};

Chain random_transform(Dice& dice, std::size_t& longest) {
  longest = 3000;
  switch (dice.between(0, 4)) {
    case 0:
      return Scalogram{{double(dice.between(1, 4)), double(dice.between(1, 15)), 2.5}, "morl", 8};
    case 1:
      return Scalogram{geometric(1, double(dice.between(2, 300)), dice.between(1, 9)), "cgau2", 8};
    case 2:
      return Spectrogram{.n_fft = dice.between(2, 130),
                         .hop = dice.between(8, 150),
                         .power = dice.between(1, 2),
                         .mels = dice.one_in(2) ? std::optional(dice.between(1, 9)) : std::nullopt,
                         .sample_rate = 8000};
    case 3:
      return Gaf{dice.between(2, 20), Gaf::Method::difference};
    default:
      longest = 120;
      return Chain(
          {Link(Recurrence{dice.between(1, 3), dice.between(1, 5)}).without_unused_values()});
  }
}

/// Decibels keep to a range in which rounding stays small, and gray has no steps that magnify it.
Chain random_chain(Dice& dice, std::size_t& longest) {
  Chain chain = random_transform(dice, longest);
  if (dice.one_in(3)) chain = Standardize{} | chain;
  if (dice.one_in(4)) chain = Window{dice.between(20, longest), longest / 4, true} | chain;
  if (dice.one_in(2)) {
    chain = chain |
            Decibels{.reference = dice.one_in(2) ? std::optional(1.0) : Decibels::max, .range = 20};
  }
  if (dice.one_in(2)) chain = chain | Resize{dice.between(2, 40), dice.between(2, 300)};
  if (dice.one_in(4)) chain = chain | Range{-15, 1};
  if (dice.one_in(4)) chain = chain | Colormap{Colormap::Name::gray};
  if (dice.one_in(6)) chain = chain | Resize{dice.between(2, 40), dice.between(2, 40)};
  return chain;
}

template <class T, class Sample>
void expect_same_planes(Pipeline& alone, Pipeline& cut, const Chain& chain,
                        const std::vector<std::vector<Sample>>& signals) {
  std::vector<T> expected;
  for (const auto& signal : signals) {
    const std::vector<T> plane = plane_of<T>(alone, chain, signal);
    expected.insert(expected.end(), plane.begin(), plane.end());
  }
  std::vector<T> got(expected.size());
  generate(cut, chain, input(signals), got);
  const bool has_levels = std::is_same_v<T, std::uint8_t> || chain.shape(100).channels == 3;
  float peak = 0;
  for (const T value : expected) peak = std::max(peak, std::abs(float(value)));
  const float tolerance = std::is_same_v<T, Float16> ? 2e-3F : 1e-4F;
  EXPECT_LE(error_of(got, expected) * peak, has_levels ? 1.2F : tolerance * peak);
}

TEST_P(Tiles, AChainGivesTheSamePlanesHoweverItIsChunkedOrTiled) {
  Rig alone(Machine::host, {.chunk_size = GiB, .host_threads = 1});
  for (unsigned seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    Rig cut(GetParam(), {.streams = dice.between(1, 3),
                         .chunk_size = std::size_t{512} << seed,
                         .host_threads = dice.between(1, 3)});
    for (int round = 0; round < 15; ++round) {
      std::size_t longest = 0;
      const Chain chain = random_chain(dice, longest);
      SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + chain.recipe());
      std::vector<std::vector<float>> signals;
      std::vector<std::vector<std::int16_t>> integers;
      const std::size_t usual = dice.between(20, longest);
      for (std::size_t count = dice.between(1, 4); count > 0; --count) {
        signals.push_back(signal_of(dice.one_in(3) ? dice.between(20, longest) : usual, count));
        integers.emplace_back();
        for (const float x : signals.back()) integers.back().push_back(std::int16_t(x * 9000));
      }
      switch (dice.between(0, 3)) {
        case 0:
          expect_same_planes<std::uint8_t>(*alone, *cut, chain, signals);
          break;
        case 1:
          expect_same_planes<Float16>(*alone, *cut, chain, integers);
          break;
        default:
          expect_same_planes<float>(*alone, *cut, chain, signals);
      }
    }
  }
}

TEST_P(Tiles, BytesSpanAPlaneWhoseOrderAStepHasChanged) {
  const Chain chain = Gaf{} | Decibels{.range = 20};
  EXPECT_LE(
      error_of(plane_of<std::uint8_t>(*Rig(GetParam(), {.chunk_size = KiB}), chain, signal_of(90)),
               plane_of<std::uint8_t>(*Rig(Machine::host), chain, signal_of(90))),
      1.0F / 255);
}

TEST_P(Tiles, ALongRecordingIsReadInShortPartsWithLittleOverlap) {
  Rig rig(GetParam(), {.chunk_size = 64 * KiB});
  const std::vector<float> signal = signal_of(200'000);
  const Spectrogram mels{.n_fft = 400, .hop = 160, .mels = 20, .sample_rate = 16000};
  for (const auto& [chain, passes] : std::vector<std::pair<Chain, double>>{
           {mels, 1}, {Scalogram{{2, 5}}, 1}, {mels | Decibels{}, 2}, {Standardize{} | mels, 2}}) {
    WatchedSignal<float> recording(signal);
    std::vector<float> plane(chain.shape(signal.size()).size(), NAN);
    generate(*rig, chain, input(recording), plane);
    EXPECT_LT(error_of(plane, plane_of(*Rig(GetParam(), {.chunk_size = GiB}), chain, signal)),
              1e-4);
    EXPECT_LE(recording.longest_read * sizeof(float), 64 * KiB);
    EXPECT_LT(double(recording.total_read), 1.1 * passes * 200'000);
  }
}

class CountedWrites final : public Sink {
 public:
  explicit CountedWrites(std::size_t size) : Sink(dtype_of<float>, Lengths(1, size)), plane(size) {}

  void write(std::size_t /*item*/, std::size_t first, std::span<const std::byte> from) override {
    std::memcpy(&plane[first], from.data(), from.size());
    ++writes;
  }

  std::vector<float> plane;
  std::atomic<std::size_t> writes = 0;
};

TEST_P(Tiles, ASinkGetsLongRows) {
  Rig rig(GetParam(), {.host_threads = 1});
  const Chain chain = Spectrogram{.n_fft = 256, .hop = 16};
  const std::vector<float> signal = signal_of(2'000'000);
  CountedWrites sink(chain.shape(signal.size()).size());
  generate(*rig, chain, input(signal), output(sink));
  EXPECT_GE(sink.plane.size() * sizeof(float) / sink.writes, 64 * KiB);
  EXPECT_TRUE(sink.plane == plane_of(*rig, chain, signal));
}

TEST_P(Tiles, ProduceAndConsumeStillSeeEachWholeItemOnceAndInOrder) {
  Rig rig(GetParam(), {.chunk_size = 2 * KiB});
  const Chain chain = Spectrogram{.n_fft = 32, .hop = 8, .db = true};
  std::size_t produced = 0;
  std::vector<std::vector<float>> planes;
  const auto fill = [&](std::size_t first, Items<float> items) {
    for (std::size_t i = 0; i < items.count(); ++i) {
      EXPECT_EQ(first + i, produced++);
      std::ranges::copy(signal_of(3000, first + i), items[i].begin());
    }
  };
  const auto keep = [&](std::size_t /*first*/, Items<const float> items) {
    for (std::size_t i = 0; i < items.count(); ++i)
      planes.emplace_back(items[i].begin(), items[i].end());
  };
  const Report report = generate(*rig, chain, produce<float>(3, 3000, fill).in_order(),
                                 consume<float>(chain.shape(3000).size(), keep).in_order());
  EXPECT_GT(report.chunks, 30U);
  ASSERT_EQ(planes.size(), 3U);
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_LT(error_of(planes[i], plane_of(*Rig(Machine::host), chain, signal_of(3000, i))), 1e-3);
  }
}

TEST_P(Tiles, AnErrorInATileNamesTheSignalAndTheSampleInIt) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  const Spectrogram spectrogram{.n_fft = 16, .hop = 16};
  std::vector<float> signals(20000);
  std::vector<Float16> planes(2 * Chain(spectrogram).shape(10000).size());
  const auto run = [&] { generate(*rig, spectrogram, input(signals, 10000), planes); };
  signals[17008] = NAN;
  EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 1: sample 7008 is NaN"}, run));
  signals[17008] = 1000;
  EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 1: ", "float16"}, run));
}

/// Counts what it is asked to compute.
struct Counted {
  double cost = 1;

  static inline std::atomic<std::size_t> values;
  static inline std::atomic<std::size_t> largest_tile;
  static inline std::function<void()> after_tile;

  struct Made : Transform {
    explicit Made(const Counted& counted) : each(counted.cost) {}
    [[nodiscard]] Shape shape(std::size_t length) const override { return {length, length}; }
    [[nodiscard]] Meaning meaning() const override { return {Meaning::Quantity::power}; }
    [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
      return each * double(tile.size());
    }
    void on_host(const HostChunk& /*chunk*/, const TransformWork& work,
                 Span<std::byte> /*scratch*/) const override {
      std::ranges::fill(work.out.values(), float(work.out.rows.first));
      values += work.out.size();
      largest_tile = std::max<std::size_t>(largest_tile, work.out.size());
      if (after_tile) after_tile();
    }
    double each;
  };

  static Declaration declaration() {
    values = largest_tile = 0;
    after_tile = {};
    return declare<Counted, Made>("counted", "", {{"cost", &Counted::cost, ""}});
  }
};

TEST(TileSizes, BytesTakeMemoryByTheChunkSizeAndStepsThatKeepOrderNoFurtherPass) {
  Pipeline pipeline({.backend = Backend::host, .chunk_size = 64 * KiB, .host_threads = 1});
  const std::vector<float> signal(1000);
  plane_of<std::uint8_t>(pipeline, Counted{} | Decibels{}, signal);
  EXPECT_LE(Counted::largest_tile * sizeof(float), 64 * KiB);
  EXPECT_EQ(Counted::values, 2'000'000U);

  plane_of<std::uint8_t>(pipeline, Counted{} | Range{0, 9}, signal);
  EXPECT_EQ(Counted::values, 1'000'000U);
}

TEST(TileSizes, NoOutputIsMadeBeforeTheFirstPassHasEnded) {
  Pipeline pipeline({.backend = Backend::host, .chunk_size = 4 * KiB, .host_threads = 3});
  const Chain chain = Counted{} | Decibels{.reference = Decibels::max};
  const std::vector<float> signal(100);
  const std::vector<float> expected = plane_of(pipeline, chain, signal);
  // Holds back the end of the first pass, where the greatest values are.
  Counted::values = 0;
  Counted::after_tile = [] {
    if (Counted::values == 10'000) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  };
  EXPECT_EQ(plane_of(pipeline, chain, signal), expected);
}

TEST(TileSizes, APlaneThatFitsIsComputedOnceWhateverNeedsItsExtremes) {
  Pipeline pipeline({.backend = Backend::host, .host_threads = 1});
  plane_of<std::uint8_t>(pipeline, Counted{} | Decibels{} | Resize{9, 9}, std::vector<float>(1500));
  EXPECT_EQ(Counted::values, 1500U * 1500);
}

TEST(TileSizes, ACancelledJobEndsAfterOneCheapTile) {
  Pipeline pipeline({.backend = Backend::host, .chunk_size = GiB, .host_threads = 1});
  // One costly plane, and many cheap ones in one chunk.
  for (const auto& [cost, length] : {std::pair{1e8, 100U}, {1.0, 2U}}) {
    const std::vector<float> signals(100);
    const Chain chain = Counted{cost};
    std::vector<float> planes(100UL * length);
    std::atomic<Job*> running = nullptr;
    Counted::after_tile = [&] {
      running.wait(nullptr);
      running.load()->cancel();
    };
    Job job = generate_async(pipeline, chain, input(signals, length), planes);
    running = &job;
    running.notify_all();
    EXPECT_TRUE(refuses(Kind::cancelled, {}, [&] { job.wait(); }));
    EXPECT_LE(Counted::values, length == 2 ? 4U : 40U);
  }
}

TEST(TileSizes, ASmallButCostlyRecurrencePlotIsTiled) {
  Pipeline pipeline({.backend = Backend::host, .host_threads = 1});
  struct FirstWrite : Sink {
    using Sink::Sink;
    void write(std::size_t /*item*/, std::size_t /*first*/,
               std::span<const std::byte> from) override {
      throw from.size();  // NOLINT(bugprone-std-exception-baseclass)
    }
  } sink(dtype_of<float>, Lengths(1, 300UL * 300));
  const std::vector<float> signal(20299);
  try {
    generate(pipeline, Recurrence{.dimension = 20000}, input(signal), output(sink));
    FAIL();
  } catch (const std::size_t bytes) {
    EXPECT_LT(bytes, sizeof(float) * 300 * 30);
  }
}

class GpuBatch : public GpuTest {};

TEST_F(GpuBatch, ManyUnequalSignalsInOneBatchGiveTheHostsPlanes) {
  std::vector<std::vector<std::int16_t>> signals;
  for (std::size_t i = 0; i < 300; ++i) {
    signals.emplace_back();
    for (const float x : signal_of(200 + i * 7 % 311, i))
      signals.back().push_back(std::int16_t(x * 9000));
  }
  const Chain chain = Standardize{} | Scalogram{{1, 3, 9}} | Decibels{.range = 30} | Resize{5, 16};
  Rig host(Machine::host);
  Rig gpu(Machine::gpu);
  expect_same_planes<float>(*host, *gpu, chain, signals);
  expect_same_planes<std::uint8_t>(*host, *gpu, chain, signals);
}

TEST_F(GpuBatch, LargePlanesThatShrinkToAFewValuesAreTheHosts) {
  const std::vector<std::vector<float>> signals{signal_of(1500), signal_of(1000, 1)};
  Rig host(Machine::host);
  Rig gpu(Machine::gpu);
  expect_same_planes<float>(*host, *gpu, Recurrence{} | Resize{2, 3}, signals);
}

}  // namespace
}  // namespace planeflow::test
