#pragma once

#include <cstddef>
// It brings the concepts of ranges too, in a tenth of the code of their own header.
#include <span>
#include <type_traits>

#include <planeflow/detail/cxx20.hpp>

/// Marks a function that both kernels and host code call.
#ifdef __CUDACC__
#define PLANEFLOW_HOST_DEVICE __host__ __device__
#else
#define PLANEFLOW_HOST_DEVICE
#endif

namespace planeflow {

/// A pointer and a size, usable in device code, where `std::span` is not.
template <class T>
class Span {
 public:
  Span() = default;
  PLANEFLOW_HOST_DEVICE Span(T* data, std::size_t size) : data_(data), size_(size) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  PLANEFLOW_HOST_DEVICE Span(Span<Mutable> other) : Span(other.data(), other.size()) {}

  [[nodiscard]] PLANEFLOW_HOST_DEVICE T* data() const { return data_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t size() const { return size_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool empty() const { return size_ == 0; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE T* begin() const { return data_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE T* end() const { return data_ + size_; }
  PLANEFLOW_HOST_DEVICE T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

class AnyItems;

namespace detail {

/// `Items` without its element type.
struct RawItems {
  void* data = nullptr;
  std::size_t count = 0;
  std::size_t element_count = 0;
  std::size_t item_length = 0;
  /// Where each item starts, in elements from the job's start; null if all have `item_length`.
  /// The table stands in both memories, so that a stage and its kernel can each ask for lengths.
  const std::size_t* host_offsets = nullptr;
  const std::size_t* device_offsets = nullptr;
  /// Where the stage of an `append` leaves its count.
  std::size_t* appended = nullptr;
  /// Of `columns`, the elements from one row to the next. Else 0.
  std::size_t pitch = 0;
};

}  // namespace detail

/// One binding's part of a chunk. Pass it to a kernel by value.
///
/// With a halo, indices below 0 and from `count()` on name the neighbouring items. Beyond the
/// job's ends they are as the halo's `Edge` says.
template <class T>
class Items {
 public:
  Items() = default;
  PLANEFLOW_HOST_DEVICE explicit Items(const detail::RawItems& raw) : raw_(raw) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  PLANEFLOW_HOST_DEVICE Items(const Items<Mutable>& other) : raw_(other.raw_) {}

  /// The first element of the chunk's first own item. Items follow one another without gaps.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE T* data() const { return static_cast<T*>(raw_.data); }

  /// The number of the chunk's own items.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t count() const { return raw_.count; }

  /// The number of elements in the chunk's own items.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t element_count() const {
    return raw_.element_count;
  }

  /// The number of elements in one item.
  template <class Index>
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t length(Index item) const {
    const auto index = static_cast<std::ptrdiff_t>(item);
    const std::size_t* table = offsets();
    return table == nullptr ? raw_.item_length : table[index + 1] - table[index];
  }

  /// One item, counted from the chunk's first.
  template <class Index>
  PLANEFLOW_HOST_DEVICE Span<T> operator[](Index item) const {
    const auto index = static_cast<std::ptrdiff_t>(item);
    const std::size_t* table = offsets();
    const std::ptrdiff_t start = table == nullptr
                                     ? index * static_cast<std::ptrdiff_t>(raw_.item_length)
                                     : static_cast<std::ptrdiff_t>(table[index] - table[0]);
    return {data() + start, length(index)};
  }

 private:
  template <class>
  friend class Items;
  friend class AnyItems;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE const std::size_t* offsets() const {
#ifdef __CUDA_ARCH__
    return raw_.device_offsets;
#else
    return raw_.host_offsets;
#endif
  }

  detail::RawItems raw_;
};

}  // namespace planeflow

/// A `Span` owns nothing. This lets it convert to `std::span`, and stand as a temporary binding.
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the standard allows this one
namespace std::ranges {  // nvcc 12.0 takes no qualified name here.
template <class T>
inline constexpr bool enable_borrowed_range<planeflow::Span<T>> = true;
}  // namespace std::ranges
