#pragma once

// Where a fused kernel puts its coefficients: into the plane, or into the sums for a resize. A
// block puts a piece of up to 4,096 columns at a time, of which each thread has 16 in runs of 1
// or 4.

#include "filter_bank/block_fft.cuh"
#include "steps/fusion.hpp"
#include "steps/row_sums.hpp"

namespace planeflow::detail {

using ThreadValues = float[points_per_thread];

template <unsigned run>
__device__ __forceinline__ unsigned column_in_piece(unsigned j) {
  return run * threadIdx.x + j / run * run * block_threads + j % run;
}

/// A tile, with what its block of threads knows of it.
struct SinkTile {
  TileView<float> out;
  unsigned index;
  /// Undoes the scaling of its samples.
  float gain;
  /// Its columns, which `out` does not give for sums.
  std::size_t columns;
};

/// Some columns of one row of a tile. All pieces of a row but the last have `full` of them.
struct Piece {
  std::size_t row;
  unsigned number;
  unsigned full;

  [[nodiscard]] __device__ std::size_t first() const { return std::size_t{number} * full; }
  [[nodiscard]] __device__ unsigned count(const SinkTile& tile) const {
    return static_cast<unsigned>(min(tile.columns - first(), std::size_t{full}));
  }
};

/// Within two units in the last place, and several times as quick as `sqrtf`.
__device__ inline float quick_root(float square) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(square));
  return square;
#else
  return sqrtf(square);
#endif
}

__device__ inline float quick_log2(float value) {
#ifdef __CUDA_ARCH__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return log2f(value);
#endif
}

/// For values that no block reads again. Clang lacks the intrinsic.
template <class T>
__device__ __forceinline__ void store_streamed(T* to, T value) {
#ifdef __NVCC__
  __stcs(to, value);
#else
  *to = value;
#endif
}

__device__ __forceinline__ void square_all(const ThreadPoints& v, ThreadValues& squares) {
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    squares[j] = fmaf(v[j].re, v[j].re, v[j].im * v[j].im);
  }
}

class PlaneSink {
 public:
  __device__ PlaneSink(const SinkTile& tile, Coefficients kind, const Epilogue& epilogue)
      : tile_(tile), kind_(kind), epilogue_(epilogue) {}

  [[nodiscard]] __device__ static bool wants(const Piece& /*piece*/) { return true; }

  __device__ __forceinline__ void put(const Piece& piece, const ThreadPoints& v, float* /*stage*/) {
    ThreadValues values;
    if (kind_ == Coefficients::complex) {
      store_complex(piece, v);
      return;
    }
    if (kind_ == Coefficients::real) {
#pragma unroll
      for (unsigned j = 0; j < points_per_thread; ++j) values[j] = v[j].re * tile_.gain;
    } else {
      square_all(v, values);
      from_squares(values);
    }
    store<1>(piece, values);
  }

  __device__ __forceinline__ void put_squares(const Piece& piece, ThreadValues& squares,
                                              float* /*stage*/) {
    from_squares(squares);
    store<4>(piece, squares);
  }

  __device__ void finish() const { raise_peak(epilogue_.keys, tile_.index, peak_); }

 private:
  [[nodiscard]] __device__ float* start_of(const Piece& piece) const {
    return &tile_.out(piece.row, tile_.out.columns.first + piece.first());
  }

  __device__ __forceinline__ void from_squares(ThreadValues& values) const {
    if (kind_ == Coefficients::magnitude) {
#pragma unroll
      for (float& value : values) value = quick_root(value) * tile_.gain;
    } else {
      // The gain's own square may leave float32's range.
#pragma unroll
      for (float& value : values) value = value * tile_.gain * tile_.gain;
    }
  }

  __device__ __forceinline__ void store_complex(const Piece& piece, const ThreadPoints& v) const {
    const unsigned count = piece.count(tile_);
    float* first = start_of(piece) + std::size_t{2} * threadIdx.x;
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(first) % sizeof(float2) == 0;
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      if (column_in_piece<1>(j) >= count) continue;
      float* to = first + std::size_t{2} * j * block_threads;
      const float2 z{v[j].re * tile_.gain, v[j].im * tile_.gain};
      if (is_aligned) {
        *reinterpret_cast<float2*>(to) = z;
      } else {
        to[0] = z.x;
        to[1] = z.y;
      }
    }
  }

  template <unsigned run>
  __device__ __forceinline__ void store(const Piece& piece, ThreadValues& values) {
    const unsigned count = piece.count(tile_);
    if (epilogue_.keys != nullptr) {
#pragma unroll
      for (unsigned j = 0; j < points_per_thread; ++j) {
        if (column_in_piece<run>(j) < count) peak_ = fmaxf(peak_, values[j]);
      }
    }
    if (epilogue_.map.changes()) {
#pragma unroll
      for (float& value : values) value = epilogue_.map(value);
    }
    float* to = start_of(piece);
    if (run == 4 && count == fused_points && reinterpret_cast<std::uintptr_t>(to) % 16 == 0) {
#pragma unroll
      for (unsigned j = 0; j < points_per_thread; j += 4) {
        store_streamed(reinterpret_cast<float4*>(to + column_in_piece<4>(j)),
                       float4{values[j], values[j + 1], values[j + 2], values[j + 3]});
      }
      return;
    }
    to += column_in_piece<run>(0);
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      const unsigned offset = j / run * run * block_threads + j % run;
      if (column_in_piece<run>(j) < count) store_streamed(to + offset, values[j]);
    }
  }

  const SinkTile& tile_;
  Coefficients kind_;
  const Epilogue& epilogue_;
  float peak_ = 0;
};

/// For magnitudes and powers of whole planes.
class SumSink {
 public:
  __device__ SumSink(const SinkTile& tile, Coefficients kind, const Epilogue& epilogue)
      : tile_(tile),
        is_power_(kind == Coefficients::power),
        epilogue_(epilogue),
        sums_(tile.columns, epilogue.resized_columns) {
    team_bits_ = min(26 - __clz(static_cast<int>(1 / sums_.slope()) | 32), 5);
    if (!epilogue.map.has_decibels) return;
    const DecibelScale& scale = epilogue.map.decibels;
    per_log2_ = scale.factor * std::numbers::ln2_v<float> * (is_power_ ? 1.0F : 0.5F);
    offset_ = 2 * per_log2_ * log2f(tile.gain) - scale.floor_level;
    if (epilogue.extremes == nullptr) return;
    const float top = scale.level(epilogue.extremes[tile.index].greatest);
    lowest_ = fmaxf(top - scale.range - scale.floor_level, 0);
  }

  [[nodiscard]] __device__ bool wants(const Piece& piece) const {
    if (epilogue_.extremes == nullptr) return true;
    const float* lows = &tile_.out(piece.row, RowSums::lows_at(piece.number));
    float low = INFINITY;
    for (unsigned i = 0; i < RowSums::lows_per_piece; ++i) low = fminf(low, lows[i]);
    return lowest_ > 0 && level(low) < lowest_;
  }

  __device__ __forceinline__ void put(const Piece& piece, const ThreadPoints& v, float* stage) {
    ThreadValues values;
    square_all(v, values);
    to_terms<1>(piece, values);
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) stage[column_in_piece<1>(j)] = values[j];
    __syncthreads();
    sum_spans(piece, stage);
  }

  __device__ __forceinline__ void put_squares(const Piece& piece, ThreadValues& values,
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
  /// Above the floor.
  [[nodiscard]] __device__ float level(float square) const {
    return fmaf(quick_log2(square), per_log2_, offset_);
  }

  [[nodiscard]] __device__ float value(float square) const {
    return is_power_ ? square * tile_.gain * tile_.gain : quick_root(square) * tile_.gain;
  }

  /// Notes the extremes of some squares, and turns them into what is summed.
  template <unsigned run>
  __device__ __forceinline__ void to_terms(const Piece& piece, ThreadValues& values) {
    const unsigned count = piece.count(tile_);
    if (epilogue_.keys != nullptr) {
      if (count < fused_points) {
#pragma unroll
        for (unsigned j = 0; j < points_per_thread; ++j) {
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
      for (float& square : values) square = fmaxf(level(square), lowest_);
    } else {
      // As shares of a span, so that no sum leaves float32's range.
#pragma unroll
      for (float& square : values) square = value(square) * sums_.slope();
    }
  }

  __device__ void note_low(const Piece& piece, float low) const {
    low = warp_reduce(low, [](float a, float b) { return fminf(a, b); });
    if (threadIdx.x % 32 > 0) return;
    tile_.out(piece.row, RowSums::lows_at(piece.number) + threadIdx.x / 32) = low;
  }

  /// A team of neighbouring threads takes each span, with a run of columns for each thread.
  __device__ __forceinline__ void sum_spans(const Piece& piece, const float* stage) const {
    const int team = 1 << team_bits_;
    const int member = static_cast<int>(threadIdx.x) & (team - 1);
    const auto first = static_cast<int>(piece.first());
    const int end = first + static_cast<int>(piece.count(tile_));
    const auto within = [&](unsigned span) { return max(min(sums_.first(span), end), first); };
    float* row = &tile_.out(piece.row, 0);
    if (threadIdx.x == 0 && piece.number == 0) row[0] = static_cast<float>(piece.full);
    for (unsigned span = sums_.span_near(first) + (threadIdx.x >> team_bits_);;
         span += block_threads >> team_bits_) {
      const int begin = within(span);
      if (!__any_sync(~0U, begin < end)) return;
      const int stop = within(span + 1);
      // An odd length keeps the threads in different banks.
      const int run = ((stop - begin + team - 1) >> team_bits_) | 1;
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
      SpanSums own{all, fmaf(all, sums_.share(span, from + count), -running_sums * sums_.slope())};
#pragma unroll
      for (int step = 16; step > 0; step /= 2) {
        if (step >= team) continue;
        own.all += __shfl_xor_sync(~0U, own.all, step);
        own.weighted += __shfl_xor_sync(~0U, own.weighted, step);
      }
      if (member == 0 && begin < stop) {
        *reinterpret_cast<SpanSums*>(row + sums_.sums_at(span, piece.number)) = own;
      }
    }
  }

  const SinkTile& tile_;
  bool is_power_;
  const Epilogue& epilogue_;
  RowSums sums_;
  /// Gives each thread of a team 32 to 64 columns, where a warp is enough for that.
  int team_bits_ = 0;
  float per_log2_ = 0;
  float offset_ = 0;
  float lowest_ = 0;
  float high_ = 0;
};

}  // namespace planeflow::detail
