#include "transforms/mtf/transitions.hpp"

namespace planeflow::detail {

void TransitionField::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                                  Span<std::byte> scratch) const {
  run(chunk, batch, scratch);
}

}  // namespace planeflow::detail
