#include "fft/host_fft.hpp"

#include <fftw3.h>

#include <mutex>
#include <stdexcept>

#include <planeflow/memory.hpp>

namespace planeflow::detail {
namespace {

fftwf_complex* as_fftw(Complex* values) { return reinterpret_cast<fftwf_complex*>(values); }

/// FFTW has one planner for the process, so it needs one lock for the process. FFTW's own lock also
/// covers the program's other plans, but does nothing if the program links FFTW's OpenMP library.
std::unique_lock<std::mutex> lock_planner() {
  static std::mutex planner;
  std::unique_lock lock(planner);
  fftwf_make_planner_thread_safe();
  return lock;
}

void destroy_plan(fftwf_plan plan) {
  const auto lock = lock_planner();
  fftwf_destroy_plan(plan);
}

fftwf_plan make_plan(std::size_t size, bool is_real) {
  // An estimated plan only looks at the arrays' alignment, and is the same in every run.
  HostArray<Complex> in(size);
  HostArray<Complex> out(size);
  const auto lock = lock_planner();
  const auto length = static_cast<int>(size);
  fftwf_plan plan =
      is_real ? fftwf_plan_dft_r2c_1d(length, &in[0].re, as_fftw(out.data()), FFTW_ESTIMATE)
              : fftwf_plan_dft_1d(length, as_fftw(in.data()), as_fftw(out.data()), FFTW_FORWARD,
                                  FFTW_ESTIMATE);
  if (plan == nullptr) throw std::logic_error("FFTW has no plan for this size");
  return plan;
}

}  // namespace

HostFft::HostFft(std::size_t size) : plan_(make_plan(size, true), destroy_plan) {}

void HostFft::run(float* in, Complex* out) const {
  fftwf_execute_dft_r2c(plan_.get(), in, as_fftw(out));
}

ComplexHostFft::ComplexHostFft(std::size_t size) : plan_(make_plan(size, false), destroy_plan) {}

void ComplexHostFft::run(Complex* in, Complex* out) const {
  fftwf_execute_dft(plan_.get(), as_fftw(in), as_fftw(out));
}

}  // namespace planeflow::detail
