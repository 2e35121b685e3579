#pragma once

// What counts as one range of memory. Other libraries' types are known by their members, so that
// none of their headers is needed.

#include <cstddef>
#include <span>
#include <type_traits>

#include <planeflow/error.hpp>

namespace planeflow::detail {

template <class R>
concept EigenArray = requires(R& array) {
  typename std::remove_cvref_t<R>::PlainObject;
  array.data() + array.innerStride() + array.outerStride();
};

template <class R>
concept Mdspan = requires(R& view) {
  requires std::is_pointer_v<std::remove_cvref_t<decltype(view.data_handle())>>;
  view.is_exhaustive();
};

template <class R>
concept StandardRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R>;

/// Such as Thrust's, whose iterators and pointers are classes of its own.
template <class R>
concept OtherVector = requires(R& vector) {
  vector.get_allocator();
  vector.capacity();
  vector.data();
};

template <class R>
concept FlatRange = EigenArray<R> || Mdspan<R> || StandardRange<R> || OtherVector<R>;

/// The elements as they lie in memory. Throws if there are gaps between them.
template <FlatRange R>
auto memory_of(R&& range) {
  const auto require_packed = [](bool packed) {
    if (packed) return;
    throw Error(Error::Kind::invalid_argument,
                "this view has gaps between its elements; bind its pointer, with .stride(...)");
  };
  if constexpr (EigenArray<R>) {
    require_packed((range.innerSize() <= 1 || range.innerStride() == 1) &&
                   (range.outerSize() <= 1 || range.outerStride() == range.innerSize()));
    return std::span(range.data(), static_cast<std::size_t>(range.size()));
  } else if constexpr (Mdspan<R>) {
    require_packed(range.is_exhaustive());
    return std::span(range.data_handle(), static_cast<std::size_t>(range.size()));
  } else if constexpr (StandardRange<R>) {
    return std::span(std::ranges::data(range), std::ranges::size(range));
  } else if constexpr (std::is_pointer_v<decltype(range.data())>) {
    return std::span(range.data(), range.size());
  } else {
    return std::span(range.data().get(), range.size());
  }
}

template <class R>
using ElementOf = typename decltype(memory_of(std::declval<R&>()))::element_type;

template <class R>
concept EigenView =
    EigenArray<R> &&
    !std::is_base_of_v<typename std::remove_cvref_t<R>::PlainObject, std::remove_cvref_t<R>>;

/// Whether the memory stays when an argument of this type has gone.
template <class R>
concept Borrowed =
    std::is_lvalue_reference_v<R> || Mdspan<R> || EigenView<R> || std::ranges::borrowed_range<R>;

template <class R>
concept RangeOfRanges =
    !EigenArray<R> && std::ranges::input_range<R> && FlatRange<std::ranges::range_reference_t<R>>;

template <class R>
concept AnyRange = FlatRange<R> || std::ranges::range<R>;

/// `memory_of`, for a binding that goes on referring to it.
template <FlatRange R>
auto borrow(R&& range) {
  static_assert(Borrowed<R>,
                "a binding refers to memory, and this temporary would free it: name it first");
  static_assert(std::is_trivially_copyable_v<ElementOf<R>>,
                "planeflow moves elements as bytes, so they must be trivially copyable");
  return memory_of(range);
}

}  // namespace planeflow::detail
