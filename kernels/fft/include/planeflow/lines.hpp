#pragma once

// Loops and FFTs for a transform that is written once for both back ends. Each function takes
// either kind of chunk. On the host it has ended when it returns. On a GPU it is enqueued on the
// chunk's stream, and its caller has to be compiled by nvcc.
//
// The work is given as structs whose functions are `PLANEFLOW_HOST_DEVICE`. They are copied to the
// GPU, and hold pointers into the back end's memory.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <planeflow/complex.hpp>
#include <planeflow/scratch.hpp>
#include <planeflow/transform.hpp>
#ifdef __CUDACC__
#include <planeflow/detail/line_kernels.cuh>
#endif

namespace planeflow {

template <class ChunkType>
inline constexpr Backend backend_of =
    std::is_same_v<ChunkType, HostChunk> ? Backend::host : Backend::cuda;

/// A tile on the host, for code that takes a batch.
inline Batch<TransformWork> as_batch(const TransformWork& work) { return {1, work, 0}; }

/// Calls `visit(line, index)` for each of `lines` times `count` places, in no order and perhaps all
/// at once. Neighbouring indices should touch neighbouring memory.
template <class Visit>
void for_each_index(const HostChunk& /*chunk*/, std::size_t lines, std::size_t count,
                    const Visit visit) {
  for (std::size_t line = 0; line < lines; ++line) {
    for (std::size_t index = 0; index < count; ++index) visit(line, index);
  }
}

/// For a counter that several of those calls share.
PLANEFLOW_HOST_DEVICE inline void add_count(std::uint64_t& counter, std::uint64_t amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&counter), amount);
#else
  counter += amount;
#endif
}

namespace detail {

constexpr std::size_t most_fold_ways = 256;

class BundleFft;
class HostFft;
struct WideBundle;

/// The lines that the host's `fft_lines` has in its scratch at a time, and their FFTs in place.
class HostLines {
 public:
  HostLines(const HostChunk& chunk, std::size_t lines, std::size_t size, Span<std::byte> scratch);

  [[nodiscard]] std::size_t at_once() const { return at_once_; }
  [[nodiscard]] Complex& at(std::size_t line, std::size_t index) const {
    return values_[line * line_step_ + index * index_step_];
  }
  /// Call it for each of `count` lines in turn, once that has its values. After the last call all
  /// have their bins.
  void transform(std::size_t line, std::size_t count) const;

 private:
  /// One of these is null.
  const BundleFft* side_by_side_ = nullptr;
  const HostFft* one_by_one_ = nullptr;
  WideBundle* room_ = nullptr;
  Complex* values_ = nullptr;
  std::size_t at_once_ = 0;
  std::size_t line_step_ = 1;
  std::size_t index_step_ = 1;
};

}  // namespace detail

/// The scratch that `fft_lines` wants for about so many lines of this size or a smaller one.
std::size_t fft_scratch_bytes(const ScratchRequest& request, std::size_t size, std::size_t lines);

/// Takes the unscaled forward FFT of `lines` lines of any `size`. `line_of(number)` gives a line,
/// whose `load(index)` returns each `Complex` value, and whose `store(bin, value)` then gets each
/// bin. All values of a line are loaded before any of its bins is stored.
template <class LineOf>
void fft_lines(const HostChunk& chunk, std::size_t lines, std::size_t size, Span<std::byte> scratch,
               const LineOf& line_of) {
  const detail::HostLines held(chunk, lines, size, scratch);
  std::vector<decltype(line_of(0))> some;
  for (std::size_t first = 0; first < lines && !chunk.cancelled(); first += held.at_once()) {
    const std::size_t count = std::min(held.at_once(), lines - first);
    some.clear();
    for (std::size_t own = 0; own < count; ++own) {
      const auto line = line_of(first + own);
      for (std::size_t i = 0; i < size; ++i) held.at(own, i) = line.load(i);
      held.transform(own, count);
      some.push_back(line);
    }
    if (count == 1) {
      const auto line = some[0];
      for (std::size_t bin = 0; bin < size; ++bin) line.store(bin, held.at(0, bin));
      continue;
    }
    for (std::size_t bin = 0; bin < size; ++bin) {
      for (std::size_t own = 0; own < count; ++own) some[own].store(bin, held.at(own, bin));
    }
  }
}

#ifdef __CUDACC__

template <class Visit>
void for_each_index(const CudaChunk& chunk, std::size_t lines, std::size_t count,
                    const Visit visit) {
  if (lines == 0 || count == 0) return;
  const dim3 grid(detail::blocks_for(count, detail::line_block, 1U << 20U),
                  detail::blocks_for(lines, 1, 65535));
  detail::visit_indices<<<grid, detail::line_block, 0, chunk.stream>>>(lines, count, visit);
}

template <class LineOf>
void fft_lines(const CudaChunk& chunk, std::size_t lines, std::size_t size, Span<std::byte> scratch,
               const LineOf& line_of) {
  if (lines == 0) return;
  if (const auto blocks = detail::shared_fft_blocks(chunk, size)) {
    detail::fft_in_shared_memory(chunk, *blocks, lines, size, line_of);
  } else {
    detail::fft_through_scratch(chunk, lines, size, scratch, line_of);
  }
}

/// Whether `fft_lines` stores so few lines of this size side by side that, as columns of floats,
/// they would be slivers of a plane's rows. It then does not use its scratch, so they can wait
/// there.
inline bool fft_stores_slivers(const CudaChunk& chunk, std::size_t size) {
  const auto blocks = detail::shared_fft_blocks(chunk, size);
  return blocks && blocks->lines < 16;
}

#endif

namespace detail {

template <class Term, class Combine>
struct PartialFold {
  std::size_t count;
  std::size_t ways;
  Term term;
  Combine combine;
  double* partial;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t line, std::size_t way) const {
    double result = term(line, way);
    for (std::size_t i = way + ways; i < count; i += ways) result = combine(result, term(line, i));
    partial[line * ways + way] = result;
  }
};

struct PartialResult {
  std::size_t ways;
  const double* partial;

  PLANEFLOW_HOST_DEVICE double operator()(std::size_t line, std::size_t way) const {
    return partial[line * ways + way];
  }
};

}  // namespace detail

/// The doubles that `fold_lines` needs for each line.
inline constexpr std::size_t fold_room = 1 + detail::most_fold_ways;

/// Sets `results[line]` to all `term(line, index)`, of which there is at least one, joined by
/// `combine(a, b)`. `results` has `fold_room` doubles for each line.
template <class ChunkType, class Term, class Combine>
void fold_lines(const ChunkType& chunk, std::size_t lines, std::size_t count, const Term& term,
                const Combine& combine, double* results) {
  const std::size_t ways =
      backend_of<ChunkType> == Backend::host ? 1 : std::min(count, detail::most_fold_ways);
  double* partial = results + lines;
  for_each_index(chunk, lines, ways,
                 detail::PartialFold<Term, Combine>{count, ways, term, combine, partial});
  for_each_index(chunk, lines, 1,
                 detail::PartialFold<detail::PartialResult, Combine>{
                     ways, 1, {ways, partial}, combine, results});
}

/// The most signals that `with_analytic_signals` gives at a time.
inline constexpr std::size_t most_analytic_signals = 256;

/// Throws an `Error` for a signal that is too long for it: one of more than 2^24 samples.
void require_analytic_length(std::size_t length);

namespace detail {

constexpr std::size_t analytic_samples_at_once = 256 * KiB;

void analytic_signals(const HostChunk& chunk, const Batch<TransformWork>& batch, bool is_complex,
                      Complex* out, Span<std::byte> scratch);
void analytic_signals(const CudaChunk& chunk, const Batch<TransformWork>& batch, bool is_complex,
                      Complex* out, Span<std::byte> scratch);

}  // namespace detail

/// The scratch that `with_analytic_signals` needs, if `use` needs `own_bytes`.
std::size_t analytic_scratch_bytes(const ScratchRequest& request, bool is_complex,
                                   std::size_t own_bytes);

/// Calls `use(tiles, signals, scratch)` for some alike tiles at a time, which hold whole signals.
/// `signals` has `scipy.signal.hilbert` of each, one after another, or a copy if it `is_complex`.
template <class ChunkType, class Use>
void with_analytic_signals(const ChunkType& chunk, const Batch<TransformWork>& batch,
                           bool is_complex, Span<std::byte> scratch, const Use& use) {
  for (std::size_t first = 0; first < batch.count();) {
    const std::size_t length = batch[first].in.length;
    const Batch<TransformWork> tiles =
        batch.alike_from(first, std::clamp<std::size_t>(detail::analytic_samples_at_once / length,
                                                        1, most_analytic_signals));
    Span<std::byte> rest = scratch;
    auto* signals = carve<Complex>(rest, tiles.count() * length);
    detail::analytic_signals(chunk, tiles, is_complex, signals, rest);
    use(tiles, signals, rest);
    first += tiles.count();
  }
}

}  // namespace planeflow
