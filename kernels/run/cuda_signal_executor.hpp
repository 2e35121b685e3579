#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "run/cuda_values.hpp"
#include "run/signal_executor.hpp"

namespace planeflow::detail {

/// The one list of works in a GPU's memory, which serves each launch in turn.
class WorkTable {
 public:
  WorkTable(void* on_device, cudaStream_t stream) : on_device_(on_device), stream_(stream) {}

  /// `works` must stay until the batch has been launched.
  template <class Work>
  Batch<Work> upload(std::span<const Work> works) {
    ++uploads_;
    upload_by_launch(std::as_bytes(works), on_device_, stream_);
    return {works.size(), works.data(), static_cast<const Work*>(on_device_)};
  }

  /// It changes whenever the list does.
  [[nodiscard]] std::size_t uploads() const { return uploads_; }

 private:
  void* on_device_;
  cudaStream_t stream_;
  std::size_t uploads_ = 0;
};

class CudaSignalExecutor final : public SignalExecutor {
 public:
  /// The table and the array of moments have room for `most` tiles. Unless the host has checked the
  /// samples, a load that loses them beside their offset gives NaN.
  CudaSignalExecutor(const CudaChunk& chunk, WorkTable& table, Moments* moments, std::size_t most,
                     bool are_checked)
      : chunk_(&chunk), table_(&table), moments_(moments), most_(most), are_checked_(are_checked) {}

  [[nodiscard]] Backend backend() const override { return Backend::cuda; }
  std::vector<Moments> moments(DType stored, std::span<const LoadWork> loads) override;
  void load(DType stored, std::span<const LoadWork> loads, const Rounding& rounding,
            std::span<const Moments> known) override;
  void apply(const SignalStep& step, std::span<const StepWork> tiles) override;

  /// Of up to `most` loads.
  Batch<LoadWork> batch_of(std::span<const LoadWork> loads);

 private:
  Batch<StepWork> batch_of(std::span<const StepWork> tiles);

  const CudaChunk* chunk_;
  WorkTable* table_;
  Moments* moments_;
  std::size_t most_;
  bool are_checked_;
};

}  // namespace planeflow::detail
