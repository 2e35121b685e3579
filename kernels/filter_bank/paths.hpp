#pragma once

#include <algorithm>
#include <cstddef>

#include <planeflow/transform.hpp>

#include "common/host_support.hpp"
#include "filter_bank/filter_bank.hpp"

namespace planeflow::detail {

struct HostFilters;

void filter_on_host(const FilterBank& bank, Coefficients kind, SharedTables<HostFilters>& shared,
                    const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch);
std::size_t filter_host_scratch(const FilterBank& bank, const ScratchRequest& request);

void filter_on_cuda(const FilterBank& bank, Coefficients kind, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch);
std::size_t filter_cuda_scratch(const FilterBank& bank, const ScratchRequest& request);

inline std::size_t longest_signal(const Batch<TransformWork>& batch) {
  std::size_t longest = 0;
  for (std::size_t i = 0; i < (batch.alike() ? 1 : batch.count()); ++i) {
    longest = std::max(longest, batch[i].in.length);
  }
  return longest;
}

}  // namespace planeflow::detail
