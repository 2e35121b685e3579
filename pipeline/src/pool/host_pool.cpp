#include <planeflow/host_pool.hpp>

#include "pool/recycler.hpp"

namespace planeflow {

HostPool::HostPool(std::size_t budget, std::size_t pinned_budget)
    : recycler_(
          std::make_shared<detail::Recycler>(budget, pinned_budget, detail::started_cuda_device)) {}

detail::Owned HostPool::lend_bytes(std::size_t bytes) { return recycler_->lend(bytes); }
void HostPool::clear() { recycler_->clear(); }
std::size_t HostPool::kept_bytes() const { return recycler_->kept_bytes(); }
std::size_t HostPool::pinned_bytes() const { return recycler_->pinned_bytes(); }

}  // namespace planeflow
