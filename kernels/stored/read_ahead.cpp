#include "stored/read_ahead.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

constexpr std::size_t bytes_ahead = 128 * MiB;
/// Linux cuts a longer request down to a device's own limit, which is this by default.
constexpr std::size_t longest_request = 128 * KiB;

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

void ReadAhead::will_need(const File& file, Interval bytes) {
  for (std::size_t at = bytes.first; at < bytes.end(); at += longest_request) {
    posix_fadvise(file.descriptor(), static_cast<off_t>(at),
                  static_cast<off_t>(std::min(longest_request, bytes.end() - at)),
                  POSIX_FADV_WILLNEED);
  }
}

}  // namespace planeflow::detail
