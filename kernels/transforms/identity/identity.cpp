// What stands in the place of the transform in a chain that has none.

#include "transforms/identity/identity.hpp"

#include <algorithm>

#include "chain/built_chain.hpp"
#include "steps/fusion.hpp"

namespace planeflow::detail {
namespace {

class IdentityTransform final : public Transform, public FusingTransform {
 public:
  explicit IdentityTransform(const Incoming& incoming) : incoming_(incoming) {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    return {1, length, incoming_.is_complex ? 2U : 1U};
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const HostChunk& /*chunk*/, const TransformWork& work,
               Span<std::byte> /*scratch*/) const override {
    std::copy_n(samples_of_columns(work), work.out.size(), work.out.data);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> /*scratch*/) const override {
    copy_samples_on_cuda(chunk, batch);
  }
#endif

  [[nodiscard]] Interval samples(std::size_t /*length*/, const Tile& tile) const override {
    return tile.columns;
  }
  [[nodiscard]] Shape grain(std::size_t /*length*/) const override { return {1, 256}; }
  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& /*tile*/) const override {
    return 0;
  }

  [[nodiscard]] bool takes_complex() const override { return true; }
  [[nodiscard]] Symmetry symmetry() const override { return {1}; }
  [[nodiscard]] Axes axes(std::size_t /*length*/) const override {
    return {{}, Axis::time(incoming_.sample_rate)};
  }
  [[nodiscard]] std::optional<TimeGrid> time_grid() const override { return TimeGrid(); }
  [[nodiscard]] const FusingTransform* fusing() const override { return this; }

 private:
  Incoming incoming_;
};

}  // namespace

std::shared_ptr<const Transform> identity_transform(const Incoming& incoming) {
  return std::make_shared<const IdentityTransform>(incoming);
}

}  // namespace planeflow::detail
