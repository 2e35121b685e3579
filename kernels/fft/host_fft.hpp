#pragma once

// The host's FFT of one line of any size. All transforms here are unscaled, forward and in place,
// and leave the bins in order. A line has `line_padding` values after its end, which they spoil.

#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "fft/octet_fft.hpp"

namespace planeflow::detail {

constexpr std::size_t line_padding = wide_bundle_size;

/// Takes a line as a matrix: FFTs down its columns, a twiddle for each value, and FFTs along its
/// rows. Either kind of FFT runs side by side in bundles.
struct FourStepFft {
  /// A `BundleFft` has both sizes.
  FourStepFft(std::size_t rows, std::size_t columns);

  static std::size_t room(std::size_t rows, std::size_t columns);
  [[nodiscard]] std::size_t bytes() const;
  void forward(Complex* line, WideBundle* room) const;

  BundleFft down;
  BundleFft along;
  /// A twiddle is the product of two. These are those of every eighth column, column after column.
  std::vector<Complex> coarse_twiddles;
  /// And these are those of the first columns, row after row.
  std::vector<WideBundle> fine_twiddles;
};

/// Bluestein's algorithm: a convolution with a chirp, between two products with its conjugate.
struct BluesteinFft {
  explicit BluesteinFft(std::size_t line_size);

  /// Of the convolution. It never falls as the size rises.
  static std::size_t block_size(std::size_t size);
  [[nodiscard]] std::size_t bytes() const;
  void forward(Complex* line, WideBundle* room) const;

  std::size_t size;
  BlockFft block;
  std::vector<Octet> chirp;
  std::vector<Octet> filter;
};

/// The cheaper of the two. Any number of threads may run it at once.
class HostFft {
 public:
  explicit HostFft(std::size_t size);
  /// Lanes and jobs share one for each size.
  static std::shared_ptr<const HostFft> shared(std::size_t size);

  /// The bundles that `forward` needs at this size or a smaller one.
  static std::size_t room(std::size_t size);
  [[nodiscard]] std::size_t bytes() const;
  void forward(Complex* line, WideBundle* room) const;

 private:
  std::variant<FourStepFft, BluesteinFft> algorithm_;
};

/// Whether a `HostFft` of each of so many lines beats a `BundleFft` of all, or that lacks the size.
bool is_quicker_one_by_one(std::size_t size, std::size_t lines);

/// Transforms the first `count` columns of a matrix whose rows have `wide_bundle_size` values, and
/// ignores and spoils the others. `room` has a bundle for each row.
void transform_columns(const BundleFft& fft, Complex* matrix, std::size_t count, WideBundle* room);

}  // namespace planeflow::detail
