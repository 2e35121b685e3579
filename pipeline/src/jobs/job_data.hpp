#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <planeflow/report.hpp>

#include "device/device.hpp"
#include "plan/plan.hpp"
#include "stores/accumulate_store.hpp"
#include "stores/feed_store.hpp"
#include "stores/result_stores.hpp"

namespace planeflow::detail {

/// A job's way to one binding's data.
struct BindingData {
  Location location{};
  /// Whether it is an output that has never been touched.
  bool fresh = false;
  /// Whether it is a constant of which a job on the host makes one packed copy for all chunks.
  bool packed = false;
  StoreUse use{};
  std::unique_ptr<Store> store{};
  /// The halo beyond the job's ends. Null if that is zeros, and for columns.
  std::unique_ptr<Store> edges{};

  [[nodiscard]] bool is_on_device() const { return location.kind == Location::Kind::device; }
  /// Only for an `accumulate`.
  [[nodiscard]] AccumulateStore& accumulated() const {
    return static_cast<AccumulateStore&>(*store);
  }
  /// Only for an `append`.
  [[nodiscard]] AppendStore& appended() const { return static_cast<AppendStore&>(*store); }
};

/// Finds out where each binding lies, and opens, commits and closes the stores.
class JobData {
 public:
  /// Keeps a reference to `bindings`.
  explicit JobData(const std::vector<BoundData>& bindings)
      : bindings_(&bindings), data_(bindings.size()) {}

  const BindingData& operator[](std::size_t binding) const { return data_[binding]; }
  /// Null unless the job has a `produce_until`.
  [[nodiscard]] FeedStore* feed() const { return feed_; }
  [[nodiscard]] bool has_fresh_output() const;

  /// Without a device, all memory is pageable.
  void locate(Device* device);

  /// No `cut` will make a copy larger than `largest_copy`. The flags are as in `StoreUse`.
  void open(const ChunkPlan& plan, Backend backend, bool large, bool recycles_slots,
            std::size_t largest_copy, std::size_t threads);

  /// A store of some of a binding's columns; see `column_store`.
  [[nodiscard]] std::unique_ptr<Store> columns(std::size_t binding, const ColumnRange& range,
                                               std::size_t gap = 0) const {
    return column_store((*bindings_)[binding], *data_[binding].store, range, data_[binding].use,
                        gap);
  }

  /// Where a chunk's edge before the job, and the one after it, start in `edges`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> edge_offsets(std::size_t binding,
                                                                 const Slice& slice) const;

  /// Tells the stores that this chunk and all before it have ended.
  void forget_before(const ChunkRange& chunk) const;

  /// After a job of so many items has succeeded: commits the stores, and reports their bytes.
  void commit(std::size_t items, Report& report) const;
  void close();

 private:
  const std::vector<BoundData>* bindings_;
  std::vector<BindingData> data_;
  Device* device_ = nullptr;
  FeedStore* feed_ = nullptr;
};

}  // namespace planeflow::detail
