#pragma once

// Decodes FLAC of up to 24 bits from bytes that nobody has parsed. Both processors run the same
// passes:
//
//   locate.hpp     finds the frames' headers, and links those that tile the wanted samples
//   residuals.hpp  reads a frame's bits into residuals and predictors, with a thread for each frame
//   checksum.hpp   checks a frame's CRC-16, with a warp
//   predictor.hpp  turns residuals into samples, with a thread for each channel of a frame
//   output.hpp     undoes the stereo coding and converts, with a block for each frame
//
// The host's form exists so that those passes can be fuzzed under the sanitizers.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/detail/flac.hpp>
#include <planeflow/dtype.hpp>
#include <planeflow/items.hpp>

namespace planeflow::detail {

struct FlacWork {
  /// Aligned to 16 bytes, and readable up to the next multiple of 16. Any bytes may come before and
  /// after the frames that hold `samples`.
  const std::byte* bytes = nullptr;
  std::size_t byte_count = 0;
  FlacStream stream;
  Interval samples;
  std::uint32_t rows = 0;
  /// Ascending.
  std::uint8_t channel_of_row[8] = {};
  /// `rows` x `samples.count`, packed, and aligned only to its element.
  std::byte* out = nullptr;
};

/// Needs no pointers set. The scratch of several works is the sum of theirs, at any alignment.
std::size_t flac_scratch_bytes(const FlacWork& work);

/// `type` is int16 (the sample shifted up to 16 bits, of which it may have no more), float32 or
/// float64 (the sample over 2^(bits-1)). Returns the positions, ascending, of the works that it
/// could not decode wholly and surely; their output is undefined. Works may differ in everything.
std::vector<std::size_t> decode_flac(std::span<const FlacWork> works, DType type,
                                     Span<std::byte> scratch);

/// The same for works that lie on the host and point into device memory, as `scratch` does. Waits
/// for `chunk.stream`, and allocates no device or pinned memory. Exists only in a build with CUDA.
std::vector<std::size_t> decode_flac(const CudaChunk& chunk, std::span<const FlacWork> works,
                                     DType type, Span<std::byte> scratch);

}  // namespace planeflow::detail
