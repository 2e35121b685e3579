#pragma once

// What the hand-written CUDA rivals share.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

namespace bench {

inline void cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string("a CUDA call of the benchmark's own failed: ") +
                           cudaGetErrorString(status));
}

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

/// Pins memory until the result goes.
template <class T>
std::shared_ptr<void> host_register(T* data, std::size_t size) {
  cuda(cudaHostRegister(data, size * sizeof(T), cudaHostRegisterDefault));
  return {static_cast<void*>(data), cudaHostUnregister};
}

using Stream = std::shared_ptr<CUstream_st>;
using Event = std::shared_ptr<CUevent_st>;

inline Stream new_stream() {
  cudaStream_t stream = nullptr;
  cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

inline Event new_event() {
  cudaEvent_t event = nullptr;
  cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

template <class T>
void upload(T* device, const T* host, std::size_t size, cudaStream_t stream) {
  cuda(cudaMemcpyAsync(device, host, size * sizeof(T), cudaMemcpyHostToDevice, stream));
}

template <class T>
void download(T* host, const T* device, std::size_t size, cudaStream_t stream) {
  cuda(cudaMemcpyAsync(host, device, size * sizeof(T), cudaMemcpyDeviceToHost, stream));
}

template <class T>
void copy_async(T* to, const T* from, std::size_t size, cudaStream_t stream) {
  cuda(cudaMemcpyAsync(to, from, size * sizeof(T), cudaMemcpyDefault, stream));
}

}  // namespace bench
