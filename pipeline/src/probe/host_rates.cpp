#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "base/clock.hpp"
#include "base/median.hpp"
#include "base/pages.hpp"
#include "probe/rates.hpp"
#include "stores/copy.hpp"

namespace planeflow::detail {
namespace {

/// Calls `visit(offset, bytes)` on each huge page, from so many threads.
void share_huge_pages(std::size_t bytes, std::size_t threads,
                      const std::function<void(std::size_t, std::size_t)>& visit) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (std::size_t at = 0; (at = next.fetch_add(huge_page_bytes)) < bytes;) {
        visit(at, std::min(huge_page_bytes, bytes - at));
      }
    });
  }
}

void touch_in_parallel(HostArray<std::byte>& memory, std::size_t threads) {
  share_huge_pages(memory.size(), threads,
                   [&](std::size_t at, std::size_t bytes) { touch_pages(&memory[at], bytes); });
}

double first_touch_rate(std::size_t threads, bool huge_pages) {
  return median_rate(probe_bytes, [&] {
    HostArray<std::byte> memory;
    return seconds_of([&] {
      memory = HostArray<std::byte>(probe_bytes);
      if (!huge_pages) madvise(memory.data(), probe_bytes, MADV_NOHUGEPAGE);
      touch_in_parallel(memory, threads);
    });
  });
}

double copy_rate(HostArray<std::byte>& to, const HostArray<std::byte>& from, std::size_t threads,
                 Destination destination = Destination::streamed) {
  return median_rate(to.size(), [&] {
    if (destination == Destination::fresh) to = HostArray<std::byte>(to.size());
    return seconds_of([&] { drain_in_parallel(to, from, threads, destination); });
  });
}

std::string huge_page_setting() {
  std::ifstream file("/sys/kernel/mm/transparent_hugepage/enabled");
  for (std::string word; file >> word;) {
    if (word.starts_with('[')) return word.substr(1, word.size() - 2);
  }
  return "unknown";
}

}  // namespace

double seconds_of(const std::function<void()>& action) {
  const double began = now();
  action();
  return now() - began;
}

double median_rate(std::size_t bytes, const std::function<double()>& pass) {
  pass();
  return static_cast<double>(bytes) / median({pass(), pass(), pass()});
}

HostArray<std::byte> touched_array(std::size_t bytes, std::size_t threads) {
  HostArray<std::byte> memory(bytes);
  touch_in_parallel(memory, threads);
  return memory;
}

void drain_in_parallel(HostArray<std::byte>& to, const HostArray<std::byte>& from,
                       std::size_t threads, Destination destination) {
  share_huge_pages(to.size(), threads, [&](std::size_t at, std::size_t bytes) {
    copy_bytes(&to[at], &from[at % from.size()], bytes, destination);
    finish_copies();
  });
}

ProbeResult::Host measure_host(std::size_t threads) {
  ProbeResult::Host host{.threads = threads,
                         .huge_pages = huge_page_setting(),
                         .first_touch_small_pages = first_touch_rate(threads, false),
                         .first_touch = first_touch_rate(threads, true)};
  HostArray<std::byte> to = touched_array(probe_bytes, threads);
  HostArray<std::byte> from = touched_array(probe_bytes, threads);
  host.copy_one_thread = copy_rate(to, from, 1);
  host.copy = copy_rate(to, from, threads);
  // A drain reads from a ring that may well stay in the last cache.
  from = touched_array(Config().pinned_budget / 4, threads);
  host.drain = copy_rate(to, from, threads);
  host.drain_into_fresh_memory = copy_rate(to, from, threads, Destination::fresh);
  return host;
}

}  // namespace planeflow::detail
