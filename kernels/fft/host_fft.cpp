// The choice of an algorithm for each size, and its tables. host_fft_simd.cpp runs them.

#include "fft/host_fft.hpp"

#include <algorithm>
#include <string>

#include <planeflow/detail/sizes.hpp>

#include "common/memo.hpp"
#include "fft/roots_of_unity.hpp"

namespace planeflow::detail {
namespace {

// Costs are in the unit of `BundleFft::cost`.

double four_step_cost(std::size_t rows, std::size_t columns) {
  // To move a bundle in, to twiddle and transpose it, and to move it out.
  constexpr double load = 5;
  constexpr double transpose = 20;
  constexpr double store = 5;
  const auto times = [](std::size_t count, double each) {
    return static_cast<double>(count) * each;
  };
  const std::size_t across = divide_up(columns, wide_bundle_size);
  const std::size_t down = divide_up(rows, wide_bundle_size);
  return times(across, BundleFft::cost(rows) + times(rows, load)) +
         times(across * down * wide_bundle_size, transpose) +
         times(down, BundleFft::cost(columns) + times(columns, store));
}

double bluestein_cost(std::size_t size) {
  const std::size_t block = BluesteinFft::block_size(size);
  return (2 * BundleFft::cost(block) + 30 * static_cast<double>(block)) / octet_size;
}

std::variant<FourStepFft, BluesteinFft> cheapest_algorithm(std::size_t size) {
  if (!BundleFft::has_size(size)) return BluesteinFft(size);
  const std::size_t room = HostFft::room(size);
  double least = bluestein_cost(size);
  std::size_t best_rows = 0;
  // Factors that are far apart would take the longer FFTs out of the caches.
  for (std::size_t small = 1; small * small <= size; ++small) {
    if (size % small != 0) continue;
    const std::size_t large = size / small;
    const double penalty = 1 + 0.01 * std::log2(static_cast<double>(large));
    for (const std::size_t rows : {small, large}) {
      const double cost = penalty * four_step_cost(rows, size / rows);
      if (cost >= least || FourStepFft::room(rows, size / rows) > room) continue;
      least = cost;
      best_rows = rows;
    }
  }
  if (best_rows == 0) return BluesteinFft(size);
  return FourStepFft(best_rows, size / best_rows);
}

}  // namespace

FourStepFft::FourStepFft(std::size_t rows, std::size_t columns)
    : down(rows), along(columns), fine_twiddles(rows) {
  const RootsOfUnity roots(rows * columns);
  coarse_twiddles.reserve(rows * divide_up(columns, octet_size));
  for (std::size_t column = 0; column < columns; column += octet_size) {
    for (std::size_t row = 0; row < rows; ++row) {
      coarse_twiddles.push_back(conjugate(roots[row * column]));
    }
  }
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < std::min(columns, wide_bundle_size); ++column) {
      set_number(&fine_twiddles[row], column, conjugate(roots[row * column]));
    }
  }
}

std::size_t FourStepFft::room(std::size_t rows, std::size_t columns) {
  return rows + divide_up(rows, wide_bundle_size) * round_up(columns, wide_bundle_size);
}

std::size_t FourStepFft::bytes() const {
  return down.bytes() + along.bytes() + coarse_twiddles.size() * sizeof(Complex) +
         fine_twiddles.size() * sizeof(WideBundle);
}

std::size_t BluesteinFft::block_size(std::size_t size) {
  const std::size_t least = divide_up(2 * size - 1, BlockFft::smallest);
  std::size_t best = 2 * least;
  // More passes of an odd radix would cost more than the values that they save.
  for (std::size_t factor : {1U, 3U, 5U, 9U, 15U, 25U}) {
    while (factor < least) factor *= 2;
    best = std::min(best, factor);
  }
  return best * BlockFft::smallest;
}

BluesteinFft::BluesteinFft(std::size_t line_size)
    : size(line_size),
      block(block_size(size)),
      chirp(divide_up(size, octet_size)),
      filter(block.size() / octet_size) {
  const RootsOfUnity roots(2 * size);
  const float scale = 1 / static_cast<float>(block.size());
  std::vector<Octet> taps(filter.size());
  for (std::size_t i = 0, square = 0; i < size; ++i) {
    const Complex root = roots[square];
    set_number(chirp.data(), i, conjugate(root));
    set_number(taps.data(), i, scale * root);
    if (i > 0) set_number(taps.data(), block.size() - i, scale * root);
    square += 2 * i + 1;
    if (square >= 2 * size) square -= 2 * size;
  }
  block.forward(taps.data(), filter.data());
}

std::size_t BluesteinFft::bytes() const {
  return block.bytes() + (chirp.size() + filter.size()) * sizeof(Octet);
}

HostFft::HostFft(std::size_t size) : algorithm_(cheapest_algorithm(size)) {}

std::shared_ptr<const HostFft> HostFft::shared(std::size_t size) {
  static Memo<HostFft> known;
  return known.get(std::to_string(size), [size] { return HostFft(size); });
}

std::size_t HostFft::room(std::size_t size) {
  // The bands of a short line are mostly filling.
  constexpr std::size_t filling = 4 * wide_bundle_size;
  return 2 * BluesteinFft::block_size(size) / wide_bundle_size + filling;
}

std::size_t HostFft::bytes() const {
  return std::visit([](const auto& fft) { return fft.bytes(); }, algorithm_);
}

void HostFft::forward(Complex* line, WideBundle* room) const {
  std::visit([=](const auto& fft) { fft.forward(line, room); }, algorithm_);
}

bool is_quicker_one_by_one(std::size_t size, std::size_t lines) {
  // A short line fills only part of a bundle even by itself.
  constexpr std::size_t values_for_a_line = 24;
  constexpr std::size_t most_lines = wide_bundle_size / 2;
  return lines <= std::min(size / values_for_a_line, most_lines) || !BundleFft::has_size(size);
}

}  // namespace planeflow::detail
