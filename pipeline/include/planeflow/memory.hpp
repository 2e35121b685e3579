#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <planeflow/bindings.hpp>
#include <planeflow/detail/checked.hpp>

namespace planeflow {
namespace detail {

/// Memory, or a hold on memory, that is given up with its last owner.
using Owned = std::shared_ptr<std::byte>;

/// Newly mapped pages, huge ones where the size allows.
Owned map_pages(std::size_t bytes);

/// `map_pages`, pinned if there is a GPU.
Owned map_pinned_pages(std::size_t bytes);

/// Pins a range. Null if there is no GPU, if the range is pinned already, or if it is only read and
/// the system will not pin it.
Owned pin_range(const void* data, std::size_t bytes, bool only_read = false);

/// What `HostArray` and `PinnedArray` share: a contiguous range that can be moved, not copied.
template <class T, Owned (*allocate)(std::size_t)>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "the elements are never constructed or destroyed");

 public:
  using value_type = T;

  Array() = default;
  explicit Array(std::size_t size)
      : memory_(allocate(checked_product(size, sizeof(T)))), size_(size) {}
  Array(Owned memory, std::size_t size) : memory_(std::move(memory)), size_(size) {}
  Array(Array&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  Array& operator=(Array&& other) noexcept {
    memory_ = std::exchange(other.memory_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] T* data() { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  Owned memory_;
  std::size_t size_ = 0;
};

}  // namespace detail

/// Uninitialised storage on huge pages, pageable unless a `HostPool` has pinned it. Unlike a
/// `std::vector` it is not filled with zeros on one thread: the threads that first write it share
/// the page faults.
template <class T>
class HostArray : public detail::Array<T, detail::map_pages> {
 public:
  using detail::Array<T, detail::map_pages>::Array;
};

/// Pinned, uninitialised storage, which a GPU copies without staging. Plain memory without a GPU.
template <class T>
class PinnedArray : public detail::Array<T, detail::map_pinned_pages> {
 public:
  using detail::Array<T, detail::map_pinned_pages>::Array;
};

/// Pins a range of the caller's, at any alignment, while it lives. It must outlive the jobs that
/// use the range. It does nothing without a GPU, or if the range is pinned already. A const
/// range may be read-only memory; where the system will not pin that, it is staged as before.
class Registration {
 public:
  Registration() = default;

  template <detail::FlatRange R>
    requires detail::Borrowed<R>
  explicit Registration(R&& range)
      : Registration(detail::memory_of(range).data(), detail::memory_of(range).size()) {}

  template <class T>
  Registration(T* data, std::size_t elements)
      : pin_(detail::pin_range(data, detail::checked_product(elements, sizeof(T)),
                               std::is_const_v<T>)) {}

  Registration(Registration&&) noexcept = default;
  Registration& operator=(Registration&&) noexcept = default;
  ~Registration() = default;

 private:
  detail::Owned pin_;
};

}  // namespace planeflow
