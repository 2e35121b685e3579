#include "transforms/spectrogram/cuda_frame_plans.hpp"

#include <algorithm>
#include <bit>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

/// The pairs of samples that are the points of an even size, or else the samples.
std::size_t points_of(const Framing& framing, std::size_t samples) {
  return framing.size % 2 == 0 ? divide_up(samples, 2) : samples;
}

std::size_t chirp_outputs(const Framing& framing) { return divide_up(framing.size, 2); }

/// `chirp_at(k)` times the conjugate of `y[k]` is bin `k` of the pairs' FFT.
template <class Chirp>
Unpacking unpacking_of_pairs(std::size_t size, const Chirp& chirp_at, FftTable& table) {
  const std::size_t points = size / 2;
  const Unpacking unpacking{static_cast<unsigned>(points), table.begin_part()};
  for (std::size_t bin = 0; bin <= points; ++bin) {
    const std::complex<double> turn = std::complex(0.0, 0.5) * unit_root(bin, size);
    table.add(std::conj((0.5 - turn) * chirp_at(bin % points)));
    table.add(std::conj(0.5 + turn) * chirp_at((points - bin) % points));
  }
  return unpacking;
}

}  // namespace

std::vector<FrameRadices> FrameRadices::all(std::size_t size) {
  std::vector<FrameRadices> found;
  std::vector<unsigned> firsts(First::all.begin(), First::all.end());
  std::vector<unsigned> lasts(Last::all.begin(), Last::all.end());
  const auto combine = [&] {
    found.clear();
    for (const unsigned first : firsts) {
      for (const unsigned last : lasts) {
        if (size % (std::size_t{first} * last) != 0) continue;
        if (const auto middle = middle_radices(size / first / last, Middle::all))
          found.push_back({first, *middle, last});
      }
    }
  };
  combine();
  const auto has_three_passes = [](const FrameRadices& each) { return each.middle[1] == 1; };
  if (std::ranges::any_of(found, has_three_passes)) return found;
  for (unsigned radix = 3; radix <= largest_direct; radix += 2) {
    if (size % radix != 0) continue;
    const FrameRadices both{radix, {}, radix};
    if (both.is_direct()) firsts.push_back(radix);
    if (both.ends_direct() && radix <= largest_direct_last) lasts.push_back(radix);
  }
  combine();
  return found;
}

bool FrameRadices::ends_direct() const { return std::ranges::count(Last::all, last) == 0; }
bool FrameRadices::is_direct() const { return std::ranges::count(First::all, first) == 0; }

std::size_t FrameRadices::bytes() const {
  return std::size_t{first / 2 + 1} * (size() / first | 1U) * sizeof(Complex);
}

MixedRadixPlan::MixedRadixPlan(const FrameRadices& radices, std::span<const float> window,
                               FftTable& table)
    : size(radices.size()),
      first_radix(radices.first),
      last_radix(radices.last),
      rows(first_radix / 2 + 1),
      columns(size / first_radix),
      middle(columns.value(), radices.middle, table) {
  if (radices.ends_direct()) {
    last_bands = static_cast<unsigned>(divide_up(last_radix / 2, last_band));
    last_roots = table.begin_part();
    for (std::size_t first = 1; first <= last_radix / 2; first += last_band) {
      for (std::size_t term = 1; term <= last_radix / 2; ++term) {
        for (std::size_t bin = first; bin < first + last_band; ++bin)
          table.add(unit_root(term * bin, last_radix));
      }
    }
  }
  if (radices.is_direct()) {
    direct = DirectPlan(size, first_radix, table);
    constants = table.add_reals(window, size);
    return;
  }
  constants = table.begin_part();
  const std::size_t pairs = divide_up(first_radix, 2);
  const auto constant = [&](std::size_t column, std::size_t index) {
    if (index >= pairs) return rounded(unit_root(column * (index - pairs + 1), size));
    const auto height = [&](std::size_t part) {
      const std::size_t sample = column + (2 * index + part) * columns.value();
      return sample < window.size() ? window[sample] : 0;
    };
    return Complex{height(0), height(1)};
  };
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    for (std::size_t column = 0; column < columns.value(); ++column) {
      table.add(constant(column, 2 * pair));
      table.add(constant(column, 2 * pair + 1));
    }
  }
}

std::optional<std::size_t> ChirpPlan::line_size(const Framing& framing, std::size_t lines) {
  return TeamPlan::size_from(
      divide_up(points_of(framing, framing.window) + chirp_outputs(framing) - 1, lines));
}

// With `nk = (n^2 + k^2 - (k - n)^2) / 2`, bin `k` is `chirp(k)` times the convolution of
// `point(n) * chirp(n)` with the chirp's conjugate.
ChirpPlan::ChirpPlan(const FrameTables& tables, std::size_t lines, FftTable& table)
    : line(*line_size(tables.framing, lines), table),
      inputs(static_cast<unsigned>(points_of(tables.framing, tables.framing.window))),
      outputs(static_cast<unsigned>(chirp_outputs(tables.framing))),
      window(table.add_reals(tables.window, tables.window.size())),
      chirp(table.begin_part()) {
  const Framing& framing = tables.framing;
  const std::size_t period = 2 * points_of(framing, framing.size);
  const auto chirp_at = [period](std::size_t n) { return unit_root(n * n, period); };
  for (std::size_t n = 0; n < inputs; ++n) table.add(chirp_at(n));

  const std::size_t size = lines * line.size();
  std::vector<std::complex<double>> taps(size);
  for (std::size_t delay = 0; delay < outputs; ++delay) taps[delay] = std::conj(chirp_at(delay));
  for (std::size_t lead = 1; lead < inputs; ++lead) taps[size - lead] = std::conj(chirp_at(lead));
  TableFft{size}(taps);
  filter = table.begin_part();
  for (std::size_t first = 0; first < lines; ++first) {
    for (std::size_t bin = first; bin < size; bin += lines)
      table.add(taps[bin] / static_cast<double>(size));
  }

  twiddles = table.begin_part();
  for (std::size_t power = 1; power < lines; power *= 2) {
    for (std::size_t column = 0; column < line.size(); ++column)
      table.add(unit_root(column * power, size));
  }
  if (framing.size % 2 == 0) unpacking = unpacking_of_pairs(framing.size, chirp_at, table);
}

FrameLayout::FrameLayout(const Framing& framing, std::size_t of_block, std::size_t of_group,
                         std::size_t together, std::size_t fft_bytes)
    : threads(static_cast<unsigned>(of_block)),
      frames(static_cast<unsigned>(of_group)),
      at_once(static_cast<unsigned>(together)),
      groups(static_cast<unsigned>(std::clamp<std::size_t>(framing.size / 16, 2, 4))) {
  // Eight neighbouring threads, which have up to eight frames, load from eight fours of banks.
  const std::size_t step = 32 / std::min<std::size_t>(of_group, 8);
  pitch = static_cast<unsigned>((divide_up(framing.bins(), step) | 1U) * step);
  ffts_at = frames * pitch * static_cast<unsigned>(sizeof(float));
  entries_at = ffts_at + static_cast<unsigned>(together * fft_bytes);
  entry_bytes = sizeof(FrameEntry) + (framing.filters() ? sizeof(FilteredEntry) : 0);
}

FrameLayout FrameLayout::for_launch(std::size_t all_frames, bool has_mels) const {
  constexpr std::size_t enough_threads = std::size_t{1} << 18U;
  FrameLayout layout = *this;
  layout.groups = static_cast<unsigned>(
      std::clamp<std::size_t>(all_frames / frames * threads / enough_threads, 1, groups));
  // Neighbouring blocks drift apart over their groups, which slivers of very many rows cannot bear.
  if (!has_mels && pitch > 2000) layout.groups = 1;
  return layout;
}

FrameLayout FrameLayout::for_latency(const Framing& framing, std::size_t all_frames,
                                     bool has_mels) const {
  // A large GPU runs so many such blocks at once, and every GPU lets a block have so many bytes.
  constexpr std::size_t blocks = 256;
  constexpr std::size_t least_threads = 256;
  constexpr std::size_t common_bytes = 48 * KiB;
  const std::size_t few = std::bit_ceil(divide_up(all_frames, blocks));
  if (few >= frames) return for_launch(all_frames, has_mels);
  for (std::size_t together = few;; together /= 2) {
    FrameLayout layout(framing, std::max<std::size_t>(threads, least_threads), few, together,
                       (entries_at - ffts_at) / at_once);
    layout.groups = 1;
    if (together <= at_once || layout.bytes() <= common_bytes) return layout;
  }
}

PaddedBands::PaddedBands(const MelBands& mels) {
  for (const Band& band : mels.bands) {
    const std::size_t lead = band.first_bin % 4;
    const std::size_t fours = band.count > 0 ? divide_up(lead + band.count, 4) : 0;
    const std::size_t at = weights.size();
    bands.push_back({band.first_bin / 4, static_cast<std::uint32_t>(band.first_bin / 4 + fours),
                     static_cast<std::uint32_t>(at)});
    weights.resize(at + 4 * fours);
    for (std::size_t i = 0; i < band.count; ++i)
      weights[at + lead + i] = mels.weights[band.first_weight + i];
  }
  weights.resize(weights.size() + std::size_t{4} * lanes);
}

}  // namespace planeflow::detail
