#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "device/device.hpp"

namespace planeflow::detail {

/// For destructors, which may run after CUDA has shut down. The error is cleared, so that the
/// caller's next `cudaGetLastError` does not find it.
inline void ignore(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

/// Clears the error too, and throws an `EngineError` that names it and the call.
inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  ignore(status);
  throw EngineError(
      status == cudaErrorMemoryAllocation ? Error::Kind::out_of_memory : Error::Kind::device,
      std::string(call) + " failed with " + cudaGetErrorName(status) + ": " +
          cudaGetErrorString(status));
}

}  // namespace planeflow::detail
