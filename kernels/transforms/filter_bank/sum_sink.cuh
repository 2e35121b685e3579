#pragma once

// The sink that sums a fused kernel's rows for a resize, as steps/row_sums.hpp describes.

#include "steps/row_sums.hpp"
#include "transforms/filter_bank/paths.hpp"
#include "transforms/filter_bank/row_sinks.cuh"

namespace planeflow::detail {

/// What all blocks of a tile share. Finding it takes a thread as long as half a piece.
struct SumPlan {
  __device__ SumPlan(const SinkTile& tile, Coefficients kind, const Epilogue& epilogue)
      : sums(tile.columns, epilogue.resized_columns) {
    team_bits = min(26 - __clz(static_cast<int>(1 / sums.slope()) | 32), 5);
    if (!epilogue.map.has_decibels) return;
    const DecibelScale& scale = epilogue.map.decibels;
    per_log2 =
        scale.factor * std::numbers::ln2_v<float> * (kind == Coefficients::power ? 1.0F : 0.5F);
    offset = 2 * per_log2 * log2f(tile.gain) - silent_level;
    lowest = scale.floor_level - silent_level;
    if (epilogue.extremes == nullptr) return;
    const DecibelScale own = scale.for_plane(epilogue.extremes + tile.index);
    const float within_range = own.lowest + own.reference_level - silent_level;
    is_raised = within_range > lowest;
    if (is_raised) lowest = within_range;
  }

  RowSums sums;
  /// Gives each thread of a team 32 to 64 columns, where a warp is enough for that.
  int team_bits = 0;
  float per_log2 = 0;
  float offset = 0;
  float lowest = 0;
  /// Whether the range has made `lowest` higher than the floor.
  bool is_raised = false;
};
static_assert(sizeof(SumPlan) <= sum_plan_bytes);

/// For magnitudes and powers of whole planes.
class SumSink {
 public:
  __device__ SumSink(const SinkTile& tile, Coefficients kind, const Epilogue& epilogue)
      : tile_(tile),
        plan_(tile.sum_plans[tile.index]),
        is_power_(kind == Coefficients::power),
        epilogue_(epilogue) {}

  [[nodiscard]] __device__ bool wants(const RowPiece& piece) const {
    if (epilogue_.extremes == nullptr) return true;
    const float* lows = &tile_.out(piece.row, RowSums::lows_at(piece.number));
    float low = INFINITY;
    for (unsigned i = 0; i < RowSums::lows_per_piece; ++i) low = fminf(low, lows[i]);
    return plan_.is_raised && level(low) < plan_.lowest;
  }

  __device__ __forceinline__ void put(const RowPiece& piece, const ThreadPoints& v, float* stage) {
    ThreadValues values;
    square_all(v, values);
    to_terms<1>(piece, values);
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) stage[column_in_piece<1>(j)] = values[j];
    __syncthreads();
    sum_spans(piece, stage);
  }

  __device__ __forceinline__ void put_squares(const RowPiece& piece, ThreadValues& values,
                                              float* stage) {
    to_terms<4>(piece, values);
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; j += 4) {
      *reinterpret_cast<float4*>(stage + column_in_piece<4>(j)) = {values[j], values[j + 1],
                                                                   values[j + 2], values[j + 3]};
    }
    __syncthreads();
    sum_spans(piece, stage);
  }

  __device__ void finish() const { raise_peak(epilogue_.keys, tile_.index, value(high_)); }

 private:
  /// Above `silent_level`.
  [[nodiscard]] __device__ float level(float square) const {
    return fmaf(quick_log2(square), plan_.per_log2, plan_.offset);
  }

  [[nodiscard]] __device__ float value(float square) const {
    return is_power_ ? square * tile_.gain * tile_.gain : quick_root(square) * tile_.gain;
  }

  /// Notes the extremes of some squares, and turns them into what is summed.
  template <unsigned run>
  __device__ __forceinline__ void to_terms(const RowPiece& piece, ThreadValues& values) {
    const unsigned count = piece.count(tile_);
    if (epilogue_.keys != nullptr) {
#pragma unroll
      for (unsigned end = points_per_thread; end > 0 && count < end * block_threads; end -= 4) {
#pragma unroll
        for (unsigned j = end - 4; j < end; ++j) {
          if (column_in_piece<run>(j) >= count) values[j] = NAN;
        }
      }
      float low = INFINITY;
#pragma unroll
      for (const float square : values) {
        low = fminf(low, square);
        high_ = fmaxf(high_, square);
      }
      note_low(piece, low);
    }
    if (epilogue_.map.has_decibels) {
#pragma unroll
      for (float& square : values) square = max_or_nan(level(square), plan_.lowest);
    } else {
      // As shares of a span, so that no sum leaves float32's range.
#pragma unroll
      for (float& square : values) square = value(square) * plan_.sums.slope();
    }
  }

  __device__ void note_low(const RowPiece& piece, float low) const {
#if __CUDA_ARCH__ >= 800
    // Squares are in the order of their bits.
    low = __uint_as_float(__reduce_min_sync(~0U, __float_as_uint(low)));
#else
    low = warp_reduce(low, [](float a, float b) { return fminf(a, b); });
#endif
    if (threadIdx.x % 32 > 0) return;
    tile_.out(piece.row, RowSums::lows_at(piece.number) + threadIdx.x / 32) = low;
  }

  /// A team of neighbouring threads takes each span, with a run of columns for each thread.
  __device__ __forceinline__ void sum_spans(const RowPiece& piece, const float* stage) const {
    const int team = 1 << plan_.team_bits;
    const int member = static_cast<int>(threadIdx.x) & (team - 1);
    const auto first = static_cast<int>(piece.first());
    const int end = first + static_cast<int>(piece.count(tile_));
    const auto within = [&](unsigned span) { return max(min(plan_.sums.first(span), end), first); };
    float* row = &tile_.out(piece.row, 0);
    if (threadIdx.x == 0 && piece.number == 0) row[0] = static_cast<float>(piece.full);
    for (unsigned span = plan_.sums.span_near(first) + (threadIdx.x >> plan_.team_bits);;
         span += block_threads >> plan_.team_bits) {
      const int begin = within(span);
      if (!__any_sync(~0U, begin < end)) return;
      const int stop = within(span + 1);
      // An odd length keeps the threads in different banks.
      const int run = ((stop - begin + team - 1) >> plan_.team_bits) | 1;
      const int from = min(begin + member * run, stop);
      const int count = min(run, stop - from);
      const float* terms = stage + (from - first);
      float all = 0;
      float running_sums = 0;
#pragma unroll 8
      for (int i = 0; i < count; ++i) {
        all += terms[i];
        running_sums += all;
      }
      // Those hold each term once for every column from it to the run's end.
      SpanSums own{
          all, fmaf(all, plan_.sums.share(span, from + count), -running_sums * plan_.sums.slope())};
#pragma unroll
      for (int step = 16; step > 0; step /= 2) {
        if (step >= team) continue;
        own.all += __shfl_xor_sync(~0U, own.all, step);
        own.weighted += __shfl_xor_sync(~0U, own.weighted, step);
      }
      if (member == 0 && begin < stop) {
        *reinterpret_cast<SpanSums*>(row + plan_.sums.sums_at(span, piece.number)) = own;
      }
    }
  }

  const SinkTile& tile_;
  SumPlan plan_;
  bool is_power_;
  const Epilogue& epilogue_;
  float high_ = 0;
};

}  // namespace planeflow::detail
