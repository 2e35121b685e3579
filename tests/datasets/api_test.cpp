// planeflow::datasets as a program uses it. tests/commands covers the rest through the command
// line.

#include <barrier>
#include <thread>

#include <planeflow/datasets.hpp>
#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/steps.hpp>

#include "support/rig.hpp"

namespace planeflow::test {
namespace {

/// Ranks that are threads of one process.
class ThreadRanks final : public Ranks {
 public:
  struct Shared {
    std::vector<std::string> messages = std::vector<std::string>(3);
    std::barrier<> all_here{3};
  };

  ThreadRanks(Shared& shared, std::size_t rank) : shared_(&shared), rank_(rank) {}
  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return shared_->messages.size(); }
  std::vector<std::string> gather(const std::string& own) override {
    shared_->messages[rank_] = own;
    shared_->all_here.arrive_and_wait();
    std::vector<std::string> all = shared_->messages;
    shared_->all_here.arrive_and_wait();
    return all;
  }

 private:
  Shared* shared_;
  std::size_t rank_;
};

class Datasets : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(folder / "in/sub");
    folder.write("in/a.csv", "walk,1.0,2,4\nrun,0.0,5,6\n");
    folder.write("in/sub/b.csv", "rest,3.0,3,1\n");
    folder.write("in/notes.md", "");
  }

  [[nodiscard]] std::vector<float> first_rows() const {
    const detail::NpyReader reader(folder / "out.npy");
    std::vector<float> rows(9);
    for (std::size_t plane = 0; plane < 3; ++plane) {
      reader.read(9 * plane, dtype_of<float>,
                  std::as_writable_bytes(std::span(rows).subspan(3 * plane, 3)));
    }
    return rows;
  }

  /// Returns each rank's failure.
  static std::vector<std::string> on_three_ranks(const std::function<void(Ranks&)>& work) {
    ThreadRanks::Shared shared;
    std::vector<std::string> failures(3);
    std::vector<std::jthread> threads;
    for (std::size_t rank = 0; rank < failures.size(); ++rank) {
      threads.emplace_back([&, rank] {
        ThreadRanks ranks(shared, rank);
        try {
          work(ranks);
        } catch (const std::exception& error) {
          failures[rank] = error.what();
        }
      });
    }
    threads.clear();
    return failures;
  }

  Folder folder;
  datasets::Inputs inputs{.paths = {folder / "in"}, .skip_columns = 1};
  datasets::Outputs outputs{.path = folder / "out.npy"};
  const std::vector<float> expected{0, 1, 3, 0, 5, 6, 0, 0, 2};
};

TEST_F(Datasets, SignalsGiveTheirNamesLabelsAndSamples) {
  std::shared_ptr<Source> source;
  {
    const datasets::Signals signals(inputs);
    ASSERT_EQ(signals.size(), 3U);
    EXPECT_EQ(signals[1].name, "a_1");
    EXPECT_EQ(signals[1].row, 1U);
    EXPECT_EQ(signals[2].name, "sub/b");
    EXPECT_EQ(signals[2].file, folder / "in/sub/b.csv");
    EXPECT_EQ(signals[2].length, 3U);
    EXPECT_FALSE(signals[2].sample_rate);
    EXPECT_EQ(signals.labels(),
              (std::vector<std::vector<std::string>>{{"walk"}, {"run"}, {"rest"}}));
    EXPECT_EQ(signals.passed_over(), std::vector{folder / "in/notes.md"});
    EXPECT_TRUE(
        refuses(Kind::invalid_argument, {"no signal 3"}, [&] { static_cast<void>(signals[3]); }));
    source = signals.source();
  }
  std::vector<float> samples(6);
  const std::span bytes = std::as_writable_bytes(std::span(samples));
  source->read_items(1, 2, bytes);
  EXPECT_EQ(samples, (std::vector<float>{0, 5, 6, 3, 3, 1}));
  source->read(0, 1, bytes.first(8));
  EXPECT_EQ(samples, (std::vector<float>{2, 4, 6, 3, 3, 1}));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {}, [&] { source->read(0, 2, bytes.first(8)); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {}, [&] { source->read_items(2, 2, bytes); }));
}

TEST_F(Datasets, AChainGetsTheChosenSignalsUnroundedAndIntegersAsItTakesThem) {
  const std::string counts("\x00\x40\x00\xc0\x00\x20\x00\x00", 8);
  const datasets::Signals signals(
      {.paths = {folder.write("a.npy",
                              detail::make_npy_header(dtype_of<std::int16_t>, {2, 2}) + counts),
                 folder.write("b.txt", "1000000.001\n1000000.002\n")},
       .time_axis = -1});
  const auto samples = [&](const Chain& chain, const std::vector<std::size_t>& chosen) {
    const std::shared_ptr<Source> source = signals.source(chain, chosen);
    std::vector<double> all(source->lengths().total());
    EXPECT_EQ(source->dtype(), dtype_of<double>);
    source->read_items(0, chosen.size(), std::as_writable_bytes(std::span(all)));
    return all;
  };
  EXPECT_EQ(samples(Recurrence{}, {1, 0, 2}),
            (std::vector<double>{8192, 0, 16384, -16384, 1000000.001, 1000000.002}));
  EXPECT_EQ(samples(Chain(Recurrence{}).with_pcm(), {2, 0, 0}),
            (std::vector<double>{1000000.001, 1000000.002, 0.5, -0.5, 0.5, -0.5}));
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"no signal 3"}, [&] { samples(Recurrence{}, {3}); }));
}

TEST_F(Datasets, AChainsRateStandsForOneThatIsAbsentAndIsAskedForWhereItIsNeeded) {
  const datasets::Signals signals(inputs);
  const std::vector<std::size_t> chosen{2, 0};
  const Chain chain = Window{Duration::seconds(1)} | Recurrence{};
  EXPECT_EQ(signals.sample_rates(chain.with_sample_rate(2), chosen),
            (std::vector<std::optional<double>>{2, 2}));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"b.csv", "`sample_rate`"},
                      [&] { static_cast<void>(signals.sample_rates(chain, chosen)); }));
}

TEST_F(Datasets, AFileThatHasChangedSinceItWasOpenedIsNotRead) {
  const datasets::Signals signals(inputs);
  const std::shared_ptr<Source> source = signals.source();
  folder.write("in/sub/b.csv", "rest,7.0,7,7.5\n");
  std::array<std::byte, 12> bytes{};
  source->read(0, 0, bytes);
  const auto is_refused = [](const std::function<void()>& use) {
    return refuses(Kind::invalid_data, {"b.csv has changed"}, use);
  };
  EXPECT_TRUE(is_refused([&] { source->read(2, 0, bytes); }));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(signals.source()); }));
  EXPECT_TRUE(is_refused([&] { static_cast<void>(signals.source(Recurrence{}, {2})); }));
}

TEST_F(Datasets, ComplexSamplesComeAsPairsAndRealOnesBesideThemGetAZero) {
  folder.write("a.sigmf-meta", R"({"global": {"core:datatype": "ci8", "core:num_channels": 2}})");
  folder.write("a.sigmf-data", "\x40\xc0\x20\x10\x80\x08\xe0\xf0");
  const datasets::Signals signals(
      {.paths = {folder / "a.sigmf-meta", folder.write("b.txt", "3\n4\n")}});
  ASSERT_EQ(signals.size(), 3U);
  EXPECT_TRUE(signals[1].is_complex);
  EXPECT_FALSE(signals[2].is_complex);
  std::vector<float> pairs(12);
  signals.source()->read_items(0, 3, std::as_writable_bytes(std::span(pairs)));
  EXPECT_EQ(pairs,
            (std::vector<float>{0.5, -0.5, -1, 0.0625, 0.25, 0.125, -0.25, -0.125, 3, 0, 4, 0}));
}

TEST_F(Datasets, ARunReturnsWhatItDidAndASecondFindsItDone) {
  outputs.resume = true;
  const datasets::Summary summary = datasets::run(Recurrence{}, inputs, outputs);
  EXPECT_EQ(first_rows(), expected);
  EXPECT_EQ(summary.shape, (Shape{3, 3}));
  EXPECT_EQ((std::array{summary.planes, summary.bytes, summary.resumed, summary.report.items}),
            (std::array<std::size_t, 4>{3, 108, 0, 3}));
  EXPECT_EQ(summary.passed_over.size(), 1U);
  EXPECT_EQ(datasets::run(Recurrence{}, inputs, outputs).resumed, 3U);
}

TEST_F(Datasets, TheProgressCallbackCancelsAndItsOwnExceptionComesThrough) {
  int calls = 0;
  EXPECT_TRUE(refuses(Kind::cancelled, {}, [&] {
    datasets::run(Recurrence{}, inputs, outputs, {.progress = [&](double) { return ++calls < 2; }});
  }));
  outputs.resume = true;
  const auto throws = [&](double) { return ++calls < 4 || (throw std::range_error(""), false); };
  EXPECT_THROW(datasets::run(Recurrence{}, inputs, outputs, {.progress = throws}),
               std::range_error);
  EXPECT_FALSE(std::filesystem::exists(outputs.path));
  datasets::run(Recurrence{}, inputs, outputs);
  EXPECT_EQ(first_rows(), expected);
}

TEST_F(Datasets, AWrongRequestIsRefusedAndWritesNothing) {
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"no input"},
                      [&] { datasets::run(Recurrence{}, {}, outputs); }));
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {".npy"}, [&] { datasets::run(Recurrence{}, inputs, {}); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"transform"},
                      [&] { datasets::run(Decibels{}, inputs, outputs); }));
  outputs.dtype = dtype_of<int>;
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"int32"},
                      [&] { datasets::run(Recurrence{}, inputs, outputs); }));
  EXPECT_EQ(folder.files(), std::vector<std::string>{"in"});
}

TEST_F(Datasets, RanksOfOnesOwnAllFailOrAllReturn) {
  const auto run = [&](Ranks& ranks, std::size_t dimension) {
    datasets::run(Recurrence{.dimension = dimension}, inputs, outputs,
                  {.config = {.backend = Backend::host}, .ranks = &ranks});
  };
  for (const std::string& failure :
       on_three_ranks([&](Ranks& ranks) { run(ranks, 1 + ranks.rank()); }))
    EXPECT_NE(failure.find("do not all see the same"), std::string::npos) << failure;
  folder.write("in/sub/b.csv", "rest,3.0,inf,1\n");
  for (const std::string& failure : on_three_ranks([&](Ranks& ranks) { run(ranks, 1); }))
    EXPECT_NE(failure.find("b.csv, line 1: sample 1"), std::string::npos) << failure;
  folder.write("in/sub/b.csv", "rest,3.0,3,1\n");
  outputs.resume = true;
  EXPECT_EQ(on_three_ranks([&](Ranks& ranks) { run(ranks, 1); }), std::vector<std::string>(3));
  EXPECT_EQ(first_rows(), expected);
}

TEST_F(Datasets, TuningWithoutAPathReturnsAConfigAndWritesNothing) {
  std::string log;
  const Config tuned = datasets::tune(Recurrence{}, inputs, {},
                                      {.config = {.backend = Backend::host},
                                       .time_limit = std::chrono::milliseconds(50),
                                       .log = [&](const std::string& line) { log += line; }});
  EXPECT_EQ(tuned.backend, Backend::host);
  EXPECT_TRUE(log.starts_with("Tuned for recurrence on")) << log;
  EXPECT_EQ(folder.files(), std::vector<std::string>{"in"});
}

}  // namespace
}  // namespace planeflow::test
