#include "plan/faults.hpp"

#include <array>

#include <planeflow/chain.hpp>

namespace planeflow::detail {

void refuse_signal(std::size_t signal, Fault fault) {
  if (fault == Fault::none) return;
  static constexpr std::array problems{
      "its plane has a value too large for float16, which ends at 65504; use `dtype=float32`, "
      "`Decibels` or `Standardize`",
      "its plane is all below 6.1e-5, where float16 underflows; use `dtype=float32`, `Decibels` or "
      "`Standardize`",
      "it is so small that its plane underflows float32; `Standardize` rescales the signal first",
      "it varies so little beside its offset that rounding to float32 would turn much of it into "
      "noise; `Standardize` removes the offset first",
      "its plane has NaN or infinite values, which uint8 cannot hold; look for such samples",
      "after the steps on the signal, it has a sample that is NaN or beyond the transform's limit"};
  throw SignalError(Error::Kind::invalid_data, signal,
                    problems.at(static_cast<std::size_t>(fault) - 1));
}

}  // namespace planeflow::detail
