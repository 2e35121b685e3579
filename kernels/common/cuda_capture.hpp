#pragma once

#include "common/cuda_check.hpp"

namespace planeflow::detail {

/// Whether work that is enqueued now goes into a CUDA graph.
inline bool is_being_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace planeflow::detail
