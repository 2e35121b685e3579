#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <planeflow/transform.hpp>

#include "transforms/averaging/slice.hpp"

namespace planeflow::detail {

/// Signals that are alike, and the means that are wanted of each.
struct MeanWork {
  std::size_t tiles = 1;
  std::size_t length = 0;
  /// The first signal's sample `first_sample`, which may have wrapped around before its start. The
  /// other signals follow `in_stride` floats apart.
  const float* samples = nullptr;
  std::size_t first_sample = 0;
  std::size_t in_stride = 0;
  /// From a float to what rounding took from it, or 0. Only centred segments use it.
  std::size_t to_remainder = 0;

  TermRuns runs{};
  Interval rows{};
  /// Those of whole columns, or some of one column's.
  Interval terms{};
  MeanDestination out{};
};

/// Makes the columns of a transform a slice at a time in the scratch, and keeps only their means.
class TermSums {
 public:
  struct Segments {
    std::size_t length = 0;
    std::size_t hop = 0;
  };

  struct Options {
    bool is_complex = false;
    MeanScale scale{};
    /// If given, a term is the transform's one column of such a segment, less the segment's mean.
    /// The transform then takes the segments side by side.
    std::optional<Segments> centered{};
  };

  TermSums(std::shared_ptr<const Transform> transform, const Options& options)
      : transform_(std::move(transform)), options_(options) {}

  [[nodiscard]] const Transform& transform() const { return *transform_; }
  [[nodiscard]] std::size_t floats_per_sample() const { return options_.is_complex ? 2 : 1; }

  /// For up to so many terms of each tile.
  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request, std::size_t terms) const;
  void run(const HostChunk& chunk, const MeanWork& work, Span<std::byte> scratch) const;
  void run(const CudaChunk& chunk, const MeanWork& work, Span<std::byte> scratch) const;

 private:
  /// The floats of a term's segment, where that is centred first.
  [[nodiscard]] std::size_t centered_floats() const {
    return options_.centered ? floats_per_sample() * options_.centered->length : 0;
  }
  [[nodiscard]] std::size_t slice_bytes(const Shape& plane, std::size_t terms) const;
  [[nodiscard]] std::size_t most_slice_bytes(const Shape& plane) const;
  [[nodiscard]] std::size_t terms_in_slice(Backend backend, std::size_t length, const Shape& plane,
                                           std::size_t bytes) const;
  template <class ChunkType>
  void run_on(Backend backend, const ChunkType& chunk, const MeanWork& work,
              Span<std::byte> scratch) const;

  std::shared_ptr<const Transform> transform_;
  Options options_;
};

}  // namespace planeflow::detail
