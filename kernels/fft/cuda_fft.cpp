#include "fft/cuda_fft.hpp"

#include <cufft.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include <planeflow/detail/sizes.hpp>

#include "common/cuda_capture.hpp"

namespace planeflow::detail {
namespace {

void check_cufft(cufftResult status, const char* call) {
  if (status == CUFFT_SUCCESS) return;
  const bool no_memory = status == CUFFT_ALLOC_FAILED;
  throw Error(no_memory ? Error::Kind::out_of_memory : Error::Kind::device,
              fmt::format("{} failed with cuFFT error {}{}", call, static_cast<int>(status),
                          no_memory ? ": out of memory" : ""));
}

class PlanHandle {
 public:
  PlanHandle() { check_cufft(cufftCreate(&handle_), "cufftCreate"); }
  PlanHandle(const PlanHandle&) = delete;
  PlanHandle& operator=(const PlanHandle&) = delete;
  ~PlanHandle() { cufftDestroy(handle_); }

  [[nodiscard]] cufftHandle get() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

struct FftPlan {
  FftPlan(std::size_t size, std::size_t batch) {
    auto length = static_cast<long long>(size);
    check_cufft(cufftSetAutoAllocation(handle.get(), 0), "cufftSetAutoAllocation");
    check_cufft(cufftMakePlanMany64(handle.get(), 1, &length, nullptr, 1, 0, nullptr, 1, 0,
                                    CUFFT_C2C, static_cast<long long>(batch), &work_bytes),
                "cufftMakePlanMany64");
  }

  PlanHandle handle;
  std::size_t work_bytes = 0;
  /// A graph refers to the plan's tables for as long as it lives.
  bool is_in_graph = false;
};

/// All plans of a lane are one state. Signals of unequal lengths need more of them than a lane
/// keeps states, and would else make each plan again and again.
using FftPlans = std::map<std::tuple<std::size_t, std::size_t>, FftPlan>;
constexpr std::size_t most_plans = 1024;

cufftComplex* as_cufft(Complex* values) { return reinterpret_cast<cufftComplex*>(values); }

}  // namespace

std::size_t CudaFft::padded(std::size_t batch) {
  return round_up(batch, std::max<std::size_t>(std::bit_floor(batch) / 4, 1));
}

int CudaFft::plan(std::size_t size, std::size_t batch) {
  auto& plans = chunk_->state<FftPlans>("cuFFT plans", [] { return FftPlans(); });
  const std::tuple key{size, padded(batch)};
  const bool is_captured = is_being_captured(chunk_->stream);
  if (plans.size() >= most_plans && !plans.contains(key) && !is_captured) {
    check_cuda(cudaStreamSynchronize(chunk_->stream), "work on the GPU");
    std::erase_if(plans, [](const auto& entry) { return !entry.second.is_in_graph; });
  }
  FftPlan& plan = plans.try_emplace(key, size, padded(batch)).first->second;
  plan.is_in_graph |= is_captured;
  check_cufft(cufftSetStream(plan.handle.get(), chunk_->stream), "cufftSetStream");
  if (plan.work_bytes > work_.size()) {
    work_ = {chunk_->scratch<std::byte>(plan.work_bytes), plan.work_bytes};
  }
  check_cufft(cufftSetWorkArea(plan.handle.get(), work_.data()), "cufftSetWorkArea");
  return plan.handle.get();
}

void CudaFft::forward(Complex* data, std::size_t size, std::size_t batch) {
  check_cufft(cufftExecC2C(plan(size, batch), as_cufft(data), as_cufft(data), CUFFT_FORWARD),
              "cufftExecC2C");
}

void CudaFft::inverse(Complex* data, std::size_t size, std::size_t batch) {
  check_cufft(cufftExecC2C(plan(size, batch), as_cufft(data), as_cufft(data), CUFFT_INVERSE),
              "cufftExecC2C");
}

}  // namespace planeflow::detail
