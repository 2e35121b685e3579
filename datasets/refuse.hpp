#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <utility>

#include <planeflow/error.hpp>

namespace planeflow::datasets {

template <class... Parts>
[[noreturn]] void refuse_usage(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw Error(Error::Kind::invalid_argument, fmt::format(format, std::forward<Parts>(parts)...));
}

template <class... Parts>
[[noreturn]] void refuse_data(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw Error(Error::Kind::invalid_data, fmt::format(format, std::forward<Parts>(parts)...));
}

template <class... Parts>
[[noreturn]] void refuse_output(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw Error(Error::Kind::io, fmt::format(format, std::forward<Parts>(parts)...));
}

/// "1 file" or "2 files".
inline std::string counted(std::size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace planeflow::datasets
