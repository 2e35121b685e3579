#include "transforms/averaging/term_sums.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/scratch.hpp>

namespace planeflow::detail {
namespace {

/// Enough to fill a GPU with each launch.
constexpr std::size_t largest_slice_of_terms = 64 * MiB;
/// On the host, a slice of this size stays in a core's cache.
constexpr std::size_t cached_slice_of_terms = 256 * KiB;
constexpr std::size_t most_tiles_in_a_slice = 65535;

void make_terms(const Transform& transform, const HostChunk& chunk,
                const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  for (std::size_t i = 0; i < batch.count(); ++i) transform.on_host(chunk, batch[i], scratch);
}

#if PLANEFLOW_HAS_CUDA
void make_terms(const Transform& transform, const CudaChunk& chunk,
                const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  transform.on_cuda(chunk, batch, scratch);
}
#endif

}  // namespace

std::size_t TermSums::slice_bytes(const Shape& plane, std::size_t terms) const {
  const std::size_t column = plane.rows * plane.channels;
  const std::size_t floats = terms * (column + centered_floats());
  return 2 * carved_bytes<double>(column) + carved_bytes<float>(floats) + 2 * buffer_alignment;
}

std::size_t TermSums::most_slice_bytes(const Shape& plane) const {
  return std::max(largest_slice_of_terms, slice_bytes(plane, 1));
}

std::size_t TermSums::terms_in_slice(Backend backend, std::size_t length, const Shape& plane,
                                     std::size_t bytes) const {
  const std::size_t each = (plane.rows * plane.channels + centered_floats()) * sizeof(float);
  const std::size_t fitting = (bytes - std::min(bytes, slice_bytes(plane, 0))) / each;
  const std::size_t grain = std::max<std::size_t>(transform_->grain(length).columns, 1);
  const std::size_t useful =
      backend == Backend::host ? std::max(cached_slice_of_terms / each, grain) : fitting;
  const std::size_t terms = std::max<std::size_t>(std::min(useful, fitting), 1);
  return terms > grain ? round_down(terms, grain) : terms;
}

// The slice takes half of the scratch, up to its largest size, and the transform takes the rest. So
// `run` can divide the scratch without knowing the request.
std::size_t TermSums::scratch_bytes(const ScratchRequest& request, std::size_t terms) const {
  const Shape plane = transform_->shape(request.longest);
  const std::size_t most = most_slice_bytes(plane);
  const std::size_t room =
      request.backend == Backend::host ? most : std::min(request.allowance / 2, most);
  const std::size_t at_once = std::min(
      terms_in_slice(request.backend, request.longest, plane, room), request.tiles * terms);
  ScratchRequest of_transform = request;
  of_transform.allowance /= 2;
  if (options_.centered)
    of_transform.longest = std::max(request.longest, at_once * options_.centered->length);
  const std::size_t other = carved_bytes<std::byte>(transform_->scratch_bytes(of_transform));
  return std::max(2 * slice_bytes(plane, at_once), other + std::min(other, most));
}

template <class ChunkType>
void TermSums::run_on(Backend backend, const ChunkType& chunk, const MeanWork& work,
                      Span<std::byte> scratch) const {
  Shape plane = transform_->shape(work.length);
  const std::size_t bytes =
      std::min(round_down(scratch.size() / 2, buffer_alignment), most_slice_bytes(plane));
  Span<std::byte> own(carve<std::byte>(scratch, bytes), bytes);
  const std::size_t room = terms_in_slice(backend, work.length, plane, bytes);
  const std::size_t column = plane.rows * plane.channels;
  auto* carried = carve<double>(own, column);
  auto* to_carry = carve<double>(own, column);
  auto* values = carve<float>(own, room * column);
  auto* centered = carve<float>(own, room * centered_floats());
  plane.columns = std::max(plane.columns, work.runs.terms);

  const auto make_slice = [&](Interval tiles, Interval terms) {
    const auto samples_from = [&](std::size_t sample) {
      return work.samples +
             (tiles.first * work.in_stride + (sample - work.first_sample) * floats_per_sample());
    };
    if (!options_.centered) {
      const Tile tile{plane, work.rows, terms};
      const Interval held = transform_->samples(work.length, tile);
      const TransformWork first{{work.length, held, samples_from(held.first)}, {tile, values}};
      return make_terms(*transform_, chunk, {tiles.count, first, work.in_stride}, scratch);
    }
    const auto [length, hop] = *options_.centered;
    const std::size_t parts = floats_per_sample();
    center(chunk, {samples_from(terms.first * hop), work.to_remainder, parts, tiles.count,
                   work.in_stride, terms.count, length * parts, hop * parts, centered});
    const std::size_t all = terms.count * length;
    const Tile tile{{plane.rows, terms.count}, work.rows, {0, terms.count}};
    make_terms(*transform_, chunk,
               {tiles.count, TransformWork{{all, {0, all}, centered}, {tile, values}}, parts * all},
               scratch);
  };

  const std::size_t tiles_at_once =
      std::clamp<std::size_t>(room / work.terms.count, 1, most_tiles_in_a_slice);
  for (std::size_t tile = 0; tile < work.tiles; tile += tiles_at_once) {
    const Interval tiles{tile, std::min(tiles_at_once, work.tiles - tile)};
    MeanDestination out = work.out;
    out.data += tile * out.tile_stride;
    for (std::size_t term = work.terms.first; term < work.terms.end(); term += room) {
      const Interval terms{term, std::min(room, work.terms.end() - term)};
      make_slice(tiles, terms);
      add_up(chunk, {values, tiles.count, work.rows, terms, plane.channels, work.runs, work.terms,
                     options_.scale, out, carried, to_carry});
      std::swap(carried, to_carry);
    }
  }
}

void TermSums::run(const HostChunk& chunk, const MeanWork& work, Span<std::byte> scratch) const {
  run_on(Backend::host, chunk, work, scratch);
}

#if PLANEFLOW_HAS_CUDA
void TermSums::run(const CudaChunk& chunk, const MeanWork& work, Span<std::byte> scratch) const {
  run_on(Backend::cuda, chunk, work, scratch);
}
#endif

}  // namespace planeflow::detail
