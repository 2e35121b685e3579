#pragma once

// Streams and memory as a caller makes them, with the CUDA runtime.

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace planeflow::test {

inline void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline std::shared_ptr<CUstream_st> non_blocking_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

enum class Memory { pageable, pinned, managed, prefetched, device };

inline constexpr std::array every_memory{Memory::pageable, Memory::pinned, Memory::managed,
                                         Memory::prefetched, Memory::device};

inline const char* name_of(Memory memory) {
  constexpr std::array names{"pageable", "pinned", "managed", "prefetched", "device"};
  return names.at(static_cast<std::size_t>(memory));
}

/// A copy of some values in one kind of memory.
template <class T>
class Buffer {
 public:
  Buffer(Memory memory, const std::vector<T>& values) : size_(values.size()) {
    T* data = nullptr;
    if (memory == Memory::pageable) {
      const auto vector = std::make_shared<std::vector<T>>(size_);
      data_ = {vector, vector->data()};
    } else if (memory == Memory::pinned) {
      must(cudaMallocHost(&data, bytes()));
      data_ = {data, cudaFreeHost};
    } else {
      must(memory == Memory::device ? cudaMalloc(&data, bytes())
                                    : cudaMallocManaged(&data, bytes()));
      data_ = {data, cudaFree};
    }
    must(cudaMemcpy(data_.get(), values.data(), bytes(), cudaMemcpyDefault));
    if (memory == Memory::prefetched) {
#if CUDART_VERSION >= 13000
      must(cudaMemPrefetchAsync(data, bytes(), {cudaMemLocationTypeDevice, 0}, 0));
#else
      must(cudaMemPrefetchAsync(data, bytes(), 0));
#endif
    }
    must(cudaDeviceSynchronize());
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all(size_);
    must(cudaMemcpy(all.data(), data(), bytes(), cudaMemcpyDefault));
    return all;
  }

 private:
  std::shared_ptr<T> data_;
  std::size_t size_;
};

}  // namespace planeflow::test
