#pragma once

// Bindings of [channel][time] that are cut along time: each column is an item of the job.

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <planeflow/any_binding.hpp>
#include <planeflow/bindings.hpp>

namespace planeflow {

/// A chunk's columns of all rows. Pass it to a kernel by value. The elements of a row follow one
/// another, but there may be a gap between two rows.
///
/// With a halo, columns below 0 and from `count()` on are the neighbours. Beyond the job's ends
/// they are as the halo's `Edge` says.
template <class T>
class Columns {
 public:
  Columns() = default;
  explicit Columns(const detail::RawItems& raw)
      : data_(static_cast<T*>(raw.data)),
        rows_(raw.item_length),
        count_(raw.count),
        pitch_(raw.pitch) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  PLANEFLOW_HOST_DEVICE Columns(const Columns<Mutable>& other)
      : data_(other.data()), rows_(other.rows()), count_(other.count()), pitch_(other.pitch()) {}

  /// The chunk's first own element of row 0.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE T* data() const { return data_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t rows() const { return rows_; }
  /// The number of the chunk's own columns.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t count() const { return count_; }
  /// The elements from the start of one row to that of the next. It may differ between chunks.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t pitch() const { return pitch_; }

  /// The chunk's own part of one row.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Span<T> row(std::size_t index) const {
    return {data_ + index * pitch_, count_};
  }

  /// One element. Its column counts from the chunk's first.
  template <class Row, class Column>
  PLANEFLOW_HOST_DEVICE T& operator()(Row index, Column column) const {
    return row(static_cast<std::size_t>(index)).data()[static_cast<std::ptrdiff_t>(column)];
  }

 private:
  T* data_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t count_ = 0;
  std::size_t pitch_ = 0;
};

namespace detail {

BindingSpec columns_of(const AnyBinding& matrix, std::optional<std::size_t> rows);
/// The same columns in another role.
BindingSpec columns_as(Role role, BindingSpec columns);

template <class T>
using ColumnBinding = ItemBinding<T, Columns<T>>;

/// An input of columns in memory that is not const, which `output` and `inout` therefore take too.
template <class T>
struct MutableColumns : ColumnBinding<const T> {
  explicit MutableColumns(BindingSpec spec) : ColumnBinding<const T>(std::move(spec)) {}
};

template <class R>
struct ElementOfRows {
  using Type = ElementOf<R>;
};

template <RangeOfRanges R>
struct ElementOfRows<R> {
  using Type = ElementOf<std::ranges::range_reference_t<R>>;
};

template <class B>
concept BindsColumns = requires(typename std::remove_cvref_t<B>::Argument seen) { seen.pitch(); };

template <Role role, class B>
auto written_columns(const B& columns) {
  using T = std::remove_const_t<std::remove_pointer_t<decltype(typename B::Argument().data())>>;
  static_assert(std::is_same_v<B, MutableColumns<T>>,
                "output and inout take columns(range, rows) of a range that is not const, and a "
                "modifier comes last, as in output(columns(y, rows)).per(n)");
  return ColumnBinding<T>(columns_as(role, BindingAccess::spec(columns)));
}

}  // namespace detail

/// The columns of a matrix as the items of a job. The stage gets `Columns<T>`. `matrix` is an
/// input, output or inout whose items are the rows, or what `input` takes. Plain values need
/// `rows`, as in `columns(x, channels)` and `columns(output(y), channels)`.
template <class Matrix>
auto columns(Matrix&& matrix, std::optional<std::size_t> rows = {}) {
  if constexpr (std::is_same_v<std::remove_cvref_t<Matrix>, AnyBinding>) {
    return AnyBinding(detail::columns_of(matrix, rows));
  } else if constexpr (detail::Binding<Matrix>) {
    using Seen = typename std::remove_cvref_t<Matrix>::Argument;
    using T = std::remove_pointer_t<decltype(Seen().data())>;
    return detail::ColumnBinding<T>(detail::columns_of(matrix, rows));
  } else {
    using T = typename detail::ElementOfRows<Matrix>::Type;
    using Bound =
        std::conditional_t<std::is_const_v<T>, detail::ColumnBinding<T>, detail::MutableColumns<T>>;
    return Bound(detail::columns_of(input(std::forward<Matrix>(matrix)), rows));
  }
}

/// The columns of a range may also get their role last, as in `output(columns(y, channels))`.
template <class T>
auto input(const detail::ColumnBinding<const T>& columns) {
  return columns;
}

template <detail::BindsColumns B>
auto output(const B& columns) {
  return detail::written_columns<detail::Role::output>(columns);
}

template <detail::BindsColumns B>
auto inout(const B& columns) {
  return detail::written_columns<detail::Role::inout>(columns);
}

}  // namespace planeflow
