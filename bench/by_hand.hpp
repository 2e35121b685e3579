#pragma once

// What the hand-written CUDA rivals share.

#include <cuda_runtime_api.h>

#include <memory>

#include "cuda/context.hpp"
#include "suite.hpp"

namespace bench {

inline void cuda(cudaError_t status) { pf::detail::check(status, "a rival's CUDA call"); }

template <class T>
std::shared_ptr<T> device_array(std::size_t size) {
  void* data = nullptr;
  cuda(cudaMalloc(&data, size * sizeof(T)));
  return {static_cast<T*>(data), cudaFree};
}

template <class T>
std::shared_ptr<T> malloc_host(std::size_t size, unsigned flags = cudaHostAllocDefault) {
  void* data = nullptr;
  cuda(cudaHostAlloc(&data, size * sizeof(T), flags));
  return {static_cast<T*>(data), cudaFreeHost};
}

inline pf::detail::StreamHandle new_stream() {
  cudaStream_t stream = nullptr;
  cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return pf::detail::StreamHandle(stream);
}

template <class T>
void copy_async(T* to, const T* from, std::size_t size, cudaStream_t stream) {
  cuda(cudaMemcpyAsync(to, from, size * sizeof(T), cudaMemcpyDefault, stream));
}

}  // namespace bench
