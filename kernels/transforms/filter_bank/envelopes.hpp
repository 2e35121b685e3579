#pragma once

// A row that is narrow in frequency has a slow envelope. So it follows from a short inverse FFT,
// which gives the envelope at every few columns, and a quintic B-spline between those.

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace planeflow::detail {

/// A column needs the knot at or before it, so many before that, and so many in all.
constexpr std::size_t knots_before = 2;
constexpr std::size_t spline_knots = 6;

/// Those knots' weights, for a column that lies `phase`, from 0 to 1, of the way to the next knot.
std::array<float, spline_knots> spline_weights(double phase);

/// Rows whose spectra are one real curve, stretched to each row's own frequency.
class Envelopes {
 public:
  /// `response` takes multiples of a row's frequency, and is negligible outside `lowest` to
  /// `highest`. `frequencies` are in cycles per sample. With `derivative`, the rows are the
  /// derivatives in time of those.
  Envelopes(std::function<double(double)> response, double lowest, double highest,
            std::vector<double> frequencies, bool derivative);

  [[nodiscard]] bool derivative() const { return derivative_; }

  /// How far apart a row's knots may be. It is a power of two, and 1 for a row that is too wide.
  [[nodiscard]] std::size_t widest_spacing(std::size_t row) const;

  /// For a block of `filter.size() * spacing` samples, with the spectrum `X`. Returns `shift`. The
  /// knots are the unscaled inverse FFT of `filter[k] * X[(k + shift) % filter.size()]`. The row is
  /// their spline times the wave of bin `shift`, and times i if it is a derivative.
  std::size_t write_filter(std::size_t row, std::size_t spacing, std::span<float> filter) const;

 private:
  /// Apart from a derivative's factor of 2 pi i times the row's frequency.
  [[nodiscard]] double height(double multiple) const {
    return response_(multiple) * (derivative_ ? multiple : 1);
  }

  std::function<double(double)> response_;
  double lowest_;
  double highest_;
  std::vector<double> frequencies_;
  bool derivative_;
  /// The widest spacing, in a row's periods.
  double periods_;
};

}  // namespace planeflow::detail
