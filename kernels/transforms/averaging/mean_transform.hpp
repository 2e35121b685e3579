#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "chain/averager.hpp"
#include "steps/fusion.hpp"
#include "transforms/averaging/term_sums.hpp"

namespace planeflow::detail {

/// A transform whose columns are means of another's. A subclass says which terms a tile has.
class MeanTransform : public Transform, public Averager, public FusingTransform {
 public:
  explicit MeanTransform(TermSums sums) : sums_(std::move(sums)) {}

  [[nodiscard]] bool runs_on(Backend backend) const final { return inner().runs_on(backend); }
  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const final;
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const final;
  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const final;
  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const final;
  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const final;

  [[nodiscard]] bool takes_complex() const final { return inner().takes_complex(); }
  [[nodiscard]] bool rows_rise() const final { return inner().rows_rise(); }
  /// It fuses no step, but NaN in the samples reaches its plane as it does the other's.
  [[nodiscard]] const FusingTransform* fusing() const final {
    return inner().fusing() != nullptr ? this : nullptr;
  }
  [[nodiscard]] const Averager* averager() const final { return this; }
  [[nodiscard]] std::shared_ptr<const Transform> part(Interval terms) const final;

 protected:
  /// Empty for whole columns, or some terms of a tile's one column.
  using SomeTerms = std::optional<Interval>;
  using RunWork = std::function<void(const MeanWork&)>;

  [[nodiscard]] const Transform& inner() const { return sums_.transform(); }
  [[nodiscard]] std::size_t floats_per_sample() const { return sums_.floats_per_sample(); }

 private:
  class Part;

  /// Calls `run` for all that some tiles, which are alike, consist of.
  virtual void for_each_work(const Batch<TransformWork>& tiles, SomeTerms some,
                             const RunWork& run) const = 0;
  [[nodiscard]] virtual Interval samples_of(std::size_t length, const Tile& tile,
                                            SomeTerms some) const = 0;
  /// The tile of the other transform that has as much work, and as many columns as it has terms.
  [[nodiscard]] virtual Tile terms_tile(std::size_t length, const Tile& tile,
                                        SomeTerms some) const = 0;

  [[nodiscard]] double cost_of(std::size_t length, const Tile& tile, SomeTerms some) const;
  template <class ChunkType>
  void make(const ChunkType& chunk, const Batch<TransformWork>& batch, SomeTerms some,
            Span<std::byte> scratch) const;

  TermSums sums_;
};

}  // namespace planeflow::detail
