#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <planeflow/memory.hpp>

#include "stores/stores.hpp"

namespace planeflow::detail {

/// The partial results of an `accumulate`, one after another. Each reads as the identity, and what
/// is written is combined in order. A large result is cut into stripes, each with an order of its
/// own, so that many threads combine at once and no partial result has to be whole on the host.
class AccumulateStore final : public Store {
 public:
  AccumulateStore(const BoundData& binding, const StoreUse& use);

  /// Before any write: says that each partial result is a GPU's total, which began as the identity.
  void take_totals() { takes_totals_ = true; }

  void read(std::size_t offset, std::span<std::byte> to) override;
  void write(std::size_t offset, std::span<const std::byte> from) override;
  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override;
  /// Sets the caller's result, which nothing else touches.
  void commit() override;

 private:
  struct Stripe {
    /// This stripe of each partial result, one after another.
    std::unique_ptr<Store> parts;
    bool has_begun = false;
  };

  std::span<std::byte> total_of(std::size_t stripe);
  void combine(std::size_t stripe, const std::byte* part);

  const place::Accumulated* place_;
  HostArray<std::byte> total_;
  std::size_t stripe_bytes_;
  std::size_t threads_;
  bool takes_totals_ = false;
  std::unique_ptr<Store> result_;
  std::vector<Stripe> stripes_;
  /// Held while a `combine` that has state runs.
  std::mutex combining_;
};

}  // namespace planeflow::detail
