#pragma once

// Parameter types that take a path or a duration of the standard library. Its headers for those two
// would add a quarter to the time that nvcc takes for each file.

#include <string>
#include <string_view>
#include <type_traits>

#include <planeflow/detail/cxx20.hpp>

namespace planeflow {

/// A file's name, from a string or a `std::filesystem::path`.
struct FileName {
  template <class Text>
    requires std::is_constructible_v<std::string, const Text&>
  FileName(const Text& name) : text(name) {}
  /// A `std::filesystem::directory_entry`.
  template <class Entry>
    requires requires(const Entry& entry) { entry.path().native(); }
  FileName(const Entry& entry) : text(entry.path().native()) {}

  std::string text;
};

/// A length of time, from any `std::chrono::duration`.
struct Seconds {
  explicit Seconds(double seconds) : count(seconds) {}
  template <class Duration, class Period = typename Duration::period>
  Seconds(Duration duration)
      : count(static_cast<double>(duration.count()) * Period::num / Period::den) {}

  double count;
};

}  // namespace planeflow
