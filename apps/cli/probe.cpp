// `planeflow probe`: what this machine has, and the rates that bound a job on it.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/request.hpp"
#include "device.hpp"
#include "host/threads.hpp"
#include "probe/rates.hpp"
#include "tune/median.hpp"

namespace planeflow::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t pass_bytes = 512 * detail::MiB;

/// In bytes a second: the median of three passes, after one to warm up.
double rate(std::size_t bytes, const std::function<double()>& pass) {
  pass();
  return static_cast<double>(bytes) / detail::median({pass(), pass(), pass()});
}

Json probe_host(std::size_t threads) {
  HostArray<std::byte> to = probe::touched_array(pass_bytes);
  const HostArray<std::byte> from = probe::touched_array(pass_bytes);
  const auto copy = [&](std::size_t count) {
    return rate(pass_bytes, [&] { return probe::copy_seconds(to, from, count); });
  };
  const auto touch = [&](bool huge) {
    return rate(pass_bytes, [&] { return probe::first_touch_seconds(pass_bytes, threads, huge); });
  };
  // A drain reads from a ring that may well stay in the last cache.
  const HostArray<std::byte> ring = probe::touched_array(Config().pinned_budget / 4);
  const double drain = rate(pass_bytes, [&] { return probe::copy_seconds(to, ring, threads); });
  const double fresh_drain = rate(pass_bytes, [&] {
    to = HostArray<std::byte>(pass_bytes);
    return probe::copy_seconds(to, ring, threads, true);
  });
  return {{"threads", threads},
          {"huge_pages", probe::huge_page_setting()},
          {"bytes_per_second",
           {{"copy_one_thread", copy(1)},
            {"copy", copy(threads)},
            {"first_touch_small_pages", touch(false)},
            {"first_touch", touch(true)},
            {"drain", drain},
            {"drain_into_fresh_memory", fresh_drain}}}};
}

#if PLANEFLOW_HAS_CUDA
Json probe_gpu(int number, const Json& host) {
  const probe::Gpu gpu = probe::describe_gpu(number);
  Json json{{"number", number},
            {"name", gpu.name},
            {"memory_bytes", gpu.memory_bytes},
            {"copy_engines", gpu.copy_engines}};
  Json& rates = json["bytes_per_second"];
  for (const std::string memory : {"pinned", "pageable"}) {
    const std::size_t bytes = memory == "pinned" ? pass_bytes : pass_bytes / 4;
    const probe::Link link = probe::open_link(number, bytes, memory == "pinned");
    rates[memory + "_upload"] = rate(bytes, [&] { return link(probe::Direction::up); });
    rates[memory + "_download"] = rate(bytes, [&] { return link(probe::Direction::down); });
    rates[memory + "_each_way"] = rate(bytes, [&] { return link(probe::Direction::both); });
  }
  const double drain = host["drain"];
  const double fresh = host["drain_into_fresh_memory"];
  const double down = rates["pinned_download"];
  const double each_way = rates["pinned_each_way"];
  rates["best_job_into_reused_memory"] = std::min(down, drain);
  rates["best_job_into_fresh_memory"] = std::min(down, fresh);
  // The same threads fill and drain.
  rates["best_job_each_way_pageable"] = std::min(each_way, drain / 2);
  return json;
}
#endif

void print_rates(const Json& part) {
  for (const auto& [key, value] : part["bytes_per_second"].items()) {
    std::string words = key;
    std::ranges::replace(words, '_', ' ');
    fmt::print("  {:<30}{:7.1f} GB/s\n", words, value.get<double>() / 1e9);
  }
}

void print(const Json& all) {
  const Json& host = all["host"];
  fmt::print("Host: {} threads, huge pages {}\n", host["threads"].get<int>(),
             host["huge_pages"].get<std::string>());
  print_rates(host);
  if (all.contains("why_no_gpu")) {
    fmt::print("No GPU: {}.\nJobs run on the host, at the pace of their stage.\n",
               all["why_no_gpu"].get<std::string>());
    return;
  }
  fmt::print("Starting CUDA took {:.2f} s\n", all["context_seconds"].get<double>());
  for (const Json& gpu : all["gpus"]) {
    fmt::print("GPU {}: {}, {}, {} copy engines\n", gpu["number"].get<int>(),
               gpu["name"].get<std::string>(), detail::rounded_size(gpu["memory_bytes"]),
               gpu["copy_engines"].get<int>());
    print_rates(gpu);
  }
}

}  // namespace

void run_probe(const Config& config, bool as_json) {
  detail::Devices devices{{}, "backend is host"};
  const double starting = probe::seconds_of([&] {
    if (config.backend == Backend::host) return;
    devices = detail::open_cuda_devices(config.devices.empty() ? std::vector{Config::all_devices}
                                                               : config.devices);
  });
  Json all{{"format_version", 1},
           {"host", probe_host(config.host_threads.value_or(detail::usable_threads()))},
           {"gpus", Json::array()}};
  if (devices.list.empty()) {
    all["why_no_gpu"] = devices.why_none;
  } else {
    all["context_seconds"] = starting;
  }
#if PLANEFLOW_HAS_CUDA
  for (const auto& device : devices.list)
    all["gpus"].push_back(probe_gpu(device->number(), all["host"]["bytes_per_second"]));
#endif
  if (as_json) {
    fmt::print("{}\n", all.dump(2));
  } else {
    print(all);
  }
}

}  // namespace planeflow::cli
