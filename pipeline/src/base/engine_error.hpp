#pragma once

#include <string>

#include <planeflow/error.hpp>

namespace planeflow::detail {

/// An `Error` of the engine's own, to which the scheduler may add the chunk's number.
class EngineError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] inline void refuse_argument(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

}  // namespace planeflow::detail
