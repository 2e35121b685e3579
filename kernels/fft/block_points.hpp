#pragma once

namespace planeflow::detail {

/// The size of the FFT that one block of a GPU takes; see block_fft.cuh.
constexpr unsigned fused_points = 4096;

}  // namespace planeflow::detail
