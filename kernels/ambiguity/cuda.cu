#include "ambiguity/surface.hpp"

namespace planeflow::ambiguity {

void Surface::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                          Span<std::byte> scratch) const {
  run(chunk, batch, scratch);
}

}  // namespace planeflow::ambiguity
