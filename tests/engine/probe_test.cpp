#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <planeflow/planeflow.hpp>

namespace planeflow::test {
namespace {

ProbeResult machine_with_a_gpu() {
  return {.host = {.threads = 16, .drain = 70e9, .drain_into_fresh_memory = 30e9},
          .gpus = {{.number = 3,
                    .name = "a \"GPU\"",
                    .memory_bytes = 80'000'000'000,
                    .copy_engines = 2,
                    .pinned = {55e9, 54e9, 48e9},
                    .pageable = {12e9, 11e9, 8e9},
                    .staged_download = 54.5e9}},
          .context_seconds = 0.5};
}

TEST(Probe, TheBestJobIsBoundByTheSlowerOfLinkAndDrain) {
  const auto json = nlohmann::json::parse(machine_with_a_gpu().json());
  EXPECT_EQ(json["context_seconds"], 0.5);
  EXPECT_EQ(json["gpus"], nlohmann::json::parse(R"([{
      "number": 3, "name": "a \"GPU\"", "memory_bytes": 80000000000, "copy_engines": 2,
      "host_memory_bound": false,
      "bytes_per_second": {
        "pinned_upload": 55e9, "pinned_download": 54e9, "pinned_each_way": 48e9,
        "pageable_upload": 12e9, "pageable_download": 11e9, "pageable_each_way": 8e9,
        "staged_download": 54.5e9,
        "best_job_into_reused_memory": 54e9, "best_job_into_fresh_memory": 30e9,
        "best_job_each_way_pageable": 35e9}}])"));
}

TEST(Probe, TheTextGivesEachGpuAndItsRates) {
  const std::string text = machine_with_a_gpu().text();
  EXPECT_NE(text.find("GPU 3: a \"GPU\", 80 GB, 2 copy engines\n"), std::string::npos) << text;
  EXPECT_NE(text.find("  pinned download                  54.0 GB/s\n"), std::string::npos) << text;
}

TEST(Probe, SaysWhenHostMemoryIsTheLimit) {
  ProbeResult machine = machine_with_a_gpu();
  EXPECT_EQ(machine.text().find("Host memory is the limit"), std::string::npos);
  machine.gpus[0].staged_download = 37.8e9;
  EXPECT_NE(
      machine.text().find("Host memory is the limit: downloads into pageable memory reach 70%"),
      std::string::npos);
  const auto gpu = nlohmann::json::parse(machine.json())["gpus"][0];
  EXPECT_EQ(gpu["host_memory_bound"], true);
  EXPECT_EQ(gpu["bytes_per_second"]["best_job_into_reused_memory"], 37.8e9);
}

TEST(Probe, RefusesAnImpossibleConfig) { EXPECT_THROW(probe({.host_threads = 0}), Error); }

}  // namespace
}  // namespace planeflow::test
