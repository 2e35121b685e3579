#pragma once

// An `accumulate` whose partial results are combined on the GPUs. Each GPU keeps a total beside the
// job's constants, and its stages follow one another as with a carry. Chunks take the GPUs in turn,
// so that no order depends on timing. Only the totals cross the link.

#include <cstddef>

#include "device/device.hpp"
#include "plan/bindings.hpp"

namespace planeflow::detail {

/// Whether the binding is an `accumulate` that so many GPUs can keep totals of.
bool can_keep_totals(const BoundData& binding, std::size_t devices);

/// Whether the identity of an `accumulate` has only zero bits.
bool starts_as_zeros(const BoundData& binding);

/// Enqueues work on the total of an `accumulate`, on a chunk's lane.
class DeviceTotal {
 public:
  DeviceTotal(const BoundData& binding, Stream& stream, const CudaChunk& chunk)
      : binding_(&binding), stream_(&stream), chunk_(&chunk) {}

  /// Sets a total or a partial result to the identity.
  void reset(std::byte* result) const;
  void combine(std::byte* total, const std::byte* part) const;

 private:
  void call(std::byte* total, const std::byte* part) const;

  const BoundData* binding_;
  Stream* stream_;
  const CudaChunk* chunk_;
};

}  // namespace planeflow::detail
