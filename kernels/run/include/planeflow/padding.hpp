#pragma once

// Planes of unequal width as one array, for a model that takes a batch.

#include <cstddef>
#include <cstdint>

#include <planeflow/plan.hpp>

struct CUstream_st;

namespace planeflow {

/// Each plane keeps its own values, and zeros follow in each of its rows.
struct Padding {
  /// Of one real number: 1, 2 or 4.
  std::size_t value_bytes = sizeof(float);
  /// The plan's planes, one after another.
  const void* packed = nullptr;
  /// Room for as many planes of `columns` columns. It must not overlap `packed`.
  void* padded = nullptr;
  std::size_t columns = 0;
  /// Unless it is null, it gets `Plan::unpadded_columns`.
  std::int64_t* lengths = nullptr;
};

/// Throws an `Error` if the planes differ in their rows, or one has more than `columns`.
void pad_planes(const Plan& plan, const Padding& padding);
/// The same for memory of the current GPU. Unless it `waits` for the stream, it only launches
/// kernels, so a CUDA graph can capture it.
void pad_planes(const Plan& plan, const Padding& padding, CUstream_st* stream, bool waits = false);

}  // namespace planeflow
