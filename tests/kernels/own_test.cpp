// What a program adds: a transform, steps, and a stage around a chain.

#include <numeric>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

/// Row r is the signal times itself r samples later.
struct LagProducts {
  std::size_t lags = 4;
  std::string note{};

  static Declaration declaration();
};

class LagProductsTransform : public Transform {
 public:
  explicit LagProductsTransform(const LagProducts& parameters) : lags_(parameters.lags) {}

  [[nodiscard]] Shape shape(std::size_t length) const override { return {lags_, length}; }
  [[nodiscard]] Shape grain(std::size_t /*length*/) const override { return {lags_, 1}; }
  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const override {
    return tile.columns.widened(lags_, length);
  }

  void on_host(const HostChunk& /*chunk*/, const TransformWork& work,
               Span<std::byte> /*scratch*/) const override {
    const auto& [in, out] = work;
    for (std::size_t lag = out.rows.first; lag < out.rows.end(); ++lag) {
      for (std::size_t t = out.columns.first; t < out.columns.end(); ++t)
        out(lag, t) = in[t] * in[t + lag];
    }
  }

 private:
  std::size_t lags_;
};

Declaration LagProducts::declaration() {
  return declare<LagProducts, LagProductsTransform>(
      "lag-products", "Each sample times those after it",
      {{"lags", &LagProducts::lags, "The number of rows", {1, 4096}},
       {"note", &LagProducts::note, "Any text"}});
}

struct Negate {
  struct Made : PlaneStep {
    explicit Made(const Negate& /*parameters*/) {}
    void on_host(const StepWork& work) const override {
      std::ranges::transform(work.in.values(), work.out.data, std::negate());
    }
  };
  static Declaration declaration() { return declare<Negate, Made>("negate", ""); }
};

struct SkipFirst {
  struct Made : SignalStep {
    explicit Made(const SkipFirst& /*parameters*/) {}
    [[nodiscard]] Shape shape(const Shape& in) const override { return {in.rows, in.columns - 1}; }
    [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
      return {in, out.rows, {out.columns.first + 1, out.columns.count}};
    }
    void on_host(const StepWork& work) const override {
      for (std::size_t row = work.out.rows.first; row < work.out.rows.end(); ++row) {
        for (std::size_t t = work.out.columns.first; t < work.out.columns.end(); ++t)
          work.out(row, t) = work.in(row, t + 1);
      }
    }
  };
  static Declaration declaration() { return declare<SkipFirst, Made>("skip-first", ""); }
};

struct OnlyOnCuda {
  class Made : public Transform {
   public:
    explicit Made(const OnlyOnCuda& /*parameters*/) {}

   private:
    [[nodiscard]] Shape shape(std::size_t length) const override { return {1, length}; }
    void on_cuda(const CudaChunk& /*chunk*/, const Batch<TransformWork>& /*batch*/,
                 Span<std::byte> /*scratch*/) const override {}
  };
  static Declaration declaration() { return declare<OnlyOnCuda, Made>("only-on-cuda", ""); }
};

TEST(OwnLinks, RunOnTheBackEndsThatTheyHaveCodeFor) {
  EXPECT_EQ(Chain(OnlyOnCuda{}).runs_on(Backend::cuda), PLANEFLOW_HAS_CUDA == 1);
  EXPECT_FALSE(Chain(OnlyOnCuda{}).runs_on(Backend::host));
  EXPECT_FALSE(Chain(LagProducts{}).runs_on(Backend::cuda));
  EXPECT_FALSE((Gaf{} | Negate{}).runs_on(Backend::cuda));
  EXPECT_TRUE((LagProducts{} | Negate{}).runs_on(Backend::host));
}

TEST(OwnLinks, GetTilesTypesAndBuiltInStepsAndFallBackToTheHost) {
  Pipeline pipeline({.chunk_size = 256});
  std::vector<float> signal(501);
  std::iota(signal.begin(), signal.end(), -1.0F);
  Report report;
  const auto plane = plane_of(
      pipeline, SkipFirst{} | Chain(LagProducts{3}) | Negate{} | Range{-2e5, 0}, signal, &report);
  EXPECT_EQ(report.name, "lag-products");
  EXPECT_EQ(report.backend, Backend::host);
  EXPECT_GT(report.chunks, 3U);
  for (std::size_t i = 0; i < 1500; ++i) {
    const std::size_t later = i % 500 + i / 500;
    ASSERT_EQ(plane[i], later < 500 ? -std::min(float(i % 500 * later), 2e5F) : 0) << i;
  }
}

TEST(OwnLinks, GoThroughARecipeWhereAnyTextStaysText) {
  const Chain chain = LagProducts{7, "a\"b\\\n[[chain]]\x01 é'''"};
  std::vector<Declaration> known = built_in_declarations();
  EXPECT_TRUE(
      refuses(Kind::invalid_config, {"lag-products"}, [&] { Chain::from_recipe(chain.recipe()); }));
  known.push_back(LagProducts::declaration());
  EXPECT_EQ(Chain::from_recipe(chain.recipe(), known), chain);
  EXPECT_EQ(known.back().parameter("lags").description(), "The number of rows [4]");
}

TEST(OwnLinks, ATransformThatAsksForSamplesBeyondTheSignalIsRefused) {
  struct Greedy : LagProductsTransform {
    using LagProductsTransform::LagProductsTransform;
    [[nodiscard]] Interval samples(std::size_t /*length*/, const Tile& tile) const override {
      return {tile.columns.first, tile.columns.count + 4};
    }
  };
  Pipeline pipeline({.backend = Backend::host, .chunk_size = 256});
  const Chain chain({Link(declare<LagProducts, Greedy>("greedy", ""))});
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"asks for", "samples"},
                      [&] { plane_of(pipeline, chain, signal_of(500)); }));
}

PLANEFLOW_TEST_ON(OwnStage, Machine::host, Machine::gpu);

TEST_P(OwnStage, EnqueueGivesThePlanesOfGenerateWithinItsDeclaredScratch) {
  const Chain chain = Standardize{} | Scalogram{{2, 5, 11}} | Decibels{} | Resize{4, 10};
  const std::vector<std::vector<float>> signals{signal_of(300), signal_of(90, 1),
                                                signal_of(300, 2)};
  std::vector<std::uint8_t> expected(120);
  std::vector<std::uint8_t> planes(120);
  generate(*Rig(Machine::host), chain, input(signals), expected);

  const std::size_t scratch = enqueue_scratch_bytes(chain, 3, 300);
  Rig rig(GetParam(), {.streams = 1, .device_budget = scratch + 64 * KiB});
  using In = Items<const float>;
  using Out = Items<std::uint8_t>;
  rig->run(
      {.scratch_bytes_per_chunk = scratch},
      overload([&](const CudaChunk& chunk, In in, Out out) { enqueue(chunk, chain, in, out); },
               [&](const HostChunk& chunk, In in, Out out) { enqueue(chunk, chain, in, out); }),
      input(signals), output(planes, 40));
  EXPECT_LE(error_of(planes, expected), 1.0F / 255);
}

TEST(OwnHostStage, EnqueueFillsScratchAndRefusesWhatItCannotDo) {
  Pipeline pipeline({.backend = Backend::host});
  const std::vector<float> signals{0, 1, 0, 3};
  std::vector<float> sums(2);
  const auto run = [&](const Chain& chain) {
    pipeline.run(
        [&](const HostChunk& chunk, Items<const float> in, Items<float> out) {
          const Span planes(chunk.scratch<float>(4 * in.count()), 4 * in.count());
          enqueue(chunk, chain, in, planes);
          for (std::size_t i = 0; i < in.count(); ++i)
            out[i][0] = std::reduce(&planes[4 * i], &planes[4 * i] + 4);
        },
        input(signals, 2), output(sums));
  };
  run(Recurrence{});
  EXPECT_EQ(sums, (std::vector<float>{2, 6}));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"the output holds"},
                      [&] { run(Recurrence{} | Resize{3, 3}); }));
  run(Fir{{2}} | Window{2} | Recurrence{});
  EXPECT_EQ(sums, (std::vector<float>{4, 12}));
}

TEST_P(OwnStage, AnAsynchronousJobOutlivesItsChainAndTakesTypesKnownAtRunTime) {
  Rig rig(GetParam());
  const std::vector<double> signal{0, 0.5};
  std::vector<Float16> plane(4);
  const auto start = [&](DType planes) {
    return generate_async(*rig, Recurrence{} | Range{0.25, 1},
                          AnyBinding::input(signal.data(), dtype_of<double>, {1, 2}),
                          AnyBinding::output(plane.data(), planes, {1, 4}));
  };
  Job job = start(dtype_of<Float16>);
  job.wait();
  EXPECT_EQ(job.progress(), 1);
  EXPECT_EQ(error_of(plane, std::vector{0.25, 0.5, 0.5, 0.25}), 0);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"int16", "float16"},
                      [&] { start(dtype_of<std::int16_t>).wait(); }));
}

}  // namespace
}  // namespace planeflow::test
