#include "fft/double_fft.hpp"

#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

namespace planeflow::detail {

void fft_in_double(std::span<std::complex<double>> values) {
  const std::size_t size = values.size();
  for (std::size_t i = 1, reversed = 0; i < size; ++i) {
    std::size_t bit = size / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
  std::vector<std::complex<double>> turns;
  for (std::size_t half = 1; half < size; half *= 2) {
    turns.resize(half);
    for (std::size_t k = 0; k < half; ++k)
      turns[k] = std::polar(1.0, -std::numbers::pi * double(k) / static_cast<double>(half));
    for (std::size_t first = 0; first < size; first += 2 * half) {
      for (std::size_t k = 0; k < half; ++k) {
        const std::complex<double> turned = values[first + half + k] * turns[k];
        values[first + half + k] = values[first + k] - turned;
        values[first + k] += turned;
      }
    }
  }
}

}  // namespace planeflow::detail
