#include "transforms/averaging/mean_transform.hpp"

namespace planeflow::detail {

template <class ChunkType>
void MeanTransform::make(const ChunkType& chunk, const Batch<TransformWork>& batch, SomeTerms some,
                         Span<std::byte> scratch) const {
  if constexpr (PLANEFLOW_HAS_CUDA || std::is_same_v<ChunkType, HostChunk>) {
    for (std::size_t first = 0; first < batch.count();) {
      const Batch<TransformWork> tiles = batch.alike_from(first, batch.count());
      for_each_work(tiles, some, [&](const MeanWork& work) { sums_.run(chunk, work, scratch); });
      first += tiles.count();
    }
  }
}

class MeanTransform::Part final : public Transform {
 public:
  Part(const MeanTransform& whole, Interval terms) : whole_(&whole), terms_(terms) {}

  [[nodiscard]] Shape shape(std::size_t length) const override { return whole_->shape(length); }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    whole_->make(chunk, {1, work, 0}, terms_, scratch);
  }
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    whole_->make(chunk, batch, terms_, scratch);
  }

  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const override {
    return whole_->samples_of(length, tile, terms_);
  }
  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    return whole_->cost_of(length, tile, terms_);
  }

 private:
  const MeanTransform* whole_;
  Interval terms_;
};

void MeanTransform::on_host(const HostChunk& chunk, const TransformWork& work,
                            Span<std::byte> scratch) const {
  make(chunk, {1, work, 0}, std::nullopt, scratch);
}

void MeanTransform::on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                            Span<std::byte> scratch) const {
  make(chunk, batch, std::nullopt, scratch);
}

std::size_t MeanTransform::scratch_bytes(const ScratchRequest& request) const {
  const Tile all = terms_tile(request.longest, Tile::whole(shape(request.longest)), std::nullopt);
  return sums_.scratch_bytes(request, all.columns.count);
}

Interval MeanTransform::samples(std::size_t length, const Tile& tile) const {
  return samples_of(length, tile, std::nullopt);
}

double MeanTransform::cost(std::size_t length, const Tile& tile) const {
  return cost_of(length, tile, std::nullopt);
}

double MeanTransform::cost_of(std::size_t length, const Tile& tile, SomeTerms some) const {
  const Tile terms = terms_tile(length, tile, some);
  return inner().cost(length, terms) + 2 * static_cast<double>(terms.size());
}

std::shared_ptr<const Transform> MeanTransform::part(Interval terms) const {
  return std::make_shared<const Part>(*this, terms);
}

}  // namespace planeflow::detail
