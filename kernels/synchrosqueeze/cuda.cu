#include "synchrosqueeze/reassignment.hpp"

namespace planeflow::synchrosqueeze {

void Reassignment::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                               Span<std::byte> scratch) const {
  run(chunk, batch, scratch);
}

}  // namespace planeflow::synchrosqueeze
