#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <planeflow/detail/store.hpp>

#include "plan/bindings.hpp"

namespace planeflow::detail {

/// How a job is going to read or write a store.
struct StoreUse {
  /// The job moves more than the caches hold.
  bool large = false;
  /// The memory has never been touched.
  bool fresh = false;
  /// Each item is accessed once, and all of it in one call.
  bool whole_items = false;
};

/// The store of any binding but a resident. It refers to `binding`.
std::unique_ptr<Store> open_store(const BoundData& binding, StoreUse use);

/// The caller's memory: contiguous, strided or separate.
std::unique_ptr<Store> memory_store(const BoundData& binding, StoreUse use);

/// The function of `produce` or `consume`.
std::unique_ptr<Store> callback_store(const BoundData& binding, StoreUse use);

/// Whether a large output has never been touched. If so, asks for huge pages on it.
bool prepare_fresh_output(const BoundData& binding);

}  // namespace planeflow::detail
