// The arithmetic and the layout of the GPU's FFTs of any size, with the host for their threads.

#include <complex>
#include <cstring>
#include <memory>
#include <numeric>

#include "kernels/planes.hpp"
#include "transforms/filter_bank/cuda_short_groups.hpp"
#include "transforms/spectrogram/chirp_frames.cuh"
#include "transforms/spectrogram/cuda_frame_choice.hpp"
#include "transforms/spectrogram/frame_filter.cuh"
#include "transforms/spectrogram/mixed_radix_frames.cuh"

namespace planeflow::detail {
namespace {

using test::error_of;
using test::signal_of;

constexpr std::size_t large_shared_bytes = 227 * KiB;

FrameTables tables_of(std::size_t size, std::size_t window) {
  return FrameTables(
      {.n_fft = size, .window_kind = Spectrogram::WindowKind::hamming, .win_length = window});
}

/// By the definition, which is slow. So of many bins, only some and those at the ends are compared.
void expect_strengths(const FrameTables& tables, const float* samples, const float* strengths,
                      bool magnitude) {
  const std::size_t size = tables.framing.size;
  const std::size_t bins = tables.framing.bins();
  ASSERT_TRUE(std::all_of(strengths, strengths + bins, [](float x) { return x >= 0; })) << size;
  std::vector<float> got;
  std::vector<float> expected;
  for (std::size_t i = 0; i < 12; ++i) {
    const std::size_t bin = i < 2 ? i * (bins - 1) : test::pattern(size, i) % bins;
    const std::complex<double> root = unit_root(bin, size);
    std::complex<double> sum;
    for (std::size_t k = tables.window.size(); k-- > 0;)
      sum = sum * root + double{samples[k]} * tables.window[k];
    got.push_back(strengths[bin]);
    expected.push_back(static_cast<float>(magnitude ? std::abs(sum) : std::norm(sum)));
  }
  EXPECT_LE(error_of(got, expected), 2e-6) << size << " points";
}

/// The last frame is staged, and the others are loaded where they lie. The first lacks a sample.
void expect_right_frames(const FrameRadices& radices, const FrameLayout& layout) {
  const unsigned size = radices.size();
  const FrameTables tables = tables_of(size, size - size % 3);
  FftTable table;
  const MixedRadixLines lines(MixedRadixPlan(radices, tables.window, table), layout);
  std::vector<Complex> shared(layout.at_once * radices.bytes() / sizeof(Complex), {NAN, NAN});
  const auto each_thread = [&](const auto& pass) {
    for (unsigned i = layout.threads; i-- > 0;)
      pass(MixedRadixFrames(lines, table.values().data(), shared.data(), {i, layout.threads}), i);
  };
  const unsigned last = layout.at_once - 1;
  std::vector<float> signal = signal_of(size + last);
  std::vector<FrameEntry> entries(layout.at_once);
  for (unsigned frame = 0; frame < last; ++frame)
    entries[frame] = {.run = &signal[frame], .count = frame == 0 ? size - 1 : size};
  const MixedRadixFrames any(lines, nullptr, shared.data(), {0, 1});
  for (unsigned i = 0; i < size; ++i) any.first_of(last)[any.place_of(i)] = signal[last + i];

  if (lines.is_direct()) {
    each_thread([&](const auto& ffts, unsigned /*i*/) { ffts.stage_windowed(entries.data()); });
    for (unsigned quad = 0; quad < lines.quads; quad += lines.quads_at_once.value()) {
      const auto rows = std::make_unique<DirectRows[]>(layout.threads);
      each_thread([&](const auto& ffts, unsigned i) { ffts.find_direct(quad, rows[i]); });
      each_thread([&](const auto& ffts, unsigned i) { ffts.store_direct(quad, rows[i]); });
    }
  } else {
    each_thread([&](const auto& ffts, unsigned /*i*/) { ffts.first_pass(entries.data()); });
  }
  for (unsigned pass = 0; pass < lines.plan.middle.count; ++pass)
    each_thread([&](const auto& ffts, unsigned /*i*/) { ffts.middle_pass(pass); });
  std::vector<float> strengths(std::size_t{layout.at_once} * layout.pitch, NAN);
  const bool magnitude = size % 5 == 0;
  each_thread([&](const auto& ffts, unsigned /*i*/) {
    ffts.last_pass({magnitude}, strengths.data(), layout.pitch);
  });
  for (const std::size_t frame : {last, (last + 1) / 2, 0U}) {
    if (frame == 0 && last > 0) signal[size - 1] = 0;
    expect_strengths(tables, &signal[frame], &strengths[frame * layout.pitch], magnitude);
  }
}

void expect_right_frames(const FrameRadices& radices, std::size_t at_once = 16) {
  const Framing framing({.n_fft = radices.size()});
  expect_right_frames(radices, FrameLayout(framing, 96, at_once, at_once, radices.bytes()));
}

/// The threads of one block, each with its points.
class HostTeams {
 public:
  HostTeams(const TeamPlan& plan, std::size_t count, const FftTable& table)
      : teams_(plan, count),
        table_(&table),
        shared_(teams_.bytes() / sizeof(Complex), {NAN, NAN}),
        threads_(teams_.threads()) {}

  template <class Visit>
  void each_member(const Visit& visit) {
    each_thread([&](const TeamFft& fft, TeamPoints& v) {
      if (fft.has_team()) visit(fft, v);
    });
  }

  void run(unsigned live = TeamPlan::points) {
    each_thread([live](const TeamFft& fft, TeamPoints& v) { fft.first_pass(v, live); });
    for (unsigned pass = 0; pass < teams_.plan.middle.count; ++pass)
      each_thread([&](const TeamFft& fft, TeamPoints& /*v*/) { fft.middle_pass(pass); });
    each_thread([](const TeamFft& fft, TeamPoints& v) { fft.last_pass(v); });
  }

  /// Each team has a filter of its own.
  void convolve(const Complex* filters) {
    run();
    each_member([&](const TeamFft& fft, TeamPoints& v) {
      fft.apply(filters + std::size_t{fft.team()} * teams_.plan.size(), v);
    });
    run();
  }

  /// Between the registers and lines that lie one after another.
  void exchange(std::vector<Complex>& lines) {
    each_member([&](const TeamFft& fft, TeamPoints& v) {
      for (unsigned j = 0; j < TeamPlan::points; ++j)
        std::swap(v[j], lines.at(fft.team() * teams_.plan.size() + fft.point(j)));
    });
  }

  [[nodiscard]] const Complex* first_memory() const { return shared_.data(); }

 private:
  struct Thread {
    TeamPoints v{};
  };

  template <class Visit>
  void each_thread(const Visit& visit) {
    for (unsigned i = teams_.threads(); i-- > 0;) {
      visit(TeamFft(teams_, table_->values().data(), shared_.data(), {i, teams_.threads()}),
            threads_[i].v);
    }
  }

  Teams teams_;
  const FftTable* table_;
  std::vector<Complex> shared_;
  std::vector<Thread> threads_;
};

void expect_right_chirp(std::size_t size, std::size_t window, std::size_t lines) {
  const FrameTables tables = tables_of(size, window);
  FftTable table;
  const ChirpPlan plan(tables, lines, table);
  const Complex* constants = table.values().data();
  const std::vector<float> signal = signal_of(size);
  HostTeams block(plan.line, lines, table);
  std::vector<Complex> values(lines * plan.line.size(), {NAN, NAN});
  if (lines == 1) {
    block.each_member([&](const TeamFft& fft, TeamPoints& v) {
      load_chirped(plan, constants, signal.data(), fft.point(0), fft.member().count, v);
    });
    block.convolve(constants + plan.filter);
    block.each_member([&](const TeamFft& fft, TeamPoints& v) { store_outputs(plan, fft, v); });
  } else {
    for (unsigned column = 0; column < plan.line.size(); ++column)
      spread_column(plan, constants, column, signal.data(), values.data());
    block.exchange(values);
    block.convolve(constants + plan.filter);
    block.exchange(values);
    for (unsigned column = 0; column < plan.line.size(); ++column)
      gather_column(plan, constants, column, values.data());
  }
  std::vector<float> strengths;
  for (unsigned bin = 0; bin < tables.framing.bins(); ++bin) {
    strengths.push_back(UnpackedBin(plan.unpacking, constants, bin)
                            .strength(lines == 1 ? block.first_memory() : values.data(), {true}));
  }
  expect_strengths(tables, signal.data(), strengths.data(), true);
}

std::vector<std::complex<double>> spectrum_of(std::span<const Complex> line) {
  std::vector<std::complex<double>> values;
  for (const Complex z : line) values.emplace_back(z.re, z.im);
  TableFft{line.size()}(values);
  return values;
}

bool has_no_factor_above_five(std::size_t size) {
  for (const std::size_t factor : {2U, 3U, 5U}) {
    while (size % factor == 0) size /= factor;
  }
  return size == 1;
}

TEST(RadixPasses, EverySizeWithoutAFactorAboveFiveHasRadicesThatGiveItsBins) {
  for (std::size_t size = 32; size <= 16384; ++size) {
    if (!has_no_factor_above_five(size)) continue;
    const FrameTables tables = tables_of(size, size);
    ASSERT_EQ(frame_method(tables.framing, false, large_shared_bytes), FrameMethod::mixed_radix)
        << size;
    const MixedRadixChoice choice = choose_mixed_radix(tables, large_shared_bytes);
    ASSERT_EQ(choice.radices.size(), size);
    expect_right_frames(choice.radices, choice.layout);
  }
}

TEST(RadixPasses, EveryCompiledRadixGivesTheBins) {
  for (const unsigned first : FrameRadices::First::all) expect_right_frames({first, {3, 1}, 5});
  for (const unsigned middle : FrameRadices::Middle::all) expect_right_frames({9, {middle, 3}, 4});
  for (const unsigned last : FrameRadices::Last::all) expect_right_frames({16, {1, 1}, last});
}

TEST(RadixPasses, ADirectFirstPassOfAnyOddRadixGivesTheBins) {
  for (const unsigned first : {3U, 7U, 13U, 17U, 33U, 127U, FrameRadices::largest_direct}) {
    expect_right_frames({first, {1, 1}, 1}, 1);
    expect_right_frames({first, {1, 1}, 2});
    expect_right_frames({first, {3, 1}, 7}, 2);
  }
}

TEST(RadixPasses, ADirectLastPassOfAnyOddRadixGivesTheBins) {
  for (const unsigned last : {11U, 17U, 19U, 21U, FrameRadices::largest_direct_last}) {
    expect_right_frames({8, {1, 1}, last});
    expect_right_frames({19, {2, 3}, last}, 2);
  }
}

// As before cuFFT, which has an even radix too. `TableFft` stands in for cuFFT.
TEST(RadixPasses, TheRowsOfADirectPassHoldEveryBin) {
  for (const unsigned radix : {1U, 2U, 15U, 16U, 61U}) {
    const unsigned size = 10 * radix;
    const FrameTables tables = tables_of(size, size);
    const std::vector<float> signal = signal_of(size);
    const auto sample = [&](unsigned i) { return signal[i] * tables.window[i]; };
    FftTable table;
    const DirectPlan plan(size, radix, table);
    std::vector<Complex> y(std::size_t{plan.rows} * plan.columns);
    for (unsigned column = 0; column < plan.columns; ++column) {
      std::vector<Complex> terms;
      for (unsigned term = 0; term < plan.rows; ++term) {
        const bool has_mirror = term > 0 && 2 * term < radix;
        terms.push_back({sample(term * plan.columns + column),
                         has_mirror ? sample((radix - term) * plan.columns + column) : 0});
      }
      for (unsigned band = 0; band < plan.bands(); ++band) {
        DirectRows rows{};
        Complex* const columns[]{terms.data(), terms.data(), terms.data(), terms.data()};
        direct_dft(plan, table.values().data(), band, columns, 1, rows);
        store_direct_rows(plan, table.values().data(), band, column, rows[column % 4], &y[column],
                          plan.columns);
      }
    }
    for (std::size_t first = 0; first < y.size(); first += plan.columns) {
      const auto row = std::span(y).subspan(first, plan.columns);
      std::ranges::transform(spectrum_of(row), row.begin(), rounded);
    }
    const Unpacking unpacking{.radix = Divisor(radix), .columns = plan.columns};
    std::vector<float> strengths;
    for (unsigned bin = 0; bin < tables.framing.bins(); ++bin)
      strengths.push_back(UnpackedBin::in_rows(unpacking, nullptr, bin).strength(y.data(), {}));
    expect_strengths(tables, signal.data(), strengths.data(), false);
  }
}

TEST(RadixPasses, TeamsOfEverySizeTransformTheirLinesWithOrWithoutTheirZeros) {
  for (const std::size_t size : TeamPlan::sizes()) {
    for (const unsigned live : {1U, 4U, TeamPlan::points}) {
      FftTable table;
      const std::size_t count = size <= 1024 ? 3 : 1;
      HostTeams block(TeamPlan(size, table), count, table);
      const std::vector<float> parts = signal_of(2 * count * size);
      std::vector<Complex> lines(count * size);
      std::memcpy(lines.data(), parts.data(), parts.size() * sizeof(float));
      const auto last = std::span(lines).last(size);
      std::ranges::fill(last.subspan(size / TeamPlan::points * live), Complex{});
      const std::vector<std::complex<double>> expected = spectrum_of(last);
      block.exchange(lines);
      block.run(live);
      block.exchange(lines);
      const std::span flat(reinterpret_cast<const double*>(expected.data()), 2 * size);
      EXPECT_LE(error_of(&last[0].re, flat), 1e-6) << size << " points, " << live << " live";
    }
  }
}

// Of 64, 171, 256 and 2,731 points, the convolution has no point to spare.
TEST(RadixPasses, AChirpGivesTheBinsOfOddAndEvenSizes) {
  for (const std::size_t size : {2U, 3U, 34U, 64U, 97U, 171U, 256U, 258U, 1397U, 2731U, 9998U}) {
    for (const std::size_t lines : {1U, ChirpPlan::long_radix}) {
      expect_right_chirp(size, size, lines);
      expect_right_chirp(size, size / 3 + 2, lines);
    }
  }
}

// Such a size is given no scratch.
TEST(RadixPasses, ASizeThatTakesOneKernelOnTheSmallestGpuDoesSoOnEveryGpu) {
  for (std::size_t size = 2; size < 11'000; ++size) {
    const Framing framing({.n_fft = size});
    if (!is_one_kernel(frame_method(framing, false, least_shared_bytes))) continue;
    EXPECT_TRUE(is_one_kernel(
        frame_method(framing, size % 3 == 0, size % 4 < 2 ? 99 * KiB : large_shared_bytes)))
        << size;
  }
}

TEST(RadixPasses, TheBlocksOfOneKernelFitTheGpu) {
  for (const std::size_t bytes : {least_shared_bytes, 99 * KiB, large_shared_bytes}) {
    for (std::size_t size = 2; size < 40'000; size += 1 + size / 17) {
      const FrameTables tables({.n_fft = size, .remove_dc = size % 3 == 0});
      const FrameMethod method = frame_method(tables.framing, false, bytes);
      if (!is_one_kernel(method)) continue;
      const bool is_chirp = method == FrameMethod::chirp;
      const FrameLayout layout =
          is_chirp ? chirp_layout(tables.framing, bytes) : choose_mixed_radix(tables, bytes).layout;
      // `block_sum` has the static shared memory.
      EXPECT_LE(layout.bytes() + 32 * sizeof(double), bytes) << size;
      EXPECT_LE(layout.threads, is_chirp ? 1024U : 512U) << size;
    }
  }
}

TEST(RadixPasses, FilteringInFloat32KeepsASmallSignalOnALargeOffset) {
  std::vector<float> signal;
  for (std::size_t i = 0; i < 400; ++i) signal.push_back(1000 + std::sin(float(i) / 20));
  const Samples in{signal.size(), {0, signal.size()}, signal.data()};
  const double sum = std::accumulate(signal.begin(), signal.end(), 0.0);
  for (const double preemphasis : {0.0, 0.97, 1.0}) {
    const Framing framing({.n_fft = 400, .remove_dc = true, .preemphasis = preemphasis});
    std::vector<float> got;
    std::vector<float> expected;
    for (std::size_t i = 1; i < signal.size(); ++i) {
      got.push_back(filtered_sample(signal[i], signal[i - 1], split_mean(framing.mean(sum)),
                                    kept_share(framing)));
      expected.push_back(framing.filtered(in, 0, i, sum));
    }
    EXPECT_LE(error_of(got, expected), 2e-7) << preemphasis;
  }
}

TEST(RadixPasses, AMagnitudeIsRightWhereItsSquareLeavesFloat32) {
  for (int exponent = -140; exponent <= 124; ++exponent) {
    EXPECT_EQ(magnitude_of({std::ldexp(-3.0F, exponent), std::ldexp(4.0F, exponent)}, 0),
              std::ldexp(5.0F, exponent));
  }
  EXPECT_EQ(magnitude_of({0, 0}, 0), 0);
  EXPECT_EQ(magnitude_of({0, 0}, 0x1p-70F), 0x1p-70F);
  EXPECT_EQ(magnitude_of({3, 4}, 12), 13);
  EXPECT_TRUE(std::isnan(magnitude_of({1, NAN}, 0)));
}

TEST(RadixPasses, EachRowOfAShortSignalIsInOneGroupWhoseMarginsHoldItsFilter) {
  std::vector<std::size_t> reaches;
  for (std::size_t reach = 1; reach <= 1920; reach += 1 + reach / 9) reaches.push_back(reach);
  for (std::size_t columns = 1; columns <= 4096; columns += 1 + columns / 3) {
    std::size_t end = reaches.size();
    for (const ShortGroup& group : short_groups(reaches, columns)) {
      ASSERT_EQ(group.members.end(), end);
      EXPECT_GE(group.blocking.margin, reaches[end - 1]);
      EXPECT_GT(group.blocking.hop, 0U);
      EXPECT_EQ(group.blocking.hop + 2 * group.blocking.margin, group.blocking.size);
      end = group.members.first;
    }
    EXPECT_EQ(end, 0U);
  }
}

}  // namespace
}  // namespace planeflow::detail
