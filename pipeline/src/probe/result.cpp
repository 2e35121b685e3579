// A `ProbeResult` as text and as JSON.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <string>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/probe.hpp>

namespace planeflow {
namespace {

using NamedRates = nlohmann::ordered_json;

NamedRates named_rates(const ProbeResult::Host& host) {
  return {{"copy_one_thread", host.copy_one_thread},
          {"copy", host.copy},
          {"first_touch_small_pages", host.first_touch_small_pages},
          {"first_touch", host.first_touch},
          {"drain", host.drain},
          {"drain_into_fresh_memory", host.drain_into_fresh_memory}};
}

/// Staging that falls below this share of the link is held back by more than its gaps.
constexpr double share_of_full_link = 0.9;

double best_job_into_reused_memory(const ProbeResult::Gpu& gpu, const ProbeResult::Host& host) {
  const double apart = std::min(gpu.pinned.download, host.drain);
  return gpu.staged_download > 0 ? std::min(apart, gpu.staged_download) : apart;
}

bool is_host_memory_bound(const ProbeResult::Gpu& gpu, const ProbeResult::Host& host) {
  return best_job_into_reused_memory(gpu, host) < share_of_full_link * gpu.pinned.download;
}

NamedRates named_rates(const ProbeResult::Gpu& gpu, const ProbeResult::Host& host) {
  return {{"pinned_upload", gpu.pinned.upload},
          {"pinned_download", gpu.pinned.download},
          {"pinned_each_way", gpu.pinned.each_way},
          {"pageable_upload", gpu.pageable.upload},
          {"pageable_download", gpu.pageable.download},
          {"pageable_each_way", gpu.pageable.each_way},
          {"staged_download", gpu.staged_download},
          {"best_job_into_reused_memory", best_job_into_reused_memory(gpu, host)},
          {"best_job_into_fresh_memory",
           std::min(best_job_into_reused_memory(gpu, host), host.drain_into_fresh_memory)},
          // The same threads fill and drain.
          {"best_job_each_way_pageable", std::min(gpu.pinned.each_way, host.drain / 2)}};
}

std::string rate_lines(const NamedRates& rates) {
  std::string lines;
  for (const auto& [key, value] : rates.items()) {
    std::string words = key;
    std::ranges::replace(words, '_', ' ');
    lines += fmt::format("  {:<30}{:7.1f} GB/s\n", words, value.get<double>() / 1e9);
  }
  return lines;
}

}  // namespace

std::string ProbeResult::text() const {
  std::string text = fmt::format("Host: {} threads, huge pages {}\n{}", host.threads,
                                 host.huge_pages, rate_lines(named_rates(host)));
  if (gpus.empty()) {
    return fmt::format("{}No GPU: {}.\nJobs run on the host, at the pace of their stage.\n", text,
                       why_no_gpu);
  }
  text += fmt::format("Starting CUDA took {:.2f} s\n", context_seconds);
  for (const Gpu& gpu : gpus) {
    text += fmt::format("GPU {}: {}, {}, {} copy engines\n{}", gpu.number, gpu.name,
                        detail::rounded_size(gpu.memory_bytes), gpu.copy_engines,
                        rate_lines(named_rates(gpu, host)));
    if (!is_host_memory_bound(gpu, host)) continue;
    text += fmt::format(
        "  Host memory is the limit: downloads into pageable memory reach {:.0f}% of the link.\n"
        "  Pinned memory, such as a HostPool's, gets all of it.\n",
        100 * best_job_into_reused_memory(gpu, host) / gpu.pinned.download);
  }
  return text;
}

std::string ProbeResult::json() const {
  nlohmann::ordered_json all{{"format_version", 1},
                             {"host",
                              {{"threads", host.threads},
                               {"huge_pages", host.huge_pages},
                               {"bytes_per_second", named_rates(host)}}},
                             {"gpus", nlohmann::ordered_json::array()}};
  if (gpus.empty()) {
    all["why_no_gpu"] = why_no_gpu;
  } else {
    all["context_seconds"] = context_seconds;
  }
  for (const Gpu& gpu : gpus) {
    all["gpus"].push_back({{"number", gpu.number},
                           {"name", gpu.name},
                           {"memory_bytes", gpu.memory_bytes},
                           {"copy_engines", gpu.copy_engines},
                           {"host_memory_bound", is_host_memory_bound(gpu, host)},
                           {"bytes_per_second", named_rates(gpu, host)}});
  }
  return all.dump(2) + '\n';
}

}  // namespace planeflow
