#include "readers/spool_cache.hpp"

#include <utility>

#include <planeflow/error.hpp>

namespace planeflow::datasets {

std::shared_ptr<Spool> SpoolCache::get(const std::filesystem::path& path, const Spool::Plan& plan,
                                       Interval wanted, const MakeDecode& make_decode) const {
  if (plan.in_order) {
    if (std::shared_ptr<Spool> spool = lasting(plan, wanted, make_decode)) return spool;
  }
  return recent_.get<Spool>(0, plan.bytes(), [&] {
    was_recent_ = true;
    return std::make_shared<Spool>(path, plan, make_decode());
  });
}

std::shared_ptr<Spool> SpoolCache::lasting(const Spool::Plan& plan, Interval wanted,
                                           const MakeDecode& make_decode) const {
  // A run in order starts each file at or near its first sample, in every epoch.
  constexpr std::size_t least_skipped_per_wanted = 2;
  std::unique_lock lock(mutex_);
  // Taken first, since another thread may be making the recent one just now.
  const bool was_recent = was_recent_;
  if (lasting_ || wanted.first < least_skipped_per_wanted * wanted.count || recent_.has(0))
    return lasting_;
  // One spool that went too early shows that the reads jump. The other files need not lose one too.
  if (!was_recent && !has_shared_spools()) return nullptr;
  std::optional<SpoolSpace> space = shared_spool_space(plan.bytes());
  if (!space) return nullptr;
  auto spool = lasting_ = std::make_shared<Spool>(std::move(*space), plan, make_decode());
  lock.unlock();
  try {
    // Thousands of spools cannot each hold a decoder and its open file.
    spool->decode_all();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The first read that reaches the fault gets the error again.
  }
  return spool;
}

}  // namespace planeflow::datasets
