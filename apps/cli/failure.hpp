#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

#include <planeflow/error.hpp>

namespace planeflow::cli {

/// Ends the program with a message and an exit status of its own.
class Exit : public std::runtime_error {
 public:
  static constexpr int failed = 1;
  static constexpr int wrong_usage = 2;

  Exit(int exit_status, const std::string& message)
      : std::runtime_error(message), status(exit_status) {}

  int status;
  /// Whether an input has to change before a run can succeed.
  bool is_about_data = false;
};

template <class... Parts>
[[noreturn]] void refuse_usage(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw Exit(Exit::wrong_usage, fmt::format(format, std::forward<Parts>(parts)...));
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

}  // namespace planeflow::cli
