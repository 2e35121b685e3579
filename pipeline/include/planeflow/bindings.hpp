#pragma once

// Bindings say where a job's data is. Each becomes one argument of the stage. A binding only
// refers to the caller's memory, which must stay until the job has ended.

#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/detail/binding_spec.hpp>
#include <planeflow/items.hpp>

namespace planeflow {
namespace detail {

/// What `input`, `output`, `inout`, `produce` and `consume` return.
template <class T>
class ItemBinding {
 public:
  using Argument = Items<T>;

  explicit ItemBinding(BindingSpec spec) : spec_(std::move(spec)) {
    static_assert(std::is_trivially_copyable_v<T>,
                  "planeflow moves elements as bytes, so they must be trivially copyable");
    spec_.dtype = dtype_of<T>;
  }

  /// `count` items that start `elements` apart. What lies between them is never written.
  [[nodiscard]] ItemBinding stride(std::size_t elements, std::size_t count) const {
    ItemBinding result = *this;
    result.spec_.set_stride(elements, count);
    return result;
  }

  /// Each chunk of this input also sees so many items before and after its own.
  [[nodiscard]] ItemBinding halo(std::size_t before, std::size_t after,
                                 Edge edge = Edge::zeros) const {
    ItemBinding result = *this;
    result.spec_.halo = {before, after, edge};
    return result;
  }

  /// Calls the function of `produce` or `consume` one call after another, from item 0 up.
  [[nodiscard]] ItemBinding in_order() const {
    ItemBinding result = *this;
    result.spec_.in_order = true;
    return result;
  }

 private:
  friend struct BindingAccess;
  BindingSpec spec_;
};

/// What `constant` returns.
template <class T>
class WholeBinding {
 public:
  using Argument = Span<const T>;

  explicit WholeBinding(BindingSpec spec) : spec_(std::move(spec)) {}

 private:
  friend struct BindingAccess;
  BindingSpec spec_;
};

template <class B>
concept Binding = requires { typename std::remove_cvref_t<B>::Argument; };

struct BindingAccess {
  template <Binding B>
  static BindingSpec spec(B&& binding) {
    return std::forward<B>(binding).spec_;
  }
};

template <class R>
concept FlatRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R>;

template <class R>
concept RangeOfRanges = std::ranges::input_range<R> && FlatRange<std::ranges::range_reference_t<R>>;

template <class R>
using ElementOf = std::remove_reference_t<std::ranges::range_reference_t<R>>;

template <class T>
std::byte* as_bytes(T* pointer) {
  return reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(pointer));
}

template <Role role, class T>
auto bind(BindingSpec spec) {
  static_assert(role == Role::input || !std::is_const_v<T>,
                "planeflow cannot write an output into const memory");
  spec.role = role;
  return ItemBinding<std::conditional_t<role == Role::input, const T, T>>(std::move(spec));
}

template <Role role, class R>
auto bind_range(R&& range, std::optional<std::size_t> item_length) {
  static_assert(std::ranges::borrowed_range<R>,
                "a binding refers to memory, and this temporary would free it: name it first");
  return bind<role, ElementOf<R>>({.items = EqualItems{.length = item_length.value_or(1)},
                                   .place = place::Range{as_bytes(std::ranges::data(range)),
                                                         std::ranges::size(range), !item_length}});
}

template <Role role, class T>
auto bind_pointer(T* data, std::size_t count, std::size_t item_length) {
  return bind<role, T>(
      {.items = EqualItems{count, item_length}, .place = place::Range{as_bytes(data)}});
}

template <Role role, class R>
auto bind_each(R&& range) {
  if constexpr (RangeOfRanges<R>) {
    using Item = std::ranges::range_reference_t<R>;
    static_assert(std::ranges::borrowed_range<std::remove_cvref_t<Item>> ||
                      (std::is_lvalue_reference_v<Item> && std::ranges::borrowed_range<R>),
                  "a binding refers to memory, and this temporary would free it: name it first");
    const auto pointers = std::make_shared<std::vector<std::byte*>>();
    std::vector<std::size_t> lengths;
    for (auto&& item : range) {
      pointers->push_back(as_bytes(std::ranges::data(item)));
      lengths.push_back(std::ranges::size(item));
    }
    return bind<role, ElementOf<Item>>(
        {.items = Lengths(lengths), .place = place::Separate{pointers}});
  } else {
    static_assert(FlatRange<R>, "planeflow binds a contiguous range, or a range of such ranges");
    return bind_range<role>(std::forward<R>(range), std::nullopt);
  }
}

template <Role role, class T, class Function>
auto bind_function(std::variant<EqualItems, Lengths> items, Function function) {
  using Seen = Items<std::conditional_t<role == Role::input, T, const T>>;
  static_assert(std::is_invocable_v<Function&, std::size_t, Seen>,
                "produce<T> calls fn(std::size_t first, Items<T>), and consume<T> calls "
                "fn(std::size_t first, Items<const T>)");
  const auto call = [shared = std::make_shared<Function>(std::move(function))](
                        std::size_t first, const RawItems& raw) { (*shared)(first, Seen(raw)); };
  return bind<role, T>({.items = std::move(items), .place = place::Function{call}});
}

template <class R>
BindingSpec whole_spec(R&& range) {
  static_assert(std::is_trivially_copyable_v<ElementOf<R>>,
                "planeflow moves elements as bytes, so they must be trivially copyable");
  return {.role = Role::constant,
          .dtype = dtype_of<ElementOf<R>>,
          .items = Lengths(1, std::ranges::size(range)),
          .place = place::Range{as_bytes(std::ranges::data(range))}};
}

}  // namespace detail

/// Items of `item_length` elements that fill a contiguous range. The stage gets `Items<const T>`.
template <detail::FlatRange R>
auto input(R&& range, std::size_t item_length) {
  return detail::bind_range<detail::Role::input>(std::forward<R>(range), item_length);
}

/// Each element of `range` is an item: a single value, or a contiguous range of any length.
template <std::ranges::range R>
auto input(R&& range) {
  return detail::bind_each<detail::Role::input>(std::forward<R>(range));
}

/// `count` items of `item_length` elements at `data`.
template <class T>
auto input(const T* data, std::size_t count, std::size_t item_length) {
  return detail::bind_pointer<detail::Role::input>(data, count, item_length);
}

/// The forms of `input`, for results. The stage gets `Items<T>` and must write every element.
template <detail::FlatRange R>
auto output(R&& range, std::size_t item_length) {
  return detail::bind_range<detail::Role::output>(std::forward<R>(range), item_length);
}

template <std::ranges::range R>
auto output(R&& range) {
  return detail::bind_each<detail::Role::output>(std::forward<R>(range));
}

template <class T>
auto output(T* data, std::size_t count, std::size_t item_length) {
  return detail::bind_pointer<detail::Role::output>(data, count, item_length);
}

/// The forms of `input`, for data that the stage changes in place. It gets `Items<T>`.
template <detail::FlatRange R>
auto inout(R&& range, std::size_t item_length) {
  return detail::bind_range<detail::Role::inout>(std::forward<R>(range), item_length);
}

template <std::ranges::range R>
auto inout(R&& range) {
  return detail::bind_each<detail::Role::inout>(std::forward<R>(range));
}

template <class T>
auto inout(T* data, std::size_t count, std::size_t item_length) {
  return detail::bind_pointer<detail::Role::inout>(data, count, item_length);
}

/// A range that every chunk sees whole, as a `Span<const T>`. It is uploaded once a job.
template <detail::FlatRange R>
auto constant(R&& range) {
  static_assert(std::ranges::borrowed_range<R>,
                "a binding refers to memory, and this temporary would free it: name it first");
  return detail::WholeBinding<std::ranges::range_value_t<R>>(detail::whole_spec(range));
}

/// An input that never exists whole: `function(first, Items<T>)` fills each item exactly once.
/// Calls come from many threads at once and in any order, unless the binding is `.in_order()`.
template <class T, class Function>
auto produce(std::size_t count, std::size_t item_length, Function function) {
  return detail::bind_function<detail::Role::input, T>(detail::EqualItems{count, item_length},
                                                       std::move(function));
}

/// The same, with a length for each item.
template <class T, class Function>
auto produce(const std::vector<std::size_t>& lengths, Function function) {
  return detail::bind_function<detail::Role::input, T>(Lengths(lengths), std::move(function));
}

/// An output that never exists whole: `function(first, Items<const T>)` reads each item exactly
/// once. The other bindings give the number of items. Calls come as those of `produce` do.
template <class T, class Function>
auto consume(std::size_t item_length, Function function) {
  return detail::bind_function<detail::Role::output, T>(detail::EqualItems{.length = item_length},
                                                        std::move(function));
}

/// The same, for a job in which no other binding gives the number of items.
template <class T, class Function>
auto consume(std::size_t count, std::size_t item_length, Function function) {
  return detail::bind_function<detail::Role::output, T>(detail::EqualItems{count, item_length},
                                                        std::move(function));
}

/// The same, with a length for each item.
template <class T, class Function>
auto consume(const std::vector<std::size_t>& lengths, Function function) {
  return detail::bind_function<detail::Role::output, T>(Lengths(lengths), std::move(function));
}

}  // namespace planeflow
