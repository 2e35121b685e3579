// Synchrosqueezing on the host, a band of rows at a time.

#include <algorithm>
#include <array>

#include "transforms/synchrosqueeze/reassignment.hpp"

namespace planeflow::synchrosqueeze {
namespace {

/// Of some columns of a tile.
class Sums {
 public:
  Sums(Rows rows, std::size_t count, std::size_t columns, Level level, Span<std::byte>& scratch)
      : rows_(rows),
        columns_(columns),
        pitch_(columns < 512 ? columns : columns | 8),
        level_(level),
        values_(carve<Complex>(scratch, count * pitch_)) {
    std::fill_n(values_, count * pitch_, Complex{});
  }

  /// In strips of columns, whose sums stay in the cache from one row to the next.
  void add(std::size_t count, const Complex* coefficients, const Complex* derivatives) const {
    constexpr std::size_t strip = 128;
    const Rows rows = rows_;
    const Level level = level_;
    std::array<float, strip> ratios{};
    std::array<int, strip> targets{};
    for (std::size_t first = 0; first < columns_; first += strip) {
      const std::size_t width = std::min(strip, columns_ - first);
      for (std::size_t row = 0; row < count; ++row) {
        const Complex* w = coefficients + row * columns_ + first;
        const Complex* d = derivatives + row * columns_ + first;
        for (std::size_t i = 0; i < width; ++i) ratios[i] = rows.ratio(level, w[i], d[i]);
        for (std::size_t i = 0; i < width; ++i) targets[i] = rows.target(ratios[i]);
        for (std::size_t i = 0; i < width; ++i) {
          if (targets[i] == Rows::dropped) continue;
          Complex& sum = values_[static_cast<std::size_t>(targets[i]) * pitch_ + first + i];
          sum = sum + level.factor * w[i];
        }
      }
    }
  }

  void store(std::size_t row, float gain, float* out) const {
    const Level level = level_;
    for (std::size_t i = 0; i < columns_; ++i)
      out[i] = level.value(values_[row * pitch_ + i], gain);
  }

 private:
  Rows rows_;
  std::size_t columns_;
  /// No power of two, so that the rows of a column do not displace each other in a cache.
  std::size_t pitch_;
  Level level_;
  Complex* values_;
};

}  // namespace

void Reassignment::squeeze(const HostChunk& chunk, const Batch<TransformWork>& tiles,
                           Interval columns, const Level* levels, Span<std::byte> scratch) const {
  const TransformWork work = tiles[0];
  const TileView<float>& out = work.out;
  const Sums sums(rows_of(out), out.rows.count, columns.count, levels[0], scratch);
  const std::size_t band = std::min(out.plane.rows, host_band);
  auto* w = carve<Complex>(scratch, band * columns.count);
  auto* d = carve<Complex>(scratch, band * columns.count);
  for (std::size_t row = 0; row < out.plane.rows && !chunk.cancelled(); row += band) {
    const Interval rows{row, std::min(band, out.plane.rows - row)};
    coefficients->on_host(chunk, wavelet_work(work, rows, columns, w), scratch);
    derivatives->on_host(chunk, wavelet_work(work, rows, columns, d), scratch);
    sums.add(rows.count, w, d);
  }
  for (std::size_t row = 0; row < out.rows.count; ++row) {
    sums.store(row, static_cast<float>(gain), &out(out.rows.first + row, columns.first));
  }
}

}  // namespace planeflow::synchrosqueeze
