// The rows of short signals whose filters are short too, convolved directly on tensor cores.
//
// A warp takes a piece of two tiles. One matrix has the samples around eight columns of each, and
// the other the taps of four rows. Tensor cores multiply float16, so each number is split in two,
// and three products give about the digits of float32.

#include <cuda_fp16.h>

#include <map>

#include "common/cuda_support.cuh"
#include "common/quick_root.cuh"
#include "fft/radix_passes.cuh"
#include "transforms/filter_bank/cuda_direct_taps.hpp"
#include "transforms/filter_bank/paths.hpp"
#include "transforms/filter_bank/short_source.cuh"

namespace planeflow::detail {
namespace {

constexpr unsigned convolving_warps = 4;
/// The eights of columns that a piece may have.
using PieceOctets = Radices<2, 4, 5, 6, 7, 8, 10>;
constexpr unsigned most_octets = 10;
/// Takes samples and taps, which are a few at most, far from float16's smallest numbers.
constexpr float half_gain = 2048;

struct DirectSlice {
  Batch<TransformWork> batch;
  const float* factors;
  Coefficients kind;
  Edge edge;
  unsigned bank_rows;
  Epilogue epilogue;

  unsigned pieces;
  unsigned octets;
  unsigned margin;
  const DirectGroup* groups;
  unsigned group_count;
  const uint4* taps;

  /// Those of a piece, from `margin` before its first column on.
  [[nodiscard]] __host__ __device__ unsigned samples() const {
    return 8 * octets + 2 * margin + DirectGroup::step;
  }
};

/// Two numbers as pairs of float16: their high parts in `x`, and what is left in `y`.
__host__ __device__ __forceinline__ uint2 split_in_halves(float first, float second) {
  const __half2 high = __floats2half2_rn(first, second);
  const __half2 low = __floats2half2_rn(first - __low2float(high), second - __high2float(high));
  const __half2_raw parts[]{high, low};
  uint2 both;
  memcpy(&both, parts, sizeof both);
  return both;
}

/// Of one column and row, in each of the two tiles.
using DirectSums = Complex[2];

__device__ __forceinline__ void add_matrix_product(uint4 samples, uint2 taps, DirectSums& sums) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0].re), "+f"(sums[0].im), "+f"(sums[1].re), "+f"(sums[1].im)
      : "r"(samples.x), "r"(samples.y), "r"(samples.z), "r"(samples.w), "r"(taps.x), "r"(taps.y));
#elif defined(__CUDA_ARCH__)
  const auto add = [&](uint2 half, unsigned eight) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0].re), "+f"(sums[0].im), "+f"(sums[1].re), "+f"(sums[1].im)
        : "r"(half.x), "r"(half.y), "r"(eight));
  };
  add({samples.x, samples.y}, taps.x);
  add({samples.z, samples.w}, taps.y);
#endif
}

/// One tile's part of a warp's piece. A thread has every eighth column of one row of each group.
class DirectTile {
 public:
  /// Beyond the batch, it repeats the last tile and stores nothing.
  __device__ DirectTile(const DirectSlice& slice, unsigned wanted, unsigned before)
      : slice_(&slice),
        index_(min(wanted, static_cast<unsigned>(slice.batch.count() - 1))),
        before_(before),
        exists_(wanted == index_) {}

  /// The samples at each place of the piece, times `half_gain`. They lose that of its first column,
  /// so that an offset takes none of their digits.
  [[nodiscard]] __device__ __forceinline__ auto reader() {
    const TransformWork work = slice_->batch[index_];
    const float factor = slice_->factors[index_];
    const auto sample = [start =
                             static_cast<int>(work.out.columns.first + before_ - slice_->margin),
                         last = static_cast<int>(work.in.length - 1), edge = slice_->edge,
                         first = static_cast<unsigned>(work.in.held.first),
                         count = static_cast<unsigned>(work.in.held.count), data = work.in.data,
                         factor](unsigned place) {
      const int source = short_source(start + static_cast<int>(place), last, edge);
      const unsigned at = static_cast<unsigned>(source) - first;
      return at < count ? load_constant(data + at) * factor : 0;
    };
    offset_ = sample(slice_->margin);
    gain_ = 1 / factor;
    const TileView<float>& out = work.out;
    const unsigned column = before_ + threadIdx.x % 32 / 4;
    const auto columns = static_cast<unsigned>(exists_ ? out.columns.count : 0);
    count_ = min((columns + 7 - min(column, columns)) / 8, slice_->octets);
    first_row_ = static_cast<unsigned>(out.rows.first + slice_->bank_rows - out.plane.rows);
    rows_ = static_cast<unsigned>(out.rows.count);
    width_ = static_cast<unsigned>(out.width());
    to_ = out.data + column * out.plane.channels;
    return
        [sample, offset = offset_](unsigned place) { return (sample(place) - offset) * half_gain; };
  }

  __device__ __forceinline__ void put(DirectGroup::Row row, const DirectSums (&sums)[most_octets],
                                      unsigned own) {
    constexpr float lost = 1 / (half_gain * half_gain);
    const unsigned count = row.row - first_row_ < rows_ ? count_ : 0;
    float* to = to_ + std::size_t{row.row - first_row_} * width_;
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(to));
#endif
    const auto coefficient = [&](unsigned i) -> Complex {
      return {fmaf(sums[i][own].re, lost, offset_ * row.sum.re),
              fmaf(sums[i][own].im, lost, offset_ * row.sum.im)};
    };
    const auto square = [](Complex z) { return fmaf(z.re, z.re, z.im * z.im); };
    const Coefficients kind = slice_->kind;
    const Epilogue& epilogue = slice_->epilogue;
    if (kind == Coefficients::magnitude && epilogue.keys == nullptr && !epilogue.map.changes()) {
#pragma unroll
      for (unsigned i = 0; i < most_octets; ++i) {
        if (i > 4 && i >= slice_->octets) break;
        const float value = quick_root(square(coefficient(i))) * gain_;
        if (i < count) to[8UL * i] = value;
      }
      return;
    }
#pragma unroll
    for (unsigned i = 0; i < most_octets; ++i) {
      if (i >= count) break;
      const Complex z = coefficient(i);
      if (kind == Coefficients::complex) {
        store_coefficient<Coefficients::complex>(z, gain_, to, 8UL * i);
        continue;
      }
      // The gain's own square may leave float32's range.
      const float value = gain_ * (kind == Coefficients::real    ? z.re
                                   : kind == Coefficients::power ? square(z) * gain_
                                                                 : quick_root(square(z)));
      peak_ = fmaxf(peak_, value);
      to[8UL * i] = epilogue.map.changes() ? epilogue.map(value) : value;
    }
  }

  __device__ void finish() const { raise_peak(slice_->epilogue.keys, index_, peak_); }

 private:
  const DirectSlice* slice_;
  unsigned index_;
  /// The tile's columns before the piece.
  unsigned before_;
  bool exists_;
  float offset_ = 0;
  float gain_ = 0;
  /// How many of the thread's columns the tile has.
  unsigned count_ = 0;
  /// Counted in the bank.
  unsigned first_row_ = 0;
  unsigned rows_ = 0;
  unsigned width_ = 0;
  float* to_ = nullptr;
  float peak_ = 0;
};

/// A place holds a sample and the next of both tiles, and then the same for eight places on. The
/// high parts of all places come first.
__device__ __forceinline__ void stage_piece(DirectTile (&tiles)[2], unsigned count, uint4* places) {
  const auto first = tiles[0].reader();
  const auto second = tiles[1].reader();
  const unsigned lane = threadIdx.x % 32;
  constexpr unsigned at_once = 6;
#pragma unroll 1
  for (unsigned done = 0; done < count; done += 31 * at_once) {
    float2 both[at_once];
#pragma unroll
    for (unsigned i = 0, place = done + lane; i < at_once; ++i, place += 31)
      both[i] = {first(place), second(place)};
#pragma unroll
    for (unsigned i = 0, place = done + lane; i < at_once; ++i, place += 31) {
      const uint2 a = split_in_halves(both[i].x, __shfl_down_sync(~0U, both[i].x, 1));
      const uint2 b = split_in_halves(both[i].y, __shfl_down_sync(~0U, both[i].y, 1));
      auto* high = reinterpret_cast<uint2*>(places + place);
      auto* low = reinterpret_cast<uint2*>(places + count + place);
      const bool is_own = lane < 31 && place < count;
      if (is_own) high[0] = {a.x, b.x};
      if (is_own) low[0] = {a.y, b.y};
      if (is_own && place >= 8) high[-15] = {a.x, b.x};
      if (is_own && place >= 8) low[-15] = {a.y, b.y};
    }
  }
  __syncwarp();
}

/// Gives a thread's taps step after step, and has those of the next on their way.
class TapReader {
 public:
  __device__ explicit TapReader(const uint4* taps)
      : from_(taps + threadIdx.x % 32), next_(__ldg(from_)) {}

  __device__ __forceinline__ uint4 take() {
    const uint4 own = next_;
    next_ = __ldg(from_ += 32);
    return own;
  }

 private:
  const uint4* from_;
  uint4 next_;
};

// After a step, an octet needs the samples that the next but one has had. So they stay in a ring of
// registers, and the loop is unrolled for one turn of that.
template <unsigned octets>
__device__ __forceinline__ void convolve_piece(const uint4* high, const uint4* low, TapReader& taps,
                                               unsigned steps, DirectSums (&sums)[most_octets]) {
  constexpr unsigned turn = octets % 2 == 0 ? octets / 2 : octets;
  uint4 highs[octets];
  uint4 lows[octets];
  const auto load = [&](unsigned octet) {
    highs[octet % octets] = high[8UL * octet];
    lows[octet % octets] = low[8UL * octet];
  };
#pragma unroll
  for (unsigned i = 0; i + 2 < octets; ++i) load(i);
#pragma unroll 1
  for (;; high += 16UL * turn, low += 16UL * turn) {
#pragma unroll
    for (unsigned step = 0; step < turn; ++step) {
      const uint4 own = taps.take();
      load(2 * step + octets - 2);
      load(2 * step + octets - 1);
      const auto add = [&](const uint4(&samples)[octets], uint2 part) {
#pragma unroll
        for (unsigned i = 0; i < octets; ++i)
          add_matrix_product(samples[(2 * step + i) % octets], part, sums[i]);
      };
      add(lows, {own.x, own.y});
      add(highs, {own.z, own.w});
      add(highs, {own.x, own.y});
      if (--steps == 0) return;
    }
  }
}

__global__ void __launch_bounds__(32 * convolving_warps, 3)
    filter_directly(const __grid_constant__ DirectSlice slice) {
  const unsigned task = blockIdx.x * convolving_warps + threadIdx.x / 32;
  const unsigned first = task / slice.pieces * 2;
  if (first >= slice.batch.count()) return;
  const unsigned before = task % slice.pieces * 8 * slice.octets;
  DirectTile tiles[]{{slice, first, before}, {slice, first + 1, before}};
  const unsigned first_place = threadIdx.x / 32 * 2 * slice.samples();
  uint4* places = reinterpret_cast<uint4*>(dynamic_shared_memory()) + first_place;
  TapReader taps(slice.taps);
  stage_piece(tiles, slice.samples(), places);

  const unsigned lane = threadIdx.x % 32;
  places += slice.margin + lane / 4 + lane % 4 * 2;
  // Each thread holds the sizes of one group, of which there may be more than threads.
  uint2 sizes{};
#pragma unroll 1
  for (unsigned number = 0; number < slice.group_count; ++number) {
    if (number % 32 == 0) {
      const DirectGroup& own = slice.groups[min(number + lane, slice.group_count - 1)];
      sizes = {own.reach, own.steps};
    }
    const DirectGroup::Row row = slice.groups[number].rows[lane % 4];
    const unsigned steps = __shfl_sync(~0U, sizes.y, static_cast<int>(number % 32));
    DirectSums sums[most_octets]{};
    const uint4* high = places - __shfl_sync(~0U, sizes.x, static_cast<int>(number % 32));
    with_radix(PieceOctets(), slice.octets, [&](auto octets) {
      convolve_piece<decltype(octets)::value>(high, high + slice.samples(), taps, steps, sums);
    });
    tiles[0].put(row, sums, 0);
    tiles[1].put(row, sums, 1);
  }
  tiles[0].finish();
  tiles[1].finish();
}

/// Of each four, the high parts and then the rest.
std::vector<uint4> split_taps(std::span<const float> taps) {
  std::vector<uint4> all;
  for (; !taps.empty(); taps = taps.subspan(4)) {
    const uint2 early = split_in_halves(taps[0] * half_gain, taps[1] * half_gain);
    const uint2 late = split_in_halves(taps[2] * half_gain, taps[3] * half_gain);
    all.push_back({early.x, late.x, early.y, late.y});
  }
  return all;
}

struct DirectTables {
  DirectTables(const DirectTaps& made, cudaStream_t stream)
      : margin(made.margin), groups(made.groups, stream), taps(split_taps(made.taps), stream) {}

  std::size_t margin;
  DeviceArray<DirectGroup> groups;
  DeviceArray<uint4> taps;
};

}  // namespace

// GPUs for computing have the quick tensor cores, and are known by their speed in float64.
bool has_quick_tensor_cores(int device) {
  int ratio = 0;
  check_cuda(cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, device),
             "asking for the GPU's kind");
  return ratio <= 2;
}

void filter_directly_on_cuda(const FilterJob& job, const Epilogue& epilogue,
                             std::span<const std::size_t> by_reach, Interval members,
                             std::size_t widest) {
  const Filters& filters = job.bank.filters();
  // The groups count down from the longest filter, so each end has tables of its own.
  using ByEnd = std::map<std::size_t, DirectTables>;
  auto& by_end = job.chunk.state<ByEnd>(job.bank.key(0), [] { return ByEnd(); });
  auto known = by_end.find(members.end());
  if (known == by_end.end()) {
    const DirectTaps made(filters, by_reach.first(members.end()));
    known = by_end.try_emplace(members.end(), made, job.chunk.stream).first;
  }
  const DirectTables& tables = known->second;

  const auto octets_of = [widest](std::size_t pieces) {
    return *std::ranges::lower_bound(PieceOctets::all, divide_up(widest, 8 * pieces));
  };
  // To stage a piece and begin its groups takes as long as three octets do.
  const auto cost = [&](std::size_t count) { return count * (octets_of(count) + 3); };
  const std::size_t many = divide_up(widest, 64);
  const std::size_t few = divide_up(widest, std::size_t{8} * most_octets);
  const std::size_t pieces = cost(few) < cost(many) ? few : many;
  const DirectSlice slice{job.batch,
                          job.factors,
                          job.kind,
                          filters.edge,
                          static_cast<unsigned>(job.bank.rows()),
                          epilogue,
                          static_cast<unsigned>(pieces),
                          octets_of(pieces),
                          static_cast<unsigned>(tables.margin),
                          tables.groups.data(),
                          static_cast<unsigned>(divide_up(members.count, DirectGroup::size)),
                          tables.taps.data()};
  const auto blocks =
      static_cast<unsigned>(divide_up(divide_up(job.batch.count(), 2) * pieces, convolving_warps));
  filter_directly<<<blocks, 32 * convolving_warps,
                    2 * sizeof(uint4) * convolving_warps * slice.samples(), job.chunk.stream>>>(
      slice);
}

}  // namespace planeflow::detail
