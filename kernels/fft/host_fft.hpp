#pragma once

#include <cstddef>
#include <memory>

#include <planeflow/complex.hpp>

struct fftwf_plan_s;

namespace planeflow::detail {

using HostPlan = std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan_s*)>;

/// FFTW's unscaled FFT of real values, for the sizes that `OctetFft` does not have. Any number of
/// threads may run it at once.
class HostFft {
 public:
  explicit HostFft(std::size_t size);

  /// Gives `size / 2 + 1` bins. The arrays are distinct, and 64-byte aligned.
  void run(float* in, Complex* out) const;

 private:
  HostPlan plan_;
};

/// The same of complex values, which gives all bins.
class ComplexHostFft {
 public:
  explicit ComplexHostFft(std::size_t size);

  void run(Complex* in, Complex* out) const;

 private:
  HostPlan plan_;
};

}  // namespace planeflow::detail
