#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <planeflow/transform.hpp>

#include "common/host_support.hpp"
#include "steps/fusion.hpp"
#include "transforms/filter_bank/fused_groups.hpp"

namespace planeflow::detail {

/// Of the scratch, for each tile whose rows are summed.
constexpr std::size_t sum_plan_bytes = 48;

struct HostFilters;

void filter_on_host(const FilterBank& bank, Coefficients kind, SharedTables<HostFilters>& shared,
                    const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch);
std::size_t filter_host_scratch(const FilterBank& bank, const ScratchRequest& request);

/// `epilogue` has to be empty unless the fused kernels take all rows.
void filter_on_cuda(const FilterBank& bank, Coefficients kind, const Epilogue& epilogue,
                    const CudaChunk& chunk, const Batch<TransformWork>& batch,
                    Span<std::byte> scratch);
std::size_t filter_cuda_scratch(const FilterBank& bank, const ScratchRequest& request);

/// What the fused kernels and cuFFT share of a batch.
struct FilterJob {
  const FilterBank& bank;
  Coefficients kind{};
  const CudaChunk& chunk;
  const Batch<TransformWork>& batch;
  /// Each tile's `normalising_factor`.
  const float* factors = nullptr;
  Span<std::byte> scratch;

  /// Tiles that are not alike are whole planes, which may differ in their number of rows.
  [[nodiscard]] Interval rows() const {
    return batch.count() == 1 || batch.alike() ? bank.rows_of(batch[0].out)
                                               : Interval{0, bank.rows()};
  }
};

void filter_fused(const FilterJob& job, const FusedGroups& groups, const Epilogue& epilogue);
void filter_short_on_cuda(const FilterJob& job, const FusedGroups& groups,
                          const Epilogue& epilogue);
bool has_quick_tensor_cores(int device);
/// For some `members` of the bank's rows `by_reach`, and tiles of up to `widest` columns.
void filter_directly_on_cuda(const FilterJob& job, const Epilogue& epilogue,
                             std::span<const std::size_t> by_reach, Interval members,
                             std::size_t widest);

inline std::size_t longest_signal(const Batch<TransformWork>& batch) {
  std::size_t longest = 0;
  for (std::size_t i = 0; i < (batch.alike() ? 1 : batch.count()); ++i) {
    longest = std::max(longest, batch[i].in.length);
  }
  return longest;
}

}  // namespace planeflow::detail
