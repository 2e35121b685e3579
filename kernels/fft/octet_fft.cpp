// The tables of a `BlockFft`. fft_simd.cpp runs them.

#include "fft/octet_fft.hpp"

#include "fft/roots_of_unity.hpp"

namespace planeflow::detail {

BlockFft::BlockFft(std::size_t size) : eighths_(size / octet_size), twiddles_(size / octet_size) {
  const RootsOfUnity roots(size);
  for (std::size_t bin = 0; bin < eighths_.size(); ++bin) {
    const std::size_t first = place(bin);
    for (std::size_t i = 0; i < octet_size; ++i) {
      set_number(twiddles_.data(), first + i * octet_size, roots[bin * i]);
    }
  }
}

}  // namespace planeflow::detail
