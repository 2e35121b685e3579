#pragma once

#include <complex>
#include <span>

namespace planeflow::detail {

/// An unscaled FFT in place, with a negative exponent, for designing tables. The size is a power of
/// two.
void fft_in_double(std::span<std::complex<double>> values);

}  // namespace planeflow::detail
