#include "transforms/wigner/distribution.hpp"

namespace planeflow::wigner {

void Distribution::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                               Span<std::byte> scratch) const {
  run(chunk, batch, scratch);
}

}  // namespace planeflow::wigner
