#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <planeflow/float16.hpp>

namespace planeflow {

/// An element type that is known at run time. `dtype_of<T>` gives that of a C++ type.
struct DType {
  enum class Kind {
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    complex,
    opaque,  ///< Any other trivially copyable type, such as a struct. Only its size is known.
  };

  Kind kind = Kind::floating;
  /// Of one element.
  std::size_t bytes = sizeof(float);

  /// NumPy's name, such as "float32", "uint8", "complex64" or "bool"; "void96" if it is opaque.
  [[nodiscard]] std::string name() const;
  /// The type of that name. Throws an `Error` for any other text.
  static DType parse(std::string_view name);

  friend bool operator==(const DType&, const DType&) = default;
};

namespace detail {

/// `std::complex` of float or double, known by its members so that its large header is not needed.
template <class T>
concept IsComplex =
    std::is_floating_point_v<typename T::value_type> && sizeof(T) <= 2 * sizeof(double) &&
    sizeof(T) == 2 * sizeof(typename T::value_type) && requires(const T& z) { z.imag(); };

template <class T>
constexpr DType::Kind kind_of_element() {
  using Kind = DType::Kind;
  if (std::is_same_v<T, bool>) return Kind::boolean;
  if (std::is_floating_point_v<T> || std::is_same_v<T, Float16>) return Kind::floating;
  if (std::is_integral_v<T>) {
    return std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
  }
  return IsComplex<T> ? Kind::complex : Kind::opaque;
}

/// Throws, naming both, unless the two are equal.
void require_dtype(DType actual, DType wanted);

}  // namespace detail

template <class T>
inline constexpr DType dtype_of{detail::kind_of_element<std::remove_cv_t<T>>(), sizeof(T)};

}  // namespace planeflow
