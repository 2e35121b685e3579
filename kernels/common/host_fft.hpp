#pragma once

#include <cstddef>
#include <memory>

#include "common/complex.hpp"

struct fftwf_plan_s;

namespace planeflow::detail {

/// An unscaled FFTW transform between two distinct arrays, both 64-byte aligned. Any number of
/// threads may run it at once.
class HostFft {
 public:
  enum class Kind { forward, inverse, real_forward };

  HostFft(Kind kind, std::size_t size);

  void run(Complex* in, Complex* out) const;
  /// For `real_forward`, which gives `size / 2 + 1` values.
  void run(float* in, Complex* out) const;

 private:
  std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan_s*)> plan_;
};

}  // namespace planeflow::detail
