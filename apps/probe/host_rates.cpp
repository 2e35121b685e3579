#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

#include "clock.hpp"
#include "host/pages.hpp"
#include "host/threads.hpp"
#include "probe/rates.hpp"
#include "sizes.hpp"
#include "staging/copy.hpp"

namespace planeflow::probe {
namespace {

using detail::huge_page_bytes;

/// Calls `visit(offset, bytes)` on each huge page, from so many threads.
void share(std::size_t bytes, std::size_t threads,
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

void touch(HostArray<std::byte>& memory, std::size_t threads) {
  share(memory.size(), threads,
        [&](std::size_t at, std::size_t bytes) { detail::touch_pages(&memory[at], bytes); });
}

}  // namespace

double seconds_of(const std::function<void()>& action) {
  const double began = detail::now();
  action();
  return detail::now() - began;
}

double first_touch_seconds(std::size_t bytes, std::size_t threads, bool huge_pages) {
  HostArray<std::byte> memory;
  return seconds_of([&] {
    memory = HostArray<std::byte>(bytes);
    if (!huge_pages) madvise(memory.data(), bytes, MADV_NOHUGEPAGE);
    touch(memory, threads);
  });
}

double copy_seconds(HostArray<std::byte>& to, const HostArray<std::byte>& from, std::size_t threads,
                    bool fresh) {
  return seconds_of([&] {
    share(to.size(), threads, [&](std::size_t at, std::size_t bytes) {
      detail::copy_bytes(&to[at], &from[at % from.size()], bytes,
                         fresh ? detail::Destination::fresh : detail::Destination::streamed);
      detail::finish_copies();
    });
  });
}

HostArray<std::byte> touched_array(std::size_t bytes) {
  HostArray<std::byte> memory(bytes);
  touch(memory, detail::usable_threads());
  return memory;
}

std::string huge_page_setting() {
  std::ifstream file("/sys/kernel/mm/transparent_hugepage/enabled");
  for (std::string word; file >> word;) {
    if (word.starts_with('[')) return word.substr(1, word.size() - 2);
  }
  return "unknown";
}

}  // namespace planeflow::probe
