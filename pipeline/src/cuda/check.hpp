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
  const bool has_no_code =
      status == cudaErrorUnsupportedPtxVersion || status == cudaErrorNoKernelImageForDevice;
  throw EngineError(
      status == cudaErrorMemoryAllocation ? Error::Kind::out_of_memory : Error::Kind::device,
      std::string(call) + " failed with " + cudaGetErrorName(status) + ": " +
          cudaGetErrorString(status) +
          (has_no_code ? "; the program has no machine code for this GPU, and a driver that is "
                         "older than the compiler cannot make any: build with this GPU in "
                         "CMAKE_CUDA_ARCHITECTURES, or update the driver"
                       : ""));
}

/// For the answer to a query of an event or a stream.
inline bool has_ended(cudaError_t status) {
  if (status != cudaErrorNotReady) check(status, "work on the GPU");
  return status == cudaSuccess;
}

}  // namespace planeflow::detail
