#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>

#include <planeflow/error.hpp>

namespace planeflow::detail {

/// An `Error` of the engine's own, to which the scheduler may add the chunk's number.
class EngineError : public Error {
 public:
  using Error::Error;
};

/// An `Error`, or the failure to allocate one.
std::exception_ptr make_failure(Error::Kind kind, const char* cause,
                                std::optional<std::size_t> chunk = std::nullopt) noexcept;

/// The current exception; one of the engine's own gets the chunk's number.
std::exception_ptr current_failure(std::optional<std::size_t> chunk) noexcept;

[[noreturn]] inline void refuse_argument(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

}  // namespace planeflow::detail
