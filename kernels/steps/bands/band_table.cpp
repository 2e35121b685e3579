#include "steps/bands/band_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace planeflow::detail {
namespace {

/// In Hz.
struct BandEdges {
  double low;
  double centre;
  double high;
};

/// The bands of so many decidecades that are at least as wide as a bin, and lie below `highest`.
std::vector<BandEdges> decidecade_bands(double decidecades, double spacing, double highest) {
  const auto at = [&](double band) { return std::pow(10.0, band * decidecades / 10); };
  std::vector<BandEdges> all;
  for (auto band = std::lround(10 * std::log10(spacing) / decidecades) - 1;; ++band) {
    const auto middle = static_cast<double>(band);
    const BandEdges next{at(middle - 0.5), at(middle), at(middle + 0.5)};
    if (next.high > highest) return all;
    if (next.high - next.low >= spacing) all.push_back(next);
  }
}

/// The last band ends at `highest`.
std::vector<BandEdges> hybrid_millidecade_bands(double highest) {
  constexpr std::size_t last_whole_centre = 434;
  constexpr double first_millidecade = 2638;
  std::vector<BandEdges> all;
  while (all.empty() || all.back().high < highest) {
    const double low = all.empty() ? -0.5 : all.back().high;
    const auto band = static_cast<double>(all.size());
    const double top = first_millidecade + band - last_whole_centre;
    const double centre = all.size() <= last_whole_centre ? band : std::pow(10, (top - 0.5) / 1000);
    const double high = all.size() < last_whole_centre ? band + 0.5 : std::pow(10, top / 1000);
    all.push_back({low, std::min(centre, highest), std::min(high, highest)});
  }
  return all;
}

BandBins bins_between(double low, double high, std::size_t bins, double spacing) {
  // Counted in bins, such that bin i covers i to i + 1.
  const double from = std::max(low / spacing + 0.5, 0.0);
  const double to = std::min(high / spacing + 0.5, static_cast<double>(bins));
  const auto first = std::min(static_cast<std::size_t>(from), bins - 1);
  const auto end = static_cast<std::size_t>(std::ceil(to));
  if (end <= first + 1) return {{first, 1}, 1};
  const double each = 1 / (to - from);
  return {{first, end - first},
          (static_cast<double>(first + 1) - from) * each,
          (to - static_cast<double>(end - 1)) * each,
          each};
}

}  // namespace

BandTable::BandTable(Bands::Kind kind, std::size_t bins, double spacing, double highest)
    : key(fmt::format("bands {} {} {} {}", static_cast<int>(kind), bins, spacing, highest)) {
  const std::vector<BandEdges> all =
      kind == Bands::Kind::millidecade
          ? hybrid_millidecade_bands(highest)
          : decidecade_bands(kind == Bands::Kind::octave ? 3 : 1, spacing, highest);
  for (const auto& [low, centre, high] : all) {
    bands.push_back(bins_between(low, high, bins, spacing));
    centres.push_back(centre);
  }
}

}  // namespace planeflow::detail
