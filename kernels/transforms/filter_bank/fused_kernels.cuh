#pragma once

// The fused kernels of a filter bank. One finds the spectra of a slice's blocks. Another multiplies
// each by a row's filter, transforms it back in shared memory, and gives the result to a sink.
//
// The spectrum of a block of several phases lies phase after phase: bin `k` is value `k / phases`
// of phase `k % phases`.

#include "common/edge.cuh"
#include "transforms/filter_bank/sum_sink.cuh"

namespace planeflow::detail {

struct FusedRow {
  std::size_t row;
  /// Of a narrow row's band.
  unsigned shift = 0;
  /// What a block of several phases is too short for, or else zeros.
  FarTap far{};
};

/// Some blocks of some tiles, one for each `blockIdx.y`, with some rows of one group.
struct FusedSlice {
  Batch<TransformWork> batch;
  const float* factors;
  const BlockTwiddles* twiddles;
  Coefficients kind;
  Edge edge;
  std::size_t bank_rows;
  Epilogue epilogue;
  SumPlan* sum_plans = nullptr;

  unsigned phases = 0;
  unsigned margin = 0;
  unsigned hop = 0;
  const PhaseTurns* turns = nullptr;
  const FusedRow* rows = nullptr;
  unsigned row_count = 0;
  /// Complex, or real for narrow rows.
  const float* filters = nullptr;
  /// For each phase of a narrow group.
  const float* spline = nullptr;
  bool is_derivative = false;

  unsigned blocks_per_tile = 0;
  unsigned first_block = 0;
  Complex* spectra = nullptr;

  [[nodiscard]] __device__ unsigned tile() const {
    return (first_block + blockIdx.y) / blocks_per_tile;
  }
  [[nodiscard]] __device__ unsigned block() const {
    return (first_block + blockIdx.y) % blocks_per_tile;
  }

  [[nodiscard]] __device__ SinkTile sink_tile(unsigned index) const {
    const TileView<float> out = batch[index].out;
    return {out, index, 1 / factors[index],
            epilogue.resized_columns > 0 ? out.plane.columns : out.columns.count, sum_plans};
  }
  [[nodiscard]] __device__ SinkTile sink_tile() const { return sink_tile(tile()); }

  /// Whether a tile has this row, and the sink wants this piece of it.
  template <class Sink>
  [[nodiscard]] __device__ bool asks(const SinkTile& of, const Sink& sink,
                                     const RowPiece& piece) const {
    return piece.row < of.out.plane.rows && piece.first() < of.columns && sink.wants(piece);
  }

  /// A plane that lacks the bank's first rows has none with the number that this then gives.
  [[nodiscard]] __device__ std::size_t row_in(const SinkTile& of, unsigned member) const {
    return rows[member].row + of.out.plane.rows - bank_rows;
  }
};

template <class Slice>
__global__ void plan_sums(const __grid_constant__ Slice slice) {
  const unsigned tile = blockIdx.x * block_threads + threadIdx.x;
  if (tile >= slice.batch.count()) return;
  slice.sum_plans[tile] = SumPlan(slice.sink_tile(tile), slice.kind, slice.epilogue);
}

/// The scaled samples of one block.
class BlockSamples {
 public:
  __device__ explicit BlockSamples(const FusedSlice& slice)
      : edge_(slice.edge),
        factor_(slice.factors[slice.tile()]),
        size_(slice.phases * fused_points),
        margin_(slice.margin) {
    const TransformWork work = slice.batch[slice.tile()];
    const std::size_t columns =
        slice.epilogue.resized_columns > 0 ? work.out.plane.columns : work.out.columns.count;
    const std::size_t before = std::size_t{slice.block()} * slice.hop;
    in_ = work.in;
    start_ = work.out.columns.first + before;
    if (before < columns)
      count_ = static_cast<unsigned>(min(columns - before, std::size_t{slice.hop}));
  }

  [[nodiscard]] __device__ bool empty() const { return count_ == 0; }

  /// The points `first + j * stride`.
  __device__ __forceinline__ void load(unsigned first, unsigned stride, ThreadValues& x) const {
    const auto index_of = [&](unsigned point) {
      return start_ + point - (point < size_ - margin_ ? 0 : size_);
    };
    const auto matters = [&](unsigned point) {
      return point < count_ + margin_ || point >= size_ - margin_;
    };
#pragma unroll
    for (unsigned j = 0, point = first; j < points_per_thread; ++j, point += stride) {
      x[j] = matters(point) ? in_[index_of(point)] : 0;
    }
    if (edge_ != Edge::zeros && (start_ < margin_ || start_ + count_ + margin_ > in_.length)) {
#pragma unroll
      for (unsigned j = 0, point = first; j < points_per_thread; ++j, point += stride) {
        if (matters(point) && index_of(point) >= in_.length) {
          x[j] = sample_beyond(in_, index_of(point), edge_);
        }
      }
    }
#pragma unroll
    for (float& value : x) value *= factor_;
  }

 private:
  Samples in_;
  Edge edge_;
  float factor_;
  unsigned size_;
  unsigned margin_;
  std::size_t start_ = 0;
  unsigned count_ = 0;
};

/// The conjugate of phase `blockIdx.x` of a block's spectrum. `load(first, x)` gives the conjugates
/// of the points `first + 256 * j`.
template <class Point, class Load>
__device__ __forceinline__ void find_phase(ThreadPoints& v, unsigned phases,
                                           const BlockTwiddles& twiddles, const PhaseTurns* turns,
                                           const Load& load) {
  __shared__ ComplexPair exchange[exchange_size / 2];
  for (unsigned part = 0; part < phases; ++part) {
    Point x[points_per_thread];
    load(part * fused_points + threadIdx.x, x);
    const Complex factor = turns[part * blockIdx.x % phases].of_point[0].second;
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) v[j] = add_product(x[j], factor, v[j]);
  }
  const Complex own = turns[blockIdx.x].of_thread[threadIdx.x];
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    v[j] = times(times(v[j], own), load_cached(turns[blockIdx.x].of_point[j]).first);
  }
  block_fft(v, &exchange[0].first, twiddles);
}

/// A real signal's later phases mirror its earlier ones, so the grid has only those.
template <class Slice>
__global__ void __launch_bounds__(block_threads) wide_spectra(const __grid_constant__ Slice slice) {
  const BlockSamples samples(slice);
  if (samples.empty()) return;
  ThreadPoints v{};
  find_phase<float>(
      v, slice.phases, *slice.twiddles, slice.turns,
      [&](unsigned first, ThreadValues& x) { samples.load(first, block_threads, x); });
  Complex* out = slice.spectra + std::size_t{blockIdx.y} * slice.phases * fused_points;
  const unsigned mirror = slice.phases - blockIdx.x;
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    const unsigned bin = column_in_piece<1>(j);
    out[blockIdx.x * fused_points + bin] = conjugate(v[j]);
    if (blockIdx.x > 0 && mirror > blockIdx.x) out[(mirror + 1) * fused_points - 1 - bin] = v[j];
  }
}

/// The same for filters, one for each `blockIdx.y`.
template <class Tap>
__global__ void __launch_bounds__(block_threads)
    tap_spectra(const Tap* taps, const BlockTwiddles* twiddles, const PhaseTurns* turns,
                Complex* spectra) {
  const std::size_t start = std::size_t{blockIdx.y} * gridDim.x * fused_points;
  ThreadPoints v{};
  find_phase<Tap>(v, gridDim.x, *twiddles, turns, [&](unsigned first, ThreadPoints& x) {
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      x[j] = conjugate(taps[start + first + std::size_t{j} * block_threads]);
    }
  });
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    spectra[start + std::size_t{blockIdx.x} * fused_points + column_in_piece<1>(j)] =
        conjugate(v[j]);
  }
}

/// Part `blockIdx.x` of the first 4,096 bins.
template <class Slice>
__global__ void __launch_bounds__(block_threads, 2)
    narrow_spectra(const __grid_constant__ Slice slice) {
  __shared__ ComplexPair exchange[exchange_size / 2];
  const BlockSamples samples(slice);
  if (samples.empty()) return;
  ThreadPoints sums[1]{};
  for (unsigned phase = blockIdx.x; phase < slice.phases; phase += gridDim.x) {
    ThreadValues x;
    samples.load(threadIdx.x * slice.phases + phase, block_threads * slice.phases, x);
    ThreadPoints v;
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) v[j] = {x[j], 0};
    add_phase(v, sums, slice.turns[phase], &exchange[0].first, *slice.twiddles);
  }
  Complex* out = slice.spectra + (std::size_t{blockIdx.x} * gridDim.y + blockIdx.y) * fused_points;
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    out[column_in_piece<1>(j)] = conjugate(sums[0][j]);
  }
}

/// Adds the other parts to the first, with a thread for each of its values.
template <class Value>
__global__ void add_parts(Value* spectra, unsigned parts) {
  Value* own = spectra + std::size_t{blockIdx.x} * block_threads + threadIdx.x;
  Value sum = *own;
  for (std::size_t part = 1; part < parts; ++part)
    sum = sum + own[part * gridDim.x * block_threads];
  *own = sum;
}

/// Blocks of one phase. A block of threads keeps its spectrum in registers for up to 32 rows.
template <class Sink>
__global__ void __launch_bounds__(block_threads, 2)
    filter_short(const __grid_constant__ FusedSlice slice) {
  __shared__ ComplexPair exchange[exchange_size / 2];
  const SinkTile tile = slice.sink_tile();
  Sink sink(tile, slice.kind, slice.epilogue);
  const unsigned block = slice.block();
  const auto member_of = [](unsigned turn) { return blockIdx.x + turn * gridDim.x; };
  const auto piece_of = [&](unsigned member) {
    return RowPiece{slice.row_in(tile, member), block, slice.hop};
  };
  const unsigned own = member_of(threadIdx.x % 32);
  unsigned left =
      __ballot_sync(~0U, own < slice.row_count && slice.asks(tile, sink, piece_of(own)));
  if (left == 0) return;

  ThreadPoints spectrum;
  const Complex* in = slice.spectra + std::size_t{blockIdx.y} * fused_points + threadIdx.x;
#pragma unroll
  for (std::size_t j = 0; j < points_per_thread; ++j) {
    spectrum[j] = load_streamed(in[j * block_threads]);
  }
  for (; left != 0; left &= left - 1) {
    const unsigned member = member_of(static_cast<unsigned>(__ffs(static_cast<int>(left)) - 1));
    const Complex* filter = reinterpret_cast<const Complex*>(slice.filters) +
                            std::size_t{member} * fused_points + threadIdx.x;
    ThreadPoints v;
#pragma unroll
    for (std::size_t j = 0; j < points_per_thread; ++j) {
      v[j] = times(spectrum[j], load_streamed(filter[j * block_threads]));
    }
    block_fft(v, &exchange[0].first, *slice.twiddles);
    sink.put(piece_of(member), v, &exchange[0].first.re);
  }
  sink.finish();
}

__device__ __forceinline__ void start_with_far_tap(const FusedSlice& slice,
                                                   ThreadPoints (&sums)[2]) {
  const FarTap far = slice.rows[blockIdx.x].far;
  if (far.ahead == 0) return;
  const TransformWork work = slice.batch[slice.tile()];
  const std::size_t first = work.out.columns.first + std::size_t{slice.block()} * slice.hop +
                            far.ahead + threadIdx.x - work.in.held.first;
  if (first >= work.in.held.count) return;
  const auto left = static_cast<unsigned>(min(work.in.held.count - first, std::size_t{slice.hop}));
  const float factor = slice.factors[slice.tile()];
#pragma unroll
  for (unsigned j = 0, offset = 0; j < 2 * points_per_thread; ++j, offset += block_threads) {
    const float sample = offset < left ? __ldg(work.in.data + first + offset) : 0;
    sums[j / points_per_thread][j % points_per_thread] = times(sample * factor, far.value);
  }
}

/// Blocks of several phases, which give up to two pieces of row `blockIdx.x`.
template <class Sink>
__global__ void __launch_bounds__(block_threads, 2)
    filter_long(const __grid_constant__ FusedSlice slice) {
  __shared__ ComplexPair exchange[exchange_size / 2];
  const auto piece_of = [&](const SinkTile& tile, unsigned i) {
    return RowPiece{slice.row_in(tile, blockIdx.x), slice.block() * (slice.hop / fused_points) + i,
                    fused_points};
  };
  // What the sink needs is found again afterwards, since the sums take nearly all registers.
  unsigned asked = 0;
  {
    const SinkTile tile = slice.sink_tile();
    const Sink sink(tile, slice.kind, slice.epilogue);
    const unsigned own = threadIdx.x % 32;
    asked = __ballot_sync(
        ~0U, own < slice.hop / fused_points && slice.asks(tile, sink, piece_of(tile, own)));
  }
  if (asked == 0) return;

  const std::size_t size = std::size_t{slice.phases} * fused_points;
  const Complex* in = slice.spectra + blockIdx.y * size + threadIdx.x;
  const Complex* filter =
      reinterpret_cast<const Complex*>(slice.filters) + blockIdx.x * size + threadIdx.x;
  ThreadPoints sums[2]{};
  start_with_far_tap(slice, sums);
  for (unsigned phase = 0; phase < slice.phases; ++phase) {
    ThreadPoints v;
#pragma unroll
    for (std::size_t j = 0; j < points_per_thread; ++j) {
      v[j] = times(load_streamed(in[j * block_threads]), load_streamed(filter[j * block_threads]));
    }
    in += fused_points;
    filter += fused_points;
    add_phase(v, sums, slice.turns[phase], &exchange[0].first, *slice.twiddles);
  }
  const SinkTile tile = slice.sink_tile();
  Sink sink(tile, slice.kind, slice.epilogue);
  if ((asked & 1U) != 0) sink.put(piece_of(tile, 0), sums[0], &exchange[0].first.re);
  if ((asked & 2U) != 0) sink.put(piece_of(tile, 1), sums[1], &exchange[0].first.re);
  sink.finish();
}

}  // namespace planeflow::detail
