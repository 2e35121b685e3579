#pragma once

#include <cuda_runtime_api.h>

#include <span>
#include <string>

#include <planeflow/error.hpp>

namespace planeflow::detail {

/// For destructors, which may run after CUDA has shut down. The error is cleared, so that the
/// caller's next `cudaGetLastError` does not find it.
inline void ignore_cuda(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

/// Clears the error too, and throws an `Error` that names it and the call.
inline void check_cuda(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  ignore_cuda(status);
  throw Error(
      status == cudaErrorMemoryAllocation ? Error::Kind::out_of_memory : Error::Kind::device,
      std::string(call) + " failed with " + cudaGetErrorName(status) + ": " +
          cudaGetErrorString(status));
}

/// These two wait for the stream.
template <class T>
void upload_now(std::span<const T> from, T* on_device, cudaStream_t stream) {
  check_cuda(
      cudaMemcpyAsync(on_device, from.data(), from.size_bytes(), cudaMemcpyHostToDevice, stream),
      "uploading to a stage");
  check_cuda(cudaStreamSynchronize(stream), "work on the GPU");
}

template <class T>
void download_now(const T* on_device, std::span<T> to, cudaStream_t stream) {
  check_cuda(cudaMemcpyAsync(to.data(), on_device, to.size_bytes(), cudaMemcpyDeviceToHost, stream),
             "downloading a tile's measurements");
  check_cuda(cudaStreamSynchronize(stream), "work on the GPU");
}

}  // namespace planeflow::detail
