#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "device/device.hpp"
#include "plan/bindings.hpp"
#include "plan/columns.hpp"
#include "stores/copy.hpp"
#include "stores/store.hpp"

namespace planeflow::detail {

/// How a job is going to read or write a store.
struct StoreUse {
  /// The job moves more than the caches hold.
  bool large = false;
  /// Its upload slots stay in the last-level cache all the same.
  bool recycles_slots = false;
  /// The memory has never been touched.
  bool fresh = false;
  /// Each item is read once, and no read starts or ends within one unless `cut` says so.
  bool each_item_once = false;
  /// No `cut` may make a single read or write larger than this.
  std::size_t largest_copy = SIZE_MAX;
  /// How far a source that has to be buffered may be read ahead of what is asked for.
  std::size_t read_ahead = MiB;
  /// Set if the binding is in device memory.
  Device* device = nullptr;
  /// The job's.
  std::size_t threads = 1;
  /// Whether items may be read before their chunk starts, and written after it has ended.
  bool has_errands = false;

  /// Of a read, and of a write to memory that has been touched.
  [[nodiscard]] Destination slots() const {
    return large && recycles_slots ? Destination::recycled : memory();
  }
  [[nodiscard]] Destination memory() const {
    return large ? Destination::streamed : Destination::cached;
  }

  /// Whether the slots hold whole items of this size, and enough to keep half of the threads busy.
  [[nodiscard]] bool slots_suit(std::size_t item_bytes) const;
  /// How many items of this size a store's errands may hold.
  [[nodiscard]] std::size_t errand_items(std::size_t item_bytes) const;

  /// What copies are multiples of: an element, unless that is too large.
  [[nodiscard]] std::size_t unit(std::size_t element_bytes) const {
    return element_bytes <= largest_copy ? element_bytes : 1;
  }
};

/// The store of an input, output, inout, constant or carry. That of columns is their matrix's. It
/// refers to `binding`, as all below do to their arguments.
std::unique_ptr<Store> open_store(const BoundData& binding, StoreUse use);

/// The caller's memory: contiguous, strided or separate.
std::unique_ptr<Store> memory_store(const BoundData& binding, StoreUse use);
std::unique_ptr<Store> source_store(std::shared_ptr<Source> source, StoreUse use);
std::unique_ptr<Store> sink_store(std::shared_ptr<Sink> sink, StoreUse use);
/// The regions or windows of `binding.whole`, whose store is `whole`.
std::unique_ptr<Store> region_store(const BoundData& binding, std::shared_ptr<Store> whole,
                                    StoreUse use);
/// Some `columns` of `binding`, whose store is `matrix`, packed row after row. Beyond the matrix's
/// ends they can only be read. Its runs have this `gap`.
std::unique_ptr<Store> column_store(const BoundData& binding, Store& matrix,
                                    const ColumnRange& columns, const StoreUse& use,
                                    std::size_t gap);
/// All `bytes` of `inner` in one piece of host memory, into which its first `address` reads them.
std::unique_ptr<Store> packed_store(std::unique_ptr<Store> inner, std::size_t bytes);
/// Shows what is read from `inner` to the binding's inspector.
std::unique_ptr<Store> inspected_store(const BoundData& binding, std::unique_ptr<Store> inner);

/// The halo beyond the ends of `binding`, whose store is `own`: first all that lies before its
/// first item, and then all after its last. Not for zeros.
std::unique_ptr<Store> edge_store(const BoundData& binding, Store& own, StoreUse use);
/// Memory on a GPU, which `memory` describes, as the host reads and writes it.
std::unique_ptr<Store> device_store(std::unique_ptr<Store> memory, Device& device);

/// What the binding's memory is to `device`: `pinned` only if all of it is, in one piece.
Location locate(const BoundData& binding, Device& device);

/// A `cut` between the items of `layout`.
std::size_t cut_between(const Layout& layout, std::size_t offset, std::size_t limit);

/// Whether a large output has never been touched. If so, asks for huge pages on it.
bool prepare_fresh_output(const BoundData& output);

}  // namespace planeflow::detail
