#include "stores/accumulate_store.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#include "base/isolate.hpp"
#include "stores/result_stores.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t usual_stripe_bytes = 256 * KiB;
/// What a thread has to copy of the result to be worth waking.
constexpr std::size_t least_share = 2 * MiB;

}  // namespace

AccumulateStore::AccumulateStore(const BoundData& binding, const StoreUse& use)
    : place_(binding.place<place::Accumulated>()),
      total_(binding.layout.total_bytes()),
      stripe_bytes_(cut_between(binding.spec.dtype.bytes, 0, usual_stripe_bytes)),
      threads_(use.device != nullptr ? 1 : use.threads),
      result_(open_store(*binding.whole, use)),
      stripes_(divide_up(total_.size(), stripe_bytes_)) {
  for (std::size_t index = 0; index < stripes_.size(); ++index) {
    const std::size_t bytes = total_of(index).size();
    const auto take = [this, index, bytes](const std::byte* parts, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) combine(index, parts + i * bytes);
    };
    const DType dtype = binding.spec.dtype;
    stripes_[index].parts = ordered_store(dtype, bytes / dtype.bytes, take, use);
  }
}

std::span<std::byte> AccumulateStore::total_of(std::size_t stripe) {
  const std::size_t begin = stripe * stripe_bytes_;
  return {total_.data() + begin, std::min(stripe_bytes_, total_.size() - begin)};
}

void AccumulateStore::combine(std::size_t stripe, const std::byte* part) {
  const std::span<std::byte> total = total_of(stripe);
  if (!std::exchange(stripes_[stripe].has_begun, true)) {
    if (takes_totals_) return static_cast<void>(std::memcpy(total.data(), part, total.size()));
    read(0, total);
  }
  std::unique_lock lock(combining_, std::defer_lock);
  if (!place_->combination.is_stateless) lock.lock();
  place_->combination.on_host(total.data(), part, total.size() / place_->identity.size());
}

void AccumulateStore::read(std::size_t offset, std::span<std::byte> to) {
  const std::vector<std::byte>& identity = place_->identity;
  std::size_t done = std::min(identity.size(), to.size());
  for (std::size_t i = 0; i < done; ++i) to[i] = identity[(offset + i) % identity.size()];
  // Each copy is of whole elements, and comes from the cache.
  for (std::size_t run = done; done < to.size(); done += run) {
    run = std::min({done, stripe_bytes_, to.size() - done});
    std::memcpy(&to[done], to.data(), run);
  }
}

void AccumulateStore::write(std::size_t offset, std::span<const std::byte> from) {
  while (!from.empty()) {
    const std::size_t stripe = offset % total_.size() / stripe_bytes_;
    const std::size_t at = offset % total_.size() % stripe_bytes_;
    const std::size_t size = total_of(stripe).size();
    const std::size_t bytes = std::min(size - at, from.size());
    stripes_[stripe].parts->write(offset / total_.size() * size + at, from.first(bytes));
    offset += bytes;
    from = from.subspan(bytes);
  }
}

std::size_t AccumulateStore::cut(std::size_t offset, std::size_t limit) const {
  const std::size_t between_stripes = limit - limit % total_.size() % stripe_bytes_;
  return between_stripes > offset ? between_stripes : limit;
}

void AccumulateStore::commit() {
  if (!stripes_.empty() && !stripes_.front().has_begun) read(0, total_);
  std::size_t threads = std::min(threads_, total_.size() / least_share);
  if (threads < 2 || !is_tbb_usable()) return result_->write(0, total_);
  threads = std::min(threads, tbb_threads());
  const auto copy = [this](std::size_t begin) {
    result_->write(begin, {&total_[begin], std::min(least_share, total_.size() - begin)});
  };
  tbb::task_arena(static_cast<int>(threads)).execute([&] {
    isolate([&] { tbb::parallel_for(std::size_t{0}, total_.size(), least_share, copy); });
  });
}

}  // namespace planeflow::detail
