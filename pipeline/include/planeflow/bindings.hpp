#pragma once

// Bindings say where a job's data is. Each becomes one argument of the stage. A binding only
// refers to the caller's memory, which must stay until the job has ended. That may be pageable,
// pinned, managed or device memory. A range is a contiguous one of the standard's, a vector of
// Thrust's, an Eigen array or an mdspan, whose elements count in the order in which they lie.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/detail/binding_spec.hpp>
#include <planeflow/detail/ranges.hpp>
#include <planeflow/items.hpp>

namespace planeflow {
namespace detail {

/// What `input`, `output`, `inout`, `produce`, `consume` and `columns` return.
template <class T, class Seen = Items<T>>
class ItemBinding {
 public:
  using Argument = Seen;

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

  /// This output has one item for every `items` of the job's, and no chunk splits such a group. A
  /// last partial group has an item only if the output has room for it.
  [[nodiscard]] ItemBinding per(std::size_t items) const {
    ItemBinding result = *this;
    result.spec_.per = items;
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

/// A binding that takes no modifier, and for which the stage gets a `Seen`.
template <class Seen>
class BindingOf {
 public:
  using Argument = Seen;

  explicit BindingOf(BindingSpec spec) : spec_(std::move(spec)) {}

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

  /// `count` items that start `elements` apart. The stage sees them packed.
  [[nodiscard]] WholeBinding stride(std::size_t elements, std::size_t count) const {
    WholeBinding result = *this;
    result.spec_.set_stride(elements, count);
    return result;
  }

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

template <class T>
std::byte* as_bytes(T* pointer) {
  return reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(pointer));
}

template <Role role, class T>
auto bind(std::variant<EqualItems, Lengths> items, Place place) {
  static_assert(role == Role::input || !std::is_const_v<T>,
                "planeflow cannot write an output into const memory");
  return ItemBinding<std::conditional_t<role == Role::input, const T, T>>(
      BindingSpec{role, {}, std::move(items), std::move(place)});
}

template <Role role, class R>
auto bind_range(R&& range, std::optional<std::size_t> item_length) {
  const auto memory = borrow(std::forward<R>(range));
  return bind<role, ElementOf<R>>(
      EqualItems{std::nullopt, item_length.value_or(1)},
      place::Range{as_bytes(memory.data()), memory.size(), !item_length});
}

template <Role role, class T>
auto bind_pointer(T* data, std::size_t count, std::size_t item_length) {
  return bind<role, T>(EqualItems{count, item_length}, place::Range{as_bytes(data)});
}

template <Role role, class R>
auto bind_ranges(R&& range) {
  using Item = std::ranges::range_reference_t<R>;
  static_assert(
      Borrowed<std::remove_cvref_t<Item>> || (std::is_lvalue_reference_v<Item> && Borrowed<R>),
      "a binding refers to memory, and this temporary would free it: name it first");
  // Items such as `std::array<float, 3>` are nothing but their elements, and so lie packed.
  if constexpr (StandardRange<R>) {
    if (!std::ranges::empty(range)) {
      auto* item = std::ranges::data(range);
      const auto first = memory_of(*item);
      if (as_bytes(first.data()) == as_bytes(item) && first.size_bytes() == sizeof *item) {
        return bind_pointer<role>(first.data(), std::ranges::size(range), first.size());
      }
    }
  }
  const auto pointers = std::make_shared<std::vector<std::byte*>>();
  std::vector<std::size_t> lengths;
  if constexpr (std::ranges::sized_range<R>) {
    pointers->reserve(std::ranges::size(range));
    lengths.reserve(pointers->capacity());
  }
  for (auto&& item : range) {
    const auto memory = memory_of(item);
    pointers->push_back(as_bytes(memory.data()));
    lengths.push_back(memory.size());
  }
  return bind<role, ElementOf<Item>>(Lengths(lengths), place::Separate{pointers});
}

template <Role role, class R>
auto bind_each(R&& range) {
  if constexpr (RangeOfRanges<R>) {
    return bind_ranges<role>(std::forward<R>(range));
  } else {
    static_assert(FlatRange<R>, "planeflow binds a contiguous range, or a range of such ranges");
    return bind_range<role>(std::forward<R>(range), std::nullopt);
  }
}

template <Role role, class T, class Function>
auto bind_function(const std::variant<EqualItems, Lengths>& items, Function function) {
  using Seen = Items<std::conditional_t<role == Role::input, T, const T>>;
  static_assert(std::is_invocable_v<Function&, std::size_t, Seen>,
                "produce<T> calls fn(std::size_t first, Items<T>), and consume<T> calls "
                "fn(std::size_t first, Items<const T>)");
  const auto call = [shared = std::make_shared<Function>(std::move(function))](
                        std::size_t first, const RawItems& raw) { (*shared)(first, Seen(raw)); };
  return bind<role, T>(items, place::Function{call});
}

template <class T>
BindingSpec whole_spec(std::span<T> memory) {
  return {Role::constant, dtype_of<T>, Lengths(1, memory.size()),
          place::Range{as_bytes(memory.data()), memory.size()}};
}

}  // namespace detail

/// Items of `item_length` elements that fill a contiguous range. The stage gets `Items<const T>`.
template <detail::FlatRange R>
auto input(R&& range, std::size_t item_length) {
  return detail::bind_range<detail::Role::input>(std::forward<R>(range), item_length);
}

/// Each element of `range` is an item: a single value, or a contiguous range of any length.
template <detail::AnyRange R>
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

template <detail::AnyRange R>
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

template <detail::AnyRange R>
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
  return detail::WholeBinding<std::remove_const_t<detail::ElementOf<R>>>(
      detail::whole_spec(detail::borrow(std::forward<R>(range))));
}

/// The other forms of `input`, which say how long the items are that `.stride` spaces.
template <detail::FlatRange R>
auto constant(R&& range, std::size_t item_length) {
  detail::BindingSpec spec = detail::whole_spec(detail::borrow(std::forward<R>(range)));
  spec.items = detail::EqualItems{std::nullopt, item_length};
  return detail::WholeBinding<std::remove_const_t<detail::ElementOf<R>>>(std::move(spec));
}

template <class T>
auto constant(const T* data, std::size_t count, std::size_t item_length) {
  detail::BindingSpec spec = detail::BindingAccess::spec(input(data, count, item_length));
  spec.role = detail::Role::constant;
  return detail::WholeBinding<T>(std::move(spec));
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

/// An input of unknown length: `function(first, Items<T>)` fills some of the items that it is
/// offered, from the first on, and returns how many; or 0 at the end. It is called on a thread of
/// its own and may block. What it has filled goes on at once. No other binding may give a count.
template <class T, class Function>
auto produce_until(std::size_t item_length, Function function) {
  static_assert(std::is_invocable_r_v<std::size_t, Function&, std::size_t, Items<T>>,
                "produce_until<T> calls fn(std::size_t first, Items<T>), which returns a count");
  const auto fill = [shared = std::make_shared<Function>(std::move(function))](
                        std::size_t first, const detail::RawItems& raw) {
    return static_cast<std::size_t>((*shared)(first, Items<T>(raw)));
  };
  return detail::bind<detail::Role::input, T>(detail::EqualItems{std::nullopt, item_length},
                                              detail::place::Endless{fill});
}

/// An output that never exists whole: `function(first, Items<const T>)` reads each item exactly
/// once. The other bindings give the number of items. Calls come as those of `produce` do.
template <class T, class Function>
auto consume(std::size_t item_length, Function function) {
  return detail::bind_function<detail::Role::output, T>(
      detail::EqualItems{std::nullopt, item_length}, std::move(function));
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
