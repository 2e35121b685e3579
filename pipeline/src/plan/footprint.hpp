#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "plan/bindings.hpp"

namespace planeflow::detail {

/// The caller's memory that a job reads and writes. It does not refer to the bindings.
class Footprint {
 public:
  enum class Clash {
    none,
    order,        ///< The later job writes what the earlier one reads or writes.
    reads_output  ///< The later job reads what the earlier one writes.
  };

  /// Throws if a byte that the job writes belongs to two items, or to two bindings.
  explicit Footprint(const std::vector<BoundData>& bindings);

  [[nodiscard]] Clash clash_with(const Footprint& earlier) const;

 private:
  struct Extent {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::size_t binding = 0;
  };
  using Extents = std::vector<Extent>;

  struct Use {
    bool reads = false;
    bool writes = false;
    /// Of a strided binding, which is one extent, gaps included. Else 0.
    std::size_t width = 0;
    std::size_t pitch = 0;
    /// Of separate items, which are one extent from the lowest to the highest.
    std::shared_ptr<const std::vector<std::byte*>> items{};
    Lengths lengths{};
    std::size_t element_bytes = 0;
  };

  /// Returns whether its items are known not to overlap where that matters.
  bool add(const BoundData& binding);
  /// With an extent for each strided or separate item.
  [[nodiscard]] Extents exact() const;
  /// Two extents that share a byte, of which the first is written; or nulls.
  [[nodiscard]] std::pair<const Extent*, const Extent*> find_overlap(const Extents& sorted) const;
  [[nodiscard]] Clash find_clash(const Extents& own, const Footprint& earlier,
                                 const Extents& theirs) const;

  std::vector<Use> uses_;
  /// By their beginnings.
  Extents extents_;
};

}  // namespace planeflow::detail
