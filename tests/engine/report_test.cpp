#include <nlohmann/json.hpp>

#include <thread>

#include "report/diagnosis.hpp"
#include "report/timeline.hpp"
#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using namespace std::chrono_literals;
using Step = Report::Step;

PLANEFLOW_TEST_EVERYWHERE(Reports);

Report report_on(const Behaviour& behaviour, std::size_t streams = 2) {
  Rig rig(Machine::simulated, {.streams = streams, .chunk_size = 1, .pinned_budget = 64 * KiB},
          {behaviour});
  return Workload(rig, {.items = 30}).run();
}

testing::AssertionResult blames(const Report& report, Step step, const std::string& advice) {
  if (report.bottleneck == step && report.advice.starts_with(advice)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << report.text();
}

TEST(Diagnosis, NamesTheSlowStepOnTheDevice) {
  EXPECT_TRUE(blames(report_on({.upload_seconds = 10e-3}), Step::upload, "upload-bound: the link"));
  EXPECT_TRUE(blames(report_on({.kernel_seconds = 10e-3}), Step::kernel, "kernel-bound"));
  EXPECT_TRUE(
      blames(report_on({.download_seconds = 10e-3}), Step::download, "download-bound: the link"));
}

TEST(Diagnosis, TellsTheDiskFromThePageCacheAndFromDecoding) {
  const auto report_of = [](Step input, detail::DiskUse disk) {
    Report report{.backend = Backend::cuda, .host_threads = 1, .wall_seconds = 10};
    detail::Timeline timeline(0, false, input);
    timeline.add({input, 0, 0, 0, 9, GiB});
    timeline.add({Step::kernel, 0, 0, 9, 10});
    diagnose(report, timeline.finish(report), {.input_is_produced = true, .disk = disk});
    return report;
  };
  EXPECT_TRUE(
      blames(report_of(Step::read, {GiB, 8}), Step::read, "read-bound: the disk is the limit"));
  EXPECT_TRUE(report_of(Step::decode, {GiB, 8}).disk_bound);
  // Threads that wait for a core have fetched nothing, and a quick disk is not waited for.
  EXPECT_TRUE(
      blames(report_of(Step::read, {0, 8}), Step::read, "read-bound: copying from the page"));
  EXPECT_TRUE(blames(report_of(Step::decode, {GiB, 1}), Step::decode, "decode-bound: the host's"));
}

TEST(Diagnosis, NamesASlowProducerOrConsumerOnBothBackEnds) {
  std::vector<char> memory(30);
  const auto slow = [](std::size_t /*first*/, auto /*items*/) {
    std::this_thread::sleep_for(10ms);
  };
  for (const Machine machine : {Machine::host, Machine::simulated}) {
    Rig rig(machine, {.chunk_size = 1, .pinned_budget = 64 * KiB, .host_threads = 2});
    EXPECT_TRUE(blames(rig->run(copy_stage(machine), produce<char>(30, 1, slow), output(memory)),
                       Step::fill, "fill-bound: the input's function"));
    EXPECT_TRUE(blames(rig->run(copy_stage(machine), input(memory), consume<char>(1, slow)),
                       Step::drain, "drain-bound: the output's function"));
  }
}

TEST(Diagnosis, NamesLateCallbacks) {
  // Without callbacks, each piece of the output waits for the next poll, and the ring has one slot.
  Rig rig(Machine::simulated, {.pinned_budget = 8 * KiB},
          {{.callbacks = Behaviour::Callbacks::never, .download_seconds = 20e-6}});
  const Report report = Workload(rig, {.items = 1, .out_length = 1100 * KiB}).run();
  EXPECT_TRUE(blames(report, Step::callback_delay, "callback-bound"));
}

TEST(Diagnosis, BlamesNoCallbackInAJobThatStagesNothing) {
  Report report{.backend = Backend::cuda, .host_threads = 1, .wall_seconds = 10};
  detail::Timeline timeline(0, false);
  timeline.add({Step::kernel, 0, 0, 0, 1});
  timeline.add({Step::callback_delay, 0, 0, 1, 10});
  detail::diagnose(report, timeline.finish(report), {});
  EXPECT_EQ(report.bottleneck, Step::kernel);
}

TEST(Diagnosis, SaysWhenADrainIsSlowBecauseTheOutputIsFresh) {
  for (const bool fresh : {true, false}) {
    Report report{.backend = Backend::cuda, .host_threads = 1, .wall_seconds = 10};
    detail::Timeline timeline(0, false);
    timeline.add({Step::kernel, 0, 0, 0, 1});
    timeline.add({Step::drain, 0, 0, 1, 10});
    detail::diagnose(report, timeline.finish(report), {.fresh_output = fresh});
    EXPECT_TRUE(blames(report, Step::drain,
                       fresh ? "drain-bound: the output is fresh memory" : "drain-bound: copying"));
    EXPECT_TRUE(report.host_memory_bound);
  }
}

/// Ten downloads without a pause, of which the first has the host's memory to itself.
Report downloads_that_take(double later_seconds, detail::Circumstances circumstances = {},
                           std::size_t uploaded = 0, Report::Mode other = Report::Mode::staged) {
  Report report{.backend = Backend::cuda, .chunks = 10, .lanes = 2, .host_threads = 16};
  report.modes = {other, Report::Mode::staged};
  detail::Timeline timeline(0, false);
  timeline.add({Step::kernel, 0, 0, 0, 0.1});
  timeline.add({Step::upload, 0, 0, 0, 0.1, uploaded});
  for (std::size_t chunk = 0; chunk < report.chunks; ++chunk) {
    const double end = report.wall_seconds + (chunk == 0 ? 1 : later_seconds);
    timeline.add({Step::download, chunk, 0, report.wall_seconds, end, GiB});
    timeline.add({Step::drain, chunk, 0, end, end + 0.5, GiB});
    report.wall_seconds = end;
  }
  circumstances.best_rate = timeline.best_rate();
  detail::diagnose(report, timeline.finish(report), circumstances);
  return report;
}

TEST(Diagnosis, SaysThatHostMemoryIsTheLimitWhenTheDrainSlowsTheDownloads) {
  const Report slowed = downloads_that_take(1.5);
  EXPECT_TRUE(blames(slowed, Step::drain, "drain-bound: copying through host memory is the limit"));
  EXPECT_EQ(nlohmann::json::parse(slowed.json())["host_memory_bound"], true);
  for (const Report& other :
       {downloads_that_take(1.05), downloads_that_take(1.5, {.output_is_consumed = true}),
        downloads_that_take(1.5, {}, 10 * GiB),
        downloads_that_take(1.5, {}, 0, Report::Mode::device_copy)}) {
    EXPECT_TRUE(blames(other, Step::download, "download-bound: the link"));
    EXPECT_EQ(nlohmann::json::parse(other.json())["host_memory_bound"], false);
  }
}

TEST(Diagnosis, FindsNoOverlapWithOneStreamAndSaysSo) {
  const Behaviour equal{.upload_seconds = 4e-3, .kernel_seconds = 4e-3, .download_seconds = 4e-3};
  const Report one = report_on(equal, 1);
  EXPECT_EQ(one.overlap, 0);
  EXPECT_NE(one.advice.find("set streams"), std::string::npos) << one.text();
  // How much they overlap depends on what else the machine is doing.
  EXPECT_GT(report_on(equal, 2).overlap, 0);
}

/// Sixteen chunks of 16 MiB each way, whose steps each take so many seconds, and start as early as
/// their lane and their engine allow. Staged ones have short copies on the host beside them.
struct Schedule {
  double upload = 1e-3;
  double kernel = 1e-3;
  double download = 1e-3;
  std::size_t lanes = 2;
  std::size_t chunks = 16;
  std::size_t bytes = 16 * MiB;
  bool staged = false;
  double copy = 1e-3;
  bool only_up = false;
};

Report advice_on(const Schedule& job, const detail::Circumstances& circumstances = {}) {
  Report report{.backend = Backend::cuda,
                .items = 1000,
                .chunks = job.chunks,
                .lanes = job.lanes,
                .host_threads = 16,
                .chunk_bytes = 2 * job.bytes};
  detail::Timeline timeline(0, false);
  detail::PerStep<double> engine_free{};
  const auto bytes_of = [&job](Step step) {
    return job.only_up && step >= Step::download ? 0 : job.bytes;
  };
  std::vector<double> lane_free(job.lanes);
  for (std::size_t chunk = 0; chunk < job.chunks; ++chunk) {
    double& time = lane_free[chunk % job.lanes];
    for (const auto& [step, seconds] : {std::pair(Step::upload, job.upload),
                                        {Step::kernel, job.kernel},
                                        {Step::download, job.download}}) {
      const double begin = time;
      time = engine_free[step] = std::max(time, engine_free[step]) + seconds;
      timeline.add({step, chunk, 0, begin, time, bytes_of(step)});
    }
    for (const Step step : {Step::fill, Step::drain}) {
      if (job.staged) timeline.add({step, chunk, 0, time - job.copy, time, bytes_of(step)});
    }
    report.wall_seconds = time;
  }
  detail::diagnose(report, timeline.finish(report), circumstances);
  return report;
}

bool says(const Report& report, const std::string& words) {
  return report.advice.find(words) != std::string::npos;
}

TEST(Advice, OnStreamsComesOnlyWhereTheyAreSetAndOneMorePays) {
  const detail::Circumstances set{.streams_are_set = true};
  EXPECT_TRUE(says(advice_on({}, set), "set streams to auto"));
  EXPECT_TRUE(says(advice_on({.lanes = 1, .staged = true}, set), "set streams to auto"));
  for (const Report& other : {advice_on({}), advice_on({.staged = true}, set),
                              advice_on({.lanes = 3}, set), advice_on({.kernel = 5e-3}, set)}) {
    EXPECT_FALSE(says(other, "stream")) << other.advice;
  }
}

TEST(Advice, OnABusyLinkIsToPinWhereStagingSlowsItAndElseToSendLess) {
  EXPECT_TRUE(says(advice_on({.kernel = 1e-5, .staged = true}), "pinned memory"));
  EXPECT_TRUE(says(advice_on({.kernel = 1e-5}), "fewer bytes"));
  Schedule upload{.kernel = 1e-5, .download = 0, .staged = true, .only_up = true};
  EXPECT_TRUE(says(advice_on(upload), "pinned memory"));
  upload.copy = 0.4e-3;
  EXPECT_TRUE(says(advice_on(upload), "fewer bytes"));
}

TEST(Advice, OnABusyKernelNamesLargerChunksOnlyWhereTheyHaveFewItems) {
  EXPECT_TRUE(
      says(advice_on({.kernel = 9e-3}, {.items_per_chunk = 125}), "125 items, raise chunk_size"));
  EXPECT_FALSE(says(advice_on({.kernel = 9e-3}, {.items_per_chunk = MiB}), "chunk_size"));
  // Whoever has followed it is not sent back.
  const Report followed = advice_on({.kernel = 2e-3, .chunks = 2, .bytes = GiB},
                                    {.chunk_size_is_set = true, .items_per_chunk = 500});
  EXPECT_FALSE(says(followed, "to auto")) << followed.advice;
}

TEST(Advice, OnTheChunkSizeComesOnlyWhereItIsSet) {
  const Schedule tiny{9e-6, 3e-6, 9e-6, 2, 1000, 64 * KiB};
  const Schedule huge{.chunks = 2, .bytes = GiB};
  const detail::Circumstances set{.chunk_size_is_set = true, .chunks_are_limited = true};
  EXPECT_TRUE(says(advice_on(tiny, set), "raise chunk_size"));
  EXPECT_TRUE(says(advice_on(huge, set), "set chunk_size to auto"));
  for (const Report& other : {advice_on(tiny), advice_on(huge), advice_on({}, set)}) {
    EXPECT_FALSE(says(other, "chunk_size")) << other.advice;
  }
}

TEST(Advice, OnPartialResultsComesOnlyWhereTheHostCombinesThem) {
  Rig rig(Machine::simulated, {.chunk_size = 1, .profile = true}, {{.download_seconds = 2e-3}});
  const auto stage = plain_stage<Items<const char>, Span<int>>([](const auto&... /*all*/) {});
  const std::vector<char> items(8);
  std::vector<int> result(256 * KiB);
  const Report on_host = rig->run(stage, input(items), accumulate(result, 0, std::ranges::max));
  EXPECT_TRUE(says(on_host, "__host__ __device__")) << on_host.text();
  const Report on_device = rig->run(stage, input(items), accumulate(result));
  EXPECT_FALSE(says(on_device, "__host__ __device__") || says(on_device, "pinned"))
      << on_device.text();
}

TEST(Diagnosis, DoesNotBlameMemoryForAMappedFileWhoseReadsNobodyCounts) {
  for (const double seconds : {0.3, 30.0}) {
    Report report{.backend = Backend::cuda, .host_threads = 1, .wall_seconds = seconds + 0.01};
    detail::Timeline timeline(0, false);
    timeline.add({Step::fill, 0, 0, 0, seconds, GiB});
    timeline.add({Step::kernel, 0, 0, seconds, report.wall_seconds});
    detail::diagnose(report, timeline.finish(report), {});
    EXPECT_EQ(report.host_memory_bound, seconds < 1);
    EXPECT_TRUE(says(report, seconds < 1 ? "pinned memory" : "mapped file")) << report.advice;
  }
}

TEST(Timeline, BusyTimeIsTheUnionAndOverlapIsTheShareWithTwoSteps) {
  detail::Timeline timeline(100, false);
  timeline.add({Step::upload, 0, 0, 100, 102, 10});
  timeline.add({Step::upload, 1, 1, 101, 103, 20});
  timeline.add({Step::kernel, 0, 0, 102, 104, 0});
  timeline.add({Step::download, 0, 0, 106, 110, 0});
  Report report{.backend = Backend::cuda};
  timeline.finish(report);
  const Report::StepTime upload = report.upload.value_or(Report::StepTime());
  EXPECT_EQ(upload.busy_seconds, 3);
  EXPECT_EQ(upload.total_seconds, 4);
  EXPECT_EQ(upload.bytes_per_second(), 10);
  EXPECT_EQ(report.overlap, 1.0 / 8);
  EXPECT_FALSE(report.drain);
}

TEST_P(Reports, WhatABackEndDoesNotDoIsAbsentFromStructTextAndJson) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  const Report report = Workload(rig, {}).run();
  const auto json = nlohmann::json::parse(report.json());
  const bool on_device = GetParam() != Machine::host;
  for (const char* key :
       {"fill", "upload", "download", "callback_delay", "drain", "overlap", "peak_pinned_bytes"}) {
    EXPECT_EQ(json.contains(key), on_device) << key;
  }
  EXPECT_EQ(report.text().find("upload") != std::string::npos, on_device);
  EXPECT_EQ(json["backend"], on_device ? "cuda" : "host");
  EXPECT_EQ(json["kernel"]["bytes"], 100 * (37 + 53) * sizeof(Word));
  EXPECT_LE(json["kernel"]["busy_seconds"], report.wall_seconds);
  if (on_device) {
    EXPECT_EQ(json["download"]["bytes"], report.output_bytes);
  }
}

TEST(Profile, TimesEvenAJobOfOneSmallChunk) {
  for (const bool profile : {false, true}) {
    Rig rig(Machine::simulated, {.profile = profile});
    EXPECT_EQ(Workload(rig, {}).run().kernel.has_value(), profile);
  }
}

TEST_P(Reports, ATraceHasEachChunksKernelAndKeepsTheJobsNameAsText) {
  const std::string name = "a \"quoted\\\" name,\n{}";
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  const Report report = Workload(rig, {.options = {.name = name, .trace = true}}).run();
  EXPECT_EQ(nlohmann::json::parse(report.json())["name"], name);
  const auto trace = nlohmann::json::parse(report.trace_json());
  std::size_t kernels = 0;
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    EXPECT_EQ(event["args"]["job"], name);
    EXPECT_GE(event["dur"], 0);
    kernels += event["name"] == "kernel" ? 1U : 0U;
  }
  EXPECT_EQ(kernels, report.chunks);
  EXPECT_TRUE(nlohmann::json::parse(Workload(rig, {}).run().trace_json())["traceEvents"].empty());
}

}  // namespace
}  // namespace planeflow::test
