#include "transforms/spectrogram/cuda_frame_choice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <planeflow/detail/sizes.hpp>

#include "fft/cuda_fft.hpp"

namespace planeflow::detail {
namespace {

/// No GPU's shared memory holds a larger frame.
constexpr std::size_t largest_frame_in_a_block = 65536;
/// Of each kernel, as many as a multiprocessor has registers for.
constexpr std::size_t mixed_radix_threads = 512;
constexpr std::size_t chirp_threads = 1024;

/// How many such blocks a multiprocessor's shared memory holds. That is a KiB more than a block may
/// have, and each takes that KiB and some static memory.
std::size_t resident_blocks(const FrameLayout& layout, std::size_t shared_bytes) {
  return (shared_bytes + KiB) / (layout.bytes() + KiB + 512);
}

std::size_t largest_prime_factor(std::size_t number) {
  for (std::size_t factor = 2; factor * factor <= number; ++factor) {
    while (number % factor == 0 && number > factor) number /= factor;
  }
  return number;
}

/// About how often cuFFT reads and writes a line.
double cufft_passes(std::size_t size) {
  double passes = 0;
  for (std::size_t prime = 0; (prime = largest_prime_factor(size)) > 7; size /= prime)
    passes += 1 + static_cast<double>(prime) / 64;
  return passes + (size > 1 ? 1 : 0) + (size > 8192 ? 1 : 0);
}

// The costs below are in picoseconds for each sample of a frame.

/// Good enough to compare with a chirp.
double rough_cost(const FrameRadices& radices) {
  return 3 + (radices.is_direct() ? 0.042 * radices.first : 0) +
         (radices.ends_direct() ? 0.05 * radices.last : 0);
}

double chirp_cost(std::size_t size, std::size_t line) {
  const double each = line <= 256 ? 5.3 : line <= 4096 ? 7.2 : 10.5;
  return each * static_cast<double>(line) / static_cast<double>(size);
}

/// The time of a block's threads in a round, in about their instructions.
double round_cost(const FrameRadices& radices, const FrameLayout& layout) {
  const auto turns = [&](std::size_t items) {
    // Warps without an item leave some of their time to other blocks.
    return 0.36 * static_cast<double>(items) / layout.threads +
           0.64 * static_cast<double>(divide_up(items, layout.threads));
  };
  const std::size_t columns = radices.size() / radices.first;
  const std::size_t rows = radices.first / 2 + 1;
  const std::size_t points = layout.at_once * rows * columns;
  const bool is_direct = radices.is_direct();
  const SampleTeams teams(is_direct ? divide_up(radices.size(), SampleTeams::each) : columns,
                          layout);
  const auto frames = static_cast<double>(divide_up(layout.at_once, teams.sets));
  double cost =
      43 + turns(teams.items()) * (310 + frames * (123 + (is_direct ? 0 : 14.4 * radices.first)));
  if (is_direct) {
    cost += turns(divide_up(layout.at_once * columns, 4) * divide_up(rows, DirectPlan::band)) *
            (1400 + 135 * static_cast<double>(rows));
  }
  for (const unsigned radix : radices.middle)
    cost += radix > 1 ? turns(points / radix) * (18 + 28.0 * radix) : 0;
  if (!radices.ends_direct())
    return cost + turns(points / radices.last) * (49 + 14.6 * radices.last);
  const std::size_t bands = divide_up(radices.last / 2, MixedRadixPlan::last_band);
  return cost + turns(points / radices.last * bands) * (200 + 20.0 * radices.last);
}

double mixed_radix_cost(const FrameTables& tables, const MixedRadixChoice& choice,
                        std::size_t shared_bytes) {
  const FrameLayout& layout = choice.layout;
  const auto size = static_cast<double>(tables.framing.size);
  const auto mels = static_cast<double>(tables.mels.bands.size());
  const auto blocks = static_cast<double>(
      std::min(mixed_radix_threads / layout.threads, resident_blocks(layout, shared_bytes)));
  const double each_frame = layout.threads * (round_cost(choice.radices, layout) / layout.at_once +
                                              440.0 / layout.frames) +
                            46 * mels;
  // Few threads hide less latency, and few blocks less of their barriers.
  const double slowdown =
      std::pow(mixed_radix_threads / (blocks * layout.threads), 0.7) * (1 + 0.5 / blocks);
  // Few frames are stored in slivers of cache lines, and few columns are loaded in such.
  const double slivers =
      (mels > 0 ? 28 * mels / size : 5.5) / layout.frames + 2.2 * choice.radices.first / size;
  const double bank_conflicts = 1.2 / layout.at_once;
  return each_frame * slowdown / (40 * size) + slivers + bank_conflicts;
}

std::vector<MixedRadixChoice> mixed_radix_choices(const Framing& framing,
                                                  std::size_t shared_bytes) {
  // Frames are stored 32 at a time. Only tiny ones need more, to keep two warps busy.
  const std::size_t most_frames = framing.size < 80 ? 64 : 32;
  std::vector<MixedRadixChoice> all;
  for (const FrameRadices& radices : FrameRadices::all(framing.size)) {
    for (const std::size_t threads : {64U, 96U, 128U, 160U, 256U, 512U}) {
      for (std::size_t frames = 1; frames <= most_frames; frames *= 2) {
        for (std::size_t at_once = frames; at_once > frames / 8; at_once /= 2) {
          const FrameLayout layout(framing, threads, frames, at_once, radices.bytes());
          if (resident_blocks(layout, shared_bytes) > 0) all.emplace_back(radices, layout);
        }
      }
    }
  }
  return all;
}

}  // namespace

FrameMethod frame_method(const Framing& framing, bool has_mels, std::size_t shared_bytes) {
  // Bins that are stored one frame at a time are slower than the way through the scratch.
  const std::size_t frames = !has_mels && framing.size > 16384 ? 2 : 1;
  const auto holds = [&](std::size_t fft_bytes) {
    return resident_blocks(FrameLayout(framing, 32, frames, 1, fft_bytes), shared_bytes) > 0;
  };
  const std::size_t prime = largest_prime_factor(framing.size);
  if (framing.size <= largest_frame_in_a_block) {
    const std::optional<std::size_t> line = ChirpPlan::line_size(framing, 1);
    const bool has_chirp = line && holds(TeamPlan::bytes(*line));
    double least = INFINITY;
    for (const FrameRadices& radices : FrameRadices::all(framing.size)) {
      if (holds(radices.bytes())) least = std::min(least, rough_cost(radices));
    }
    if (std::isfinite(least)) {
      return has_chirp && chirp_cost(framing.size, *line) < least ? FrameMethod::chirp
                                                                  : FrameMethod::mixed_radix;
    }
    // A line of four passes is slower than cuFFT with small factors, more so that of an odd size.
    const std::size_t quick_prime = framing.size % 2 == 0 ? 31 : CudaFft::largest_radix;
    if (has_chirp && (*line <= 4096 || prime > quick_prime)) return FrameMethod::chirp;
  }
  const std::optional<std::size_t> line = ChirpPlan::line_size(framing, ChirpPlan::long_radix);
  const bool has_chirp = line && TeamPlan::bytes(*line) <= shared_bytes;
  return has_chirp && prime > CudaFft::largest_radix ? FrameMethod::long_chirp : FrameMethod::cufft;
}

MixedRadixChoice choose_mixed_radix(const FrameTables& tables, std::size_t shared_bytes) {
  const std::vector<MixedRadixChoice> all = mixed_radix_choices(tables.framing, shared_bytes);
  std::vector<double> costs;
  for (const MixedRadixChoice& each : all)
    costs.push_back(mixed_radix_cost(tables, each, shared_bytes));
  return all[static_cast<std::size_t>(std::ranges::min_element(costs) - costs.begin())];
}

FrameLayout chirp_layout(const Framing& framing, std::size_t shared_bytes) {
  const std::size_t size = *ChirpPlan::line_size(framing, 1);
  const std::size_t team = size / TeamPlan::points;
  const std::size_t teams = std::bit_floor(std::max<std::size_t>(256 / team, 1));
  const std::size_t threads = round_up(teams * team, 32);
  for (std::size_t frames = std::max<std::size_t>(teams, 16);; frames /= 2) {
    const FrameLayout layout(framing, threads, frames, teams, TeamPlan::bytes(size));
    if (frames == teams || resident_blocks(layout, shared_bytes) >= chirp_threads / threads)
      return layout;
  }
}

unsigned radix_before_cufft(std::size_t size) {
  const auto cost = [size](unsigned radix) {
    const std::size_t rows = radix / 2 + 1;
    const bool is_compiled = std::ranges::count(CompiledBeforeCufft::all, radix) > 0;
    const auto terms =
        static_cast<double>(is_compiled ? 0 : rows * round_up(rows, DirectPlan::band));
    return (terms / 6 +
            static_cast<double>(rows) * ((is_compiled ? 8 : 10) + 6 * cufft_passes(size / radix))) /
           radix;
  };
  unsigned best = 1;
  for (unsigned radix = 2; radix <= CudaFft::largest_radix; ++radix) {
    if (size % radix == 0 && cost(radix) < cost(best)) best = radix;
  }
  return best;
}

}  // namespace planeflow::detail
