#pragma once

// Where a fused kernel puts its coefficients: into the plane, or into sum_sink.cuh's sums. A
// block puts a piece of up to 4,096 columns at a time, of which each thread has 16 in runs of 1
// or 4.

#include "common/quick_root.cuh"
#include "fft/block_fft.cuh"
#include "steps/fusion.hpp"

namespace planeflow::detail {

using ThreadValues = float[points_per_thread];

template <unsigned run>
__device__ __forceinline__ unsigned column_in_piece(unsigned j) {
  return run * threadIdx.x + j / run * run * block_threads + j % run;
}

struct SumPlan;

/// A tile, with what its block of threads knows of it.
struct SinkTile {
  TileView<float> out;
  unsigned index;
  /// Undoes the scaling of its samples.
  float gain;
  /// Its columns, which `out` does not give for sums.
  std::size_t columns;
  /// For each tile, if its rows are summed.
  const SumPlan* sum_plans;
};

/// Some columns of one row of a tile. All pieces of a row but the last have `full` of them.
struct RowPiece {
  std::size_t row;
  unsigned number;
  unsigned full;

  [[nodiscard]] __device__ std::size_t first() const { return std::size_t{number} * full; }
  [[nodiscard]] __device__ unsigned count(const SinkTile& tile) const {
    return static_cast<unsigned>(min(tile.columns - first(), std::size_t{full}));
  }
};

__device__ inline float quick_log2(float value) {
#ifdef __CUDA_ARCH__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return log2f(value);
#endif
}

/// Unlike `fmaxf`, it keeps a NaN in `value`.
__device__ inline float max_or_nan(float value, float lowest) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(lowest));
  return value;
#else
  return value < lowest ? lowest : value;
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

__device__ __forceinline__ void from_squares(Coefficients kind, float gain, ThreadValues& values) {
  if (kind == Coefficients::magnitude) {
#pragma unroll
    for (float& value : values) value = quick_root(value) * gain;
  } else {
    // The gain's own square may leave float32's range.
#pragma unroll
    for (float& value : values) value = value * gain * gain;
  }
}

/// For any kind but complex coefficients.
__device__ __forceinline__ void find_values(const ThreadPoints& v, Coefficients kind, float gain,
                                            ThreadValues& values) {
  if (kind == Coefficients::real) {
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) values[j] = v[j].re * gain;
  } else {
    square_all(v, values);
    from_squares(kind, gain, values);
  }
}

class PlaneSink {
 public:
  __device__ PlaneSink(const SinkTile& tile, Coefficients kind, const Epilogue& epilogue)
      : tile_(tile), kind_(kind), epilogue_(epilogue) {}

  [[nodiscard]] __device__ static bool wants(const RowPiece& /*piece*/) { return true; }

  __device__ __forceinline__ void put(const RowPiece& piece, const ThreadPoints& v,
                                      float* /*stage*/) {
    ThreadValues values;
    if (kind_ == Coefficients::complex) {
      store_complex(piece, v);
      return;
    }
    find_values(v, kind_, tile_.gain, values);
    store<1>(piece, values);
  }

  __device__ __forceinline__ void put_squares(const RowPiece& piece, ThreadValues& squares,
                                              float* /*stage*/) {
    from_squares(kind_, tile_.gain, squares);
    store<4>(piece, squares);
  }

  __device__ void finish() const { raise_peak(epilogue_.keys, tile_.index, peak_); }

 private:
  [[nodiscard]] __device__ float* start_of(const RowPiece& piece) const {
    return &tile_.out(piece.row, tile_.out.columns.first + piece.first());
  }

  __device__ __forceinline__ void store_complex(const RowPiece& piece,
                                                const ThreadPoints& v) const {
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
  __device__ __forceinline__ void store(const RowPiece& piece, ThreadValues& values) {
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

}  // namespace planeflow::detail
