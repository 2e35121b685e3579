#include "base/engine_error.hpp"

namespace planeflow::detail {

std::exception_ptr make_failure(Error::Kind kind, const char* cause,
                                std::optional<std::size_t> chunk) noexcept {
  try {
    return std::make_exception_ptr(Error(kind, cause, chunk));
  } catch (...) {
    return std::current_exception();
  }
}

std::exception_ptr current_failure(std::optional<std::size_t> chunk) noexcept {
  try {
    throw;
  } catch (const EngineError& error) {
    return make_failure(error.kind(), error.what(), chunk);
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace planeflow::detail
