#pragma once

#include <cstddef>
#include <filesystem>
#include <type_traits>
#include <vector>

#include <planeflow/bindings.hpp>
#include <planeflow/float16.hpp>

namespace planeflow {
namespace detail {

/// A NumPy element type: kind `f`, `i`, `u` or `b`, and a size.
struct NpyType {
  char kind = 'f';
  std::size_t bytes = 4;

  friend bool operator==(const NpyType&, const NpyType&) = default;
};

template <class T>
constexpr NpyType npy_type() {
  static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, Float16>,
                "a .npy binding holds numbers");
  if (std::is_same_v<T, bool>) return {'b', 1};
  if (std::is_floating_point_v<T> || std::is_same_v<T, Float16>) return {'f', sizeof(T)};
  return {std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
}

BindingSpec npy_input_spec(const std::filesystem::path& path, NpyType type);
BindingSpec npy_output_spec(const std::filesystem::path& path, NpyType type,
                            const std::vector<std::size_t>& shape);

}  // namespace detail

/// A .npy file as an input that is never whole in memory. Each index of its first axis is an item;
/// a file with one axis is one item. Any real type is converted to `float` or `double`; for another
/// `T` the file must hold that type.
template <class T>
auto npy_input(const std::filesystem::path& path) {
  return detail::bind<detail::Role::input, T>(detail::npy_input_spec(path, detail::npy_type<T>()));
}

/// A .npy file as an output that is never whole in memory. Each index of `shape[0]` is an item.
/// The file gets its name, in place of an earlier one, only when it is whole and synced.
template <class T>
auto npy_output(const std::filesystem::path& path, const std::vector<std::size_t>& shape) {
  return detail::bind<detail::Role::output, T>(
      detail::npy_output_spec(path, detail::npy_type<T>(), shape));
}

}  // namespace planeflow
