#pragma once

// From the stored bytes of a chunk's spans to their samples.

#include <cstddef>
#include <vector>

#include <planeflow/any_binding.hpp>

#include "run/stored_spans.hpp"

namespace planeflow::detail {

std::size_t decoding_scratch_bytes(const StoredSpans& spans, std::size_t item);

/// Returns where each span has its rows, without gaps. What is in doubt comes from the signals' own
/// `read`, which names any fault.
std::vector<const std::byte*> decode_spans(const HostChunk& chunk, const StoredSpans& spans,
                                           const AnyItems& bytes, Source& signals);
std::vector<const std::byte*> decode_spans(const CudaChunk& chunk, const StoredSpans& spans,
                                           const AnyItems& bytes, Source& signals);

}  // namespace planeflow::detail
