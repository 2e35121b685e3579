#pragma once

// The host's loops between a convolution's blocks and its FFTs.

#include <array>
#include <cstddef>

#include "common/octet.hpp"
#include "steps/filters/convolution.hpp"

namespace planeflow::detail {

/// The real half and the imaginary half.
using BlockPair = std::array<ConvolutionBlock, 2>;

void load_blocks(const BlockPair& blocks, Octet* values, std::size_t size);
void store_blocks(const BlockPair& blocks, const Octet* values, std::size_t reach);

}  // namespace planeflow::detail
