#pragma once

// Bindings for results that are not one for each item: a sum, a scan's state, a filter's yield.

#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/bindings.hpp>
#include <planeflow/detail/combination.hpp>
#include <planeflow/items.hpp>

namespace planeflow {

/// What the stage gets for `append`: room for the chunk's results. Pass it to a kernel by value.
template <class T>
class Appender {
 public:
  Appender() = default;
  explicit Appender(const detail::RawItems& raw)
      : data_(static_cast<T*>(raw.data)), capacity_(raw.element_count), count_(raw.appended) {}

  [[nodiscard]] PLANEFLOW_HOST_DEVICE T* data() const { return data_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t capacity() const { return capacity_; }

  /// Where the stage stores how many elements it has written. It starts as 0, and lies in the same
  /// memory as `data()`. A count above the capacity fails the job.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t* count() const { return count_; }

  /// Adds an element. A kernel's threads may call it at once, and then come in any order.
  PLANEFLOW_HOST_DEVICE void push_back(const T& value) const {
#ifdef __CUDA_ARCH__
    const std::size_t index = atomicAdd(reinterpret_cast<unsigned long long*>(count_), 1ULL);
#else
    const std::size_t index = (*count_)++;
#endif
    if (index < capacity_) data_[index] = value;
  }

 private:
  T* data_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t* count_ = nullptr;
};

namespace detail {

/// A range as it is, and anything else as a range of one.
template <class R>
auto borrow_values(R&& values) {
  if constexpr (FlatRange<R>) {
    return borrow(std::forward<R>(values));
  } else {
    static_assert(std::is_lvalue_reference_v<R>,
                  "a binding refers to memory, and this temporary would free it: name it first");
    return borrow(std::span(std::addressof(values), 1));
  }
}

template <class R>
using ValueOf = typename decltype(borrow_values(std::declval<R>()))::element_type;

template <class T>
BindingSpec written_whole(Role role, std::span<T> memory) {
  static_assert(!std::is_const_v<T>, "planeflow cannot write an output into const memory");
  BindingSpec spec = whole_spec(memory);
  spec.role = role;
  return spec;
}

}  // namespace detail

/// A value, or a range of them, to which every chunk contributes. The stage gets a `Span<T>` of
/// that size whose elements are `identity`, and leaves the chunk's partial result there. When the
/// job has succeeded, `result` is set to all of those, combined element by element and in chunk
/// order by `combine(T, T)`. What `result` held before plays no part.
///
/// A large result is combined on the GPU if it is a sum of numbers, or if `combine` is a
/// `__host__ __device__` lambda that captures nothing. Several GPUs each sum their own chunks. All
/// else is combined on the host, where a `combine` without state may be called from many threads at
/// once.
template <class R, class Combine = std::plus<>>
auto accumulate(R&& result, const detail::ValueOf<R>& identity = {}, Combine combine = {}) {
  using T = detail::ValueOf<R>;
  const std::span<T> memory = detail::borrow_values(std::forward<R>(result));
  const auto bytes = std::as_bytes(std::span(std::addressof(identity), 1));
  const detail::place::Accumulated place{
      std::make_shared<detail::BindingSpec>(detail::written_whole(detail::Role::output, memory)),
      {bytes.begin(), bytes.end()},
      detail::combination_of(identity, std::move(combine))};
  return detail::BindingOf<Span<T>>(
      {detail::Role::accumulate, dtype_of<T>, Lengths(1, memory.size()), place});
}

/// A mistake, for which the compiler would only say that nothing matches.
template <class R, class Combine>
  requires(!std::is_convertible_v<Combine, detail::ValueOf<R>> &&
           std::is_invocable_v<Combine&, detail::ValueOf<R>, detail::ValueOf<R>>)
auto accumulate(R&& result, Combine combine) {
  static_assert(sizeof(Combine) == 0,
                "the second argument of accumulate is the identity, and combine is the third");
  return planeflow::accumulate(std::forward<R>(result), {}, combine);
}

/// A value, or a range of them, that each chunk leaves for the next. The stage gets a `Span<T>`,
/// and the stages run one after another in chunk order. The first sees what `state` holds, and
/// `state` gets what the last has left.
template <class R>
auto carry(R&& state) {
  return detail::BindingOf<Span<detail::ValueOf<R>>>(
      detail::written_whole(detail::Role::carry, detail::borrow_values(std::forward<R>(state))));
}

/// Results of unknown number, at most `most_per_item` for each item. The stage gets an
/// `Appender<T>`. What it has counted is added to the end of `vector`, in chunk order.
template <class T, class Allocator>
auto append(std::vector<T, Allocator>& vector, std::size_t most_per_item = 1) {
  static_assert(std::is_trivially_copyable_v<T>,
                "planeflow moves elements as bytes, so they must be trivially copyable");
  const auto add = [&vector](const void* data, std::size_t count) {
    const auto* elements = static_cast<const T*>(data);
    vector.insert(vector.end(), elements, elements + count);
  };
  return detail::BindingOf<Appender<T>>(
      {detail::Role::append, dtype_of<T>, detail::EqualItems{.length = most_per_item},
       detail::place::AppendedToVector{&vector, std::as_bytes(std::span(vector)), add}});
}

/// The same into the start of a range, which is quicker: pinned or device memory needs no staging,
/// and other memory is drained by all threads. `count` is set to the number of elements. Too many
/// for the range are an `Error`.
template <detail::FlatRange R>
auto append(R&& range, std::size_t& count, std::size_t most_per_item) {
  using T = detail::ElementOf<R>;
  const detail::place::AppendedToRange place{
      std::make_shared<detail::BindingSpec>(
          detail::written_whole(detail::Role::output, detail::borrow(std::forward<R>(range)))),
      &count};
  return detail::BindingOf<Appender<T>>(
      {detail::Role::append, dtype_of<T>, detail::EqualItems{.length = most_per_item}, place});
}

}  // namespace planeflow
