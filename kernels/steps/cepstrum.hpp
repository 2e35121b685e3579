#pragma once

#include <cstddef>
#include <vector>

#include "steps/arithmetic.hpp"

namespace planeflow::detail {

struct Cepstrum {
  /// Whether the plane is not yet in decibels.
  bool takes_decibels = false;
  DecibelScale decibels{};
};

/// For each of some coefficients, what each of a plane's rows is multiplied by.
std::vector<float> cosine_weights(Interval coefficients, std::size_t rows);

void cepstrum_on_cuda(const Cepstrum& cepstrum, const CudaChunk& chunk,
                      const Batch<StepWork>& batch);

}  // namespace planeflow::detail
