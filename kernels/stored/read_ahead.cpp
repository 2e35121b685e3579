#include "stored/read_ahead.hpp"

#include <sys/resource.h>

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

constexpr std::size_t bytes_ahead = 128 * MiB;

long blocks_fetched_by_thread() {
  rusage used{};
  getrusage(RUSAGE_THREAD, &used);
  return used.ru_inblock;
}

}  // namespace

void ReadAhead::around(Interval part, const std::function<void()>& read) {
  const long fetched = blocks_fetched_by_thread();
  // Each thread asks for a few times what it reads, so that all share the work.
  for (std::size_t asked = asked_; part.first < cold_until_;) {
    const std::size_t first = std::max(asked, part.end());
    const std::size_t end = std::min({first + 4 * part.count, part.end() + bytes_ahead, total_});
    if (end <= first) break;
    if (!asked_.compare_exchange_weak(asked, end)) continue;
    ask_({first, end - first});
    break;
  }
  read();
  if (blocks_fetched_by_thread() > fetched) cold_until_ = part.end() + bytes_ahead;
}

}  // namespace planeflow::detail
