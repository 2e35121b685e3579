#pragma once

#include <cstddef>

#include "common/host_support.hpp"
#include "scalogram/filters.hpp"

namespace planeflow::detail {

struct HostFilters;

void filter_on_host(const FilterBank& bank, SharedTables<HostFilters>& shared,
                    const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch);
std::size_t filter_host_scratch(const FilterBank& bank, const ScratchRequest& request);

void filter_on_cuda(const FilterBank& bank, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch);
std::size_t filter_cuda_scratch(const FilterBank& bank, const ScratchRequest& request);

}  // namespace planeflow::detail
