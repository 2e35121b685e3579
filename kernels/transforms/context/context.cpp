// A transform that sees more than its window. The columns of the context are never computed: each
// tile is handed on as a tile of the wider plane.

#include <utility>

#include "chain/built_chain.hpp"
#include "steps/fusion.hpp"

namespace planeflow::detail {
namespace {

class WithoutContext final : public Transform, public FusingTransform {
 public:
  WithoutContext(std::shared_ptr<const Transform> inner, std::size_t context)
      : inner_(std::move(inner)),
        context_(context),
        skipped_(context / inner_->time_grid().value_or(TimeGrid()).hop) {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    Shape own = inner_->shape(length);
    own.columns = inner_->shape(length - 2 * context_).columns;
    return own;
  }

  [[nodiscard]] bool runs_on(Backend backend) const override { return inner_->runs_on(backend); }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    inner_->on_host(chunk, widened(work), scratch);
  }

  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    for_each_widened(batch, [&](std::size_t /*first*/, const Batch<TransformWork>& alike) {
      inner_->on_cuda(chunk, alike, scratch);
    });
  }

  [[nodiscard]] const FusingTransform* fusing() const override {
    return inner_->fusing() != nullptr ? this : nullptr;
  }
  [[nodiscard]] bool fuses(std::size_t length) const override {
    return inner_->fusing()->fuses(length);
  }
  void on_cuda_with(const Epilogue& epilogue, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch) const override {
    for_each_widened(batch, [&](std::size_t first, const Batch<TransformWork>& alike) {
      Epilogue own = epilogue;
      if (own.keys != nullptr) own.keys += first;
      if (own.extremes != nullptr) own.extremes += first;
      inner_->fusing()->on_cuda_with(own, chunk, alike, scratch);
    });
  }

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    return inner_->scratch_bytes(request);
  }
  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const override {
    return inner_->samples(length, widened(length, tile));
  }
  [[nodiscard]] Shape grain(std::size_t length) const override { return inner_->grain(length); }
  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    return inner_->cost(length, widened(length, tile));
  }

  [[nodiscard]] bool takes_complex() const override { return inner_->takes_complex(); }
  [[nodiscard]] float largest_sample() const override { return inner_->largest_sample(); }
  [[nodiscard]] std::string beyond_largest_sample() const override {
    return inner_->beyond_largest_sample();
  }
  [[nodiscard]] Meaning meaning() const override { return inner_->meaning(); }
  [[nodiscard]] Symmetry symmetry() const override { return inner_->symmetry(); }
  /// The first column that stays lies in the window as the wider plane's first lies in its signal.
  [[nodiscard]] Axes axes(std::size_t length) const override { return inner_->axes(length); }
  [[nodiscard]] bool rows_rise() const override { return inner_->rows_rise(); }
  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const override {
    return inner_->warnings(length);
  }

 private:
  [[nodiscard]] Tile widened(std::size_t length, const Tile& tile) const {
    return {inner_->shape(length), tile.rows, {tile.columns.first + skipped_, tile.columns.count}};
  }
  [[nodiscard]] TransformWork widened(const TransformWork& work) const {
    return {work.in, {widened(work.in.length, work.out), work.out.data}};
  }
  /// Windows are gathered first, so those of one length are one call.
  template <class Run>
  void for_each_widened(const Batch<TransformWork>& batch, const Run& run) const {
    for (std::size_t first = 0; first < batch.count();) {
      const Batch<TransformWork> alike = batch.alike_from(first, batch.count());
      run(first, {alike.count(), widened(alike[0]), alike.in_stride()});
      first += alike.count();
    }
  }

  std::shared_ptr<const Transform> inner_;
  std::size_t context_;
  std::size_t skipped_;
};

}  // namespace

std::shared_ptr<const Transform> without_context(std::shared_ptr<const Transform> transform,
                                                 std::size_t context) {
  return std::make_shared<const WithoutContext>(std::move(transform), context);
}

}  // namespace planeflow::detail
