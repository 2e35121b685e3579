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

inline void wait_for(const Stream& stream) { cuda(cudaStreamSynchronize(stream.get())); }

template <class T>
void upload(T* device, const T* host, std::size_t size, cudaStream_t stream) {
  cuda(cudaMemcpyAsync(device, host, size * sizeof(T), cudaMemcpyHostToDevice, stream));
}

template <class T>
void download(T* host, const T* device, std::size_t size, cudaStream_t stream) {
  cuda(cudaMemcpyAsync(host, device, size * sizeof(T), cudaMemcpyDeviceToHost, stream));
}

#ifdef __CUDACC__
template <class Functor, class T>
__global__ void apply_kernel(Functor functor, T* data, std::size_t size) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += step)
    data[i] = functor(data[i]);
}

/// Blocks of 256 threads for a kernel that strides over `size` elements, as many as `elementwise`
/// launches.
inline unsigned blocks_for(std::size_t size) {
  return static_cast<unsigned>(std::min<std::size_t>(size / 1024 + 1, 1U << 16U));
}

/// In place.
template <class Functor, class T>
void launch(Functor functor, T* data, std::size_t size, cudaStream_t stream) {
  apply_kernel<<<blocks_for(size), 256, 0, stream>>>(functor, data, size);
  cuda(cudaGetLastError());
}

template <class Word>
__global__ void copy_kernel(Word* to, const Word* from, std::size_t size) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += step)
    to[i] = from[i];
}

/// A kernel takes only pinned memory, in aligned words of 16 bytes.
enum class Download { copy_engine, kernel };

/// Enqueues the upload, the kernel and the download.
template <class Functor, class T>
void round_trip(Functor functor, const T* from, T* device, T* to, std::size_t size,
                cudaStream_t stream, Download way = Download::copy_engine) {
  upload(device, from, size, stream);
  launch(functor, device, size, stream);
  if (way == Download::copy_engine) return download(to, device, size, stream);
  const std::size_t words = size * sizeof(T) / sizeof(int4);
  copy_kernel<<<static_cast<unsigned>(std::min<std::size_t>(words / 256 + 1, 128)), 256, 0,
                stream>>>(reinterpret_cast<int4*>(to), reinterpret_cast<const int4*>(device),
                          words);
}
#endif

}  // namespace bench
