#include "common/cuda_fft.hpp"

#include <cufft.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "device.hpp"
#include "sizes.hpp"

namespace planeflow::detail {
namespace {

void check(cufftResult status, const char* call) {
  if (status == CUFFT_SUCCESS) return;
  const bool no_memory = status == CUFFT_ALLOC_FAILED;
  throw EngineError(no_memory ? Error::Kind::out_of_memory : Error::Kind::device,
                    fmt::format("{} failed with cuFFT error {}{}", call, static_cast<int>(status),
                                no_memory ? ": out of memory" : ""));
}

class PlanHandle {
 public:
  PlanHandle() { check(cufftCreate(&handle_), "cufftCreate"); }
  PlanHandle(const PlanHandle&) = delete;
  PlanHandle& operator=(const PlanHandle&) = delete;
  ~PlanHandle() { cufftDestroy(handle_); }

  [[nodiscard]] cufftHandle get() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

struct FftPlan {
  FftPlan(cufftType type, std::size_t size, std::size_t batch, cudaStream_t stream) {
    auto length = static_cast<long long>(size);
    check(cufftSetAutoAllocation(handle.get(), 0), "cufftSetAutoAllocation");
    check(cufftMakePlanMany64(handle.get(), 1, &length, nullptr, 1, 0, nullptr, 1, 0, type,
                              static_cast<long long>(batch), &work_bytes),
          "cufftMakePlanMany64");
    check(cufftSetStream(handle.get(), stream), "cufftSetStream");
  }

  PlanHandle handle;
  std::size_t work_bytes = 0;
};

cufftComplex* as_cufft(Complex* values) { return reinterpret_cast<cufftComplex*>(values); }

}  // namespace

std::size_t CudaFft::padded(std::size_t batch) {
  return round_up(batch, std::max<std::size_t>(std::bit_floor(batch) / 4, 1));
}

int CudaFft::plan(bool real, std::size_t size, std::size_t batch) {
  const cufftType type = real ? CUFFT_R2C : CUFFT_C2C;
  const auto& plan =
      chunk_->state<FftPlan>(fmt::format("{} {} {}", real, size, padded(batch)),
                             [&] { return FftPlan(type, size, padded(batch), chunk_->stream); });
  if (plan.work_bytes > work_.size()) {
    work_ = {chunk_->scratch<std::byte>(plan.work_bytes), plan.work_bytes};
  }
  check(cufftSetWorkArea(plan.handle.get(), work_.data()), "cufftSetWorkArea");
  return plan.handle.get();
}

void CudaFft::forward(Complex* data, std::size_t size, std::size_t batch) {
  check(cufftExecC2C(plan(false, size, batch), as_cufft(data), as_cufft(data), CUFFT_FORWARD),
        "cufftExecC2C");
}

void CudaFft::inverse(Complex* data, std::size_t size, std::size_t batch) {
  check(cufftExecC2C(plan(false, size, batch), as_cufft(data), as_cufft(data), CUFFT_INVERSE),
        "cufftExecC2C");
}

void CudaFft::forward(float* in, Complex* out, std::size_t size, std::size_t batch) {
  check(cufftExecR2C(plan(true, size, batch), in, as_cufft(out)), "cufftExecR2C");
}

}  // namespace planeflow::detail
