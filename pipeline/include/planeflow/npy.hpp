#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <vector>

#include <planeflow/any_binding.hpp>
#include <planeflow/arguments.hpp>
#include <planeflow/float16.hpp>

namespace planeflow {
namespace detail {

template <class T>
constexpr DType npy_dtype() {
  static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, Float16> || IsComplex<T>,
                "a .npy binding holds numbers");
  return dtype_of<T>;
}

AnyBinding any_npy_input(const std::string& path, DType dtype,
                         std::optional<std::size_t> item_length);
AnyBinding any_npy_output(const std::string& path, DType dtype,
                          const std::vector<std::size_t>& shape,
                          std::optional<std::size_t> item_length);

}  // namespace detail

/// A .npy file as an input that is never whole in memory. Each index of its first axis is an item;
/// a file with one axis is one item. An `item_length` cuts the elements, in C order, into items of
/// that length instead. Any real type is converted to `float` or `double`, and a complex one to
/// either `std::complex`; for another `T` the file must hold that type.
template <class T>
auto npy_input(const FileName& path, std::optional<std::size_t> item_length = {}) {
  return detail::any_npy_input(path.text, detail::npy_dtype<T>(), item_length)
      .template as<const T>();
}

/// A .npy file as an output that is never whole in memory. Each index of `shape[0]` is an item,
/// or else each `item_length` elements are. The file gets its name, in place of an earlier one,
/// only when it is whole and synced.
template <class T>
auto npy_output(const FileName& path, const std::vector<std::size_t>& shape,
                std::optional<std::size_t> item_length = {}) {
  return detail::any_npy_output(path.text, detail::npy_dtype<T>(), shape, item_length)
      .template as<T>();
}

}  // namespace planeflow
