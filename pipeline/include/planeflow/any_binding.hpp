#pragma once

// Bindings whose element type is known only at run time, for programs that learn it from a file or
// from another language, and for layers that build jobs out of their callers' bindings.

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/accumulate.hpp>
#include <planeflow/bindings.hpp>
#include <planeflow/dtype.hpp>
#include <planeflow/source.hpp>

namespace planeflow {

template <class T>
class Columns;

/// What the stage gets for an `AnyBinding`. A constant, `accumulate` or `carry` is one item.
class AnyItems {
 public:
  AnyItems() = default;
  AnyItems(DType dtype, const detail::RawItems& raw) : dtype_(dtype), raw_(raw) {}
  template <class T>
  AnyItems(const Items<T>& items) : AnyItems(dtype_of<T>, items.raw_) {}

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// These are as those of `Items`.
  [[nodiscard]] void* data() const { return raw_.data; }
  [[nodiscard]] std::size_t count() const { return raw_.count; }
  [[nodiscard]] std::size_t element_count() const { return raw_.element_count; }
  [[nodiscard]] std::size_t length(std::ptrdiff_t item) const {
    return Items<std::byte>(raw_).length(item);
  }

  /// Throws unless `T` is the elements' type. It must be const for an input.
  template <class T>
  [[nodiscard]] Items<T> as() const {
    require(dtype_of<T>, false);
    return Items<T>(raw_);
  }

  /// The same for `columns`.
  template <class T>
  [[nodiscard]] Columns<T> columns() const {
    require(dtype_of<T>, true);
    return Columns<T>(raw_);
  }

  /// The same for an `append`.
  template <class T>
  [[nodiscard]] Appender<T> appender() const {
    detail::require_dtype(dtype_, dtype_of<T>);
    return Appender<T>(raw_);
  }

 private:
  void require(DType dtype, bool as_columns) const;

  DType dtype_;
  detail::RawItems raw_;
};

/// Any binding. The stage gets `AnyItems`. Like every binding, it only refers to its data.
class AnyBinding {
 public:
  using Argument = AnyItems;

  template <detail::Binding B>
    requires(!std::is_same_v<std::remove_cvref_t<B>, AnyBinding>)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint excludes copies
  AnyBinding(B&& binding) : spec_(detail::BindingAccess::spec(std::forward<B>(binding))) {}
  explicit AnyBinding(detail::BindingSpec spec) : spec_(std::move(spec)) {}

  /// Items that lie packed at `data`.
  static AnyBinding input(const void* data, DType dtype, const Lengths& lengths);
  static AnyBinding output(void* data, DType dtype, const Lengths& lengths);
  static AnyBinding inout(void* data, DType dtype, const Lengths& lengths);

  [[nodiscard]] DType dtype() const { return spec_.dtype; }
  /// An `inout` is neither.
  [[nodiscard]] bool is_input() const { return spec_.role == detail::Role::input; }
  [[nodiscard]] bool is_output() const { return spec_.role == detail::Role::output; }
  [[nodiscard]] bool has_halo() const { return !spec_.halo.empty(); }
  /// Whether it is a range of plain values that was given no item length. Each is then an item.
  [[nodiscard]] bool is_flat() const;

  /// Throws if the binding is malformed. One that leaves the number of its items to the job, as
  /// `consume(item_length, fn)` does, has `count` of them, and throws if that is not given.
  [[nodiscard]] Lengths lengths(std::optional<std::size_t> count = {}) const;

  /// A flat binding, cut into these items. Throws unless they fill it exactly.
  [[nodiscard]] AnyBinding cut(const Lengths& lengths) const;

  /// A binding whose item `i` is `regions[i]` of this one, packed row after row. So tiles of large
  /// items can be the items of a job. An input's regions may overlap and repeat; an output's must
  /// not overlap, and a sink needs them to cover it. A region may be empty. `count` is as above.
  [[nodiscard]] AnyBinding regions(std::vector<Region> regions,
                                   std::optional<std::size_t> count = {}) const;

  /// A binding whose elements are those of `regions`, one after another, cut into `items`. Here a
  /// region may also run on into the items after its own, as if all were packed.
  [[nodiscard]] AnyBinding rearranged(std::vector<Region> regions, const Lengths& items,
                                      std::optional<std::size_t> count = {}) const;

  /// This input, whose data `inspector` sees on the host before the stage does, from many threads
  /// at once. A job on a GPU shows it no device memory. Under `regions` it is told the whole's
  /// items.
  [[nodiscard]] AnyBinding inspect(Inspector inspector) const;

  /// These are as those of a typed binding.
  [[nodiscard]] AnyBinding stride(std::size_t elements, std::size_t count) const;
  [[nodiscard]] AnyBinding halo(std::size_t before, std::size_t after,
                                Edge edge = Edge::zeros) const;
  [[nodiscard]] AnyBinding per(std::size_t items) const;

  /// This input as a source of which any part can be read, for one job. What it has read from a
  /// `produce` it keeps until `Source::forget_before`.
  [[nodiscard]] std::shared_ptr<Source> source() const;

  /// The typed binding: `as<const float>()` for an input. Throws if the type or constness differs.
  template <class T>
  [[nodiscard]] detail::ItemBinding<T> as() const {
    require(dtype_of<T>, std::is_const_v<T>);
    return detail::ItemBinding<T>(spec_);
  }

 private:
  friend struct detail::BindingAccess;
  void require(DType dtype, bool is_const) const;

  detail::BindingSpec spec_;
};

/// A source or a sink as a binding, which shares in owning it.
AnyBinding input(std::shared_ptr<Source> source);
AnyBinding output(std::shared_ptr<Sink> sink);

/// The same for one that stays until the job has ended.
AnyBinding input(Source& source);
AnyBinding output(Sink& sink);

/// Either form for a typed stage, as in `input<float>(source)`. Throws if the type differs.
template <class T, class S>
  requires(std::is_convertible_v<S, std::shared_ptr<Source>> || std::is_convertible_v<S, Source&>)
auto input(S&& source) {
  return planeflow::input(std::forward<S>(source)).template as<const T>();
}

template <class T, class S>
  requires(std::is_convertible_v<S, std::shared_ptr<Sink>> || std::is_convertible_v<S, Sink&>)
auto output(S&& sink) {
  return planeflow::output(std::forward<S>(sink)).template as<T>();
}

}  // namespace planeflow
