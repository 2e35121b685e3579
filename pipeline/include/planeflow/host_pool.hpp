#pragma once

#include <cstddef>
#include <memory>

#include <planeflow/detail/checked.hpp>
#include <planeflow/memory.hpp>

namespace planeflow {
namespace detail {
class Recycler;
}

/// Lends arrays for results, and keeps their memory when they are destroyed. The next array of
/// about that size then needs no page faults. Memory that is lent again is also pinned, once, so
/// that a GPU downloads straight into it. The pool never starts CUDA for that.
///
/// Copies of a pool share its memory, and any number of threads may use them. An array may outlive
/// them all.
class HostPool {
 public:
  /// It keeps at most `budget` bytes that are not lent. At most `pinned_budget` bytes are pinned,
  /// lent or not. Neither limits what it lends.
  HostPool(std::size_t budget, std::size_t pinned_budget);
  explicit HostPool(std::size_t budget) : HostPool(budget, budget) {}
  // There is no move, which would leave a pool that cannot lend.
  HostPool(const HostPool&) = default;
  HostPool& operator=(const HostPool&) = default;
  ~HostPool() = default;

  /// Uninitialised: it may hold an earlier result.
  template <class T>
  [[nodiscard]] HostArray<T> lend(std::size_t size) {
    return HostArray<T>(lend_bytes(detail::checked_product(size, sizeof(T))), size);
  }

  /// Frees the memory that is not lent.
  void clear();

  /// What counts against each budget now.
  [[nodiscard]] std::size_t kept_bytes() const;
  [[nodiscard]] std::size_t pinned_bytes() const;

 private:
  detail::Owned lend_bytes(std::size_t bytes);

  std::shared_ptr<detail::Recycler> recycler_;
};

}  // namespace planeflow
