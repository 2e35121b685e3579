// A filter bank on a GPU. The rows that the fused kernels leave go through cuFFT, group by group
// and in slices that fit the scratch: cut the signals into blocks, transform them, multiply by
// every filter, transform back, and store the coefficients.

#include <bit>
#include <vector>

#include <planeflow/scratch.hpp>

#include "common/cuda_support.cuh"
#include "fft/cuda_fft.hpp"
#include "transforms/filter_bank/paths.hpp"

namespace planeflow::detail {
namespace {

/// In complex values. Enough to fill the GPU with each launch.
constexpr std::size_t largest_slice = 6 * MiB;
/// Spectra, products and cuFFT's work area, each a slice and the quarter that padding may add.
constexpr std::size_t scratch_per_slice_value = 3 * sizeof(Complex) * 5 / 4;
constexpr std::size_t alignment_slack = 8 * buffer_alignment;

struct DeviceGroup {
  FilterGroup group;
  DeviceArray<std::size_t> rows;
  DeviceArray<Complex> spectra;
};

/// Some blocks of some tiles, with some filters of one group.
struct Slice {
  Batch<TransformWork> batch;
  /// Each tile's factor, and the blocks that the widest tile has.
  const float* factors;
  unsigned blocks_per_tile;
  Blocking blocking;
  Edge edge;
  std::size_t bank_rows;
  /// The slice's blocks, counted through the batch's tiles.
  std::size_t first_block;
  unsigned blocks;
  const std::size_t* rows;
  const Complex* filters;
  unsigned filter_count;
};

__global__ void load_blocks(Slice slice, Complex* blocks) {
  const std::size_t size = slice.blocking.size;
  Complex* out = blocks + blockIdx.x * size;
  if (blockIdx.x >= slice.blocks) {
    for_each_in_line(size, [&](std::size_t i) { out[i] = {}; });
    return;
  }
  const std::size_t in_batch = (slice.first_block + blockIdx.x) / slice.blocks_per_tile;
  const std::size_t block = (slice.first_block + blockIdx.x) % slice.blocks_per_tile;
  const TransformWork work = slice.batch[in_batch];
  const float factor = slice.factors[in_batch];
  const std::size_t start = slice.blocking.start(work.out, block);
  for_each_in_line(size, [&](std::size_t i) {
    out[i] = {extended(work.in, start + i, slice.edge) * factor, 0.0F};
  });
}

__global__ void apply_filters(Slice slice, const Complex* __restrict__ spectra,
                              Complex* __restrict__ products) {
  const std::size_t size = slice.blocking.size;
  const unsigned block = blockIdx.x / slice.filter_count;
  Complex* out = products + blockIdx.x * size;
  if (block >= slice.blocks) {
    for_each_in_line(size, [&](std::size_t i) { out[i] = {}; });
    return;
  }
  const Complex* __restrict__ filter = slice.filters + blockIdx.x % slice.filter_count * size;
  for_each_in_line(size, [&](std::size_t i) { out[i] = spectra[block * size + i] * filter[i]; });
}

template <Coefficients kind>
__global__ void store_coefficients(Slice slice, const Complex* __restrict__ filtered) {
  const std::size_t in_slice = slice.first_block + blockIdx.x / slice.filter_count;
  const std::size_t in_batch = in_slice / slice.blocks_per_tile;
  const std::size_t block = in_slice % slice.blocks_per_tile;
  const TileView<float> tile = slice.batch[in_batch].out;
  const std::size_t row = slice.rows[blockIdx.x % slice.filter_count];
  const std::size_t absent = slice.bank_rows - tile.plane.rows;
  if (row < absent) return;
  float* __restrict__ out = &tile(row - absent, tile.columns.first + block * slice.blocking.hop);
  const Complex* in = filtered + blockIdx.x * slice.blocking.size + slice.blocking.margin;
  const float gain = 1 / slice.factors[in_batch];
  for_each_in_line(slice.blocking.columns(tile.columns.count, block),
                   [&](std::size_t i) { store_coefficient<kind>(in[i], gain, out, i); });
}

void launch_store(Coefficients kind, const Slice& slice, const Complex* filtered,
                  cudaStream_t stream) {
  const dim3 grid =
      grid_for_lines(std::size_t{slice.blocks} * slice.filter_count, slice.blocking.hop);
  if (kind == Coefficients::magnitude) {
    store_coefficients<Coefficients::magnitude>
        <<<grid, block_threads, 0, stream>>>(slice, filtered);
  } else if (kind == Coefficients::power) {
    store_coefficients<Coefficients::power><<<grid, block_threads, 0, stream>>>(slice, filtered);
  } else if (kind == Coefficients::real) {
    store_coefficients<Coefficients::real><<<grid, block_threads, 0, stream>>>(slice, filtered);
  } else {
    store_coefficients<Coefficients::complex><<<grid, block_threads, 0, stream>>>(slice, filtered);
  }
}

std::vector<DeviceGroup> make_tables(const FilterBank& bank, const FusedGroups& fused,
                                     std::size_t length_class, cudaStream_t stream, CudaFft& fft) {
  const FilterWriter write = bank.filters().make_writer();
  std::vector<DeviceGroup> tables;
  for (FilterGroup& group : bank.groups(length_class)) {
    std::erase_if(group.rows, [&](std::size_t row) { return fused.take(row); });
    if (group.rows.empty()) continue;
    const std::size_t size = group.blocking.size;
    DeviceArray<Complex> spectra(checked_product(group.rows.size(), size));
    // Each upload waits for the stream, so it takes many rows.
    const std::size_t at_once = std::clamp<std::size_t>(MiB / size, 1, group.rows.size());
    std::vector<Complex> written(at_once * size);
    for (std::size_t first = 0; first < group.rows.size(); first += at_once) {
      const std::size_t count = std::min(at_once, group.rows.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        write(group.rows[first + i], group.blocking, {&written[i * size], size});
      }
      spectra.upload(first * size, {written.data(), count * size}, stream);
      if (bank.filters().form == Filters::Form::spectrum) continue;
      for (std::size_t i = first; i < first + count; ++i) {
        fft.forward(spectra.data() + i * size, size, 1);
      }
    }
    tables.push_back({group, DeviceArray<std::size_t>(group.rows, stream), std::move(spectra)});
  }
  return tables;
}

class Launcher {
 public:
  explicit Launcher(const FilterJob& job)
      : job_(job),
        chunk_(job.chunk),
        rest_(job.scratch),
        slice_((rest_.size() - alignment_slack) / scratch_per_slice_value),
        spectra_(carve<Complex>(rest_, slice_ + slice_ / 4)),
        products_(carve<Complex>(rest_, slice_ + slice_ / 4)),
        fft_(job.chunk, rest_) {}

  /// Filters the tiles as if all were the widest.
  void run(const FusedGroups& fused) {
    const FilterBank& bank = job_.bank;
    const std::size_t length_class = bank.length_class(longest_signal(job_.batch));
    const std::size_t widest =
        largest_in(job_.batch, [](const TransformWork& work) { return work.out.columns.count; });
    const auto& tables = chunk_.state<std::vector<DeviceGroup>>(
        std::to_string(length_class) + ' ' + fused.key(),
        [&] { return make_tables(bank, fused, length_class, chunk_.stream, fft_); });
    for (const DeviceGroup& each : tables) {
      const Blocking& blocking = each.group.blocking;
      const auto blocks = static_cast<unsigned>(divide_up(widest, blocking.hop));
      run_group(each, job_.rows(), job_.kind,
                {job_.batch, job_.factors, blocks, blocking, bank.filters().edge, bank.rows()},
                job_.batch.count() * blocks);
    }
  }

 private:
  void run_group(const DeviceGroup& each, Interval rows, Coefficients kind, Slice slice,
                 std::size_t blocks) {
    const auto [begin, end] = each.group.members(rows);
    if (begin == end) return;
    const std::size_t size = slice.blocking.size;
    const std::size_t most_filters = std::min(end - begin, slice_ / size);
    const std::size_t most_blocks = slice_ / size / most_filters;
    const auto grid = [size](std::size_t lines) {
      return grid_for_lines(CudaFft::padded(lines), size);
    };
    for (; slice.first_block < blocks; slice.first_block += most_blocks) {
      slice.blocks = static_cast<unsigned>(std::min(most_blocks, blocks - slice.first_block));
      load_blocks<<<grid(slice.blocks), block_threads, 0, chunk_.stream>>>(slice, spectra_);
      fft_.forward(spectra_, size, slice.blocks);
      for (std::size_t member = begin; member < end; member += most_filters) {
        slice.rows = each.rows.data() + member;
        slice.filters = each.spectra.data() + member * size;
        slice.filter_count = static_cast<unsigned>(std::min(most_filters, end - member));
        const std::size_t lines = std::size_t{slice.blocks} * slice.filter_count;
        apply_filters<<<grid(lines), block_threads, 0, chunk_.stream>>>(slice, spectra_, products_);
        fft_.inverse(products_, size, lines);
        launch_store(kind, slice, products_, chunk_.stream);
      }
    }
  }

  const FilterJob& job_;
  const CudaChunk& chunk_;
  Span<std::byte> rest_;
  std::size_t slice_;
  Complex* spectra_;
  Complex* products_;
  CudaFft fft_;
};

/// `find_factors` for signals so short that a block for each would mostly wait to start.
__global__ void find_short_factors(Batch<TransformWork> batch, float* factors) {
  const std::size_t tile =
      min((std::size_t{blockIdx.x} * block_threads + threadIdx.x) / 8, batch.count() - 1);
  const Span<const float> samples = batch[tile].in.values();
  float peak = 0;
#pragma unroll 8
  for (std::size_t i = threadIdx.x % 8; i < samples.size(); i += 8)
    peak = fmaxf(peak, fabsf(samples[i]));
  for (int step = 4; step > 0; step /= 2) peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, step));
  if (threadIdx.x % 8 == 0) factors[tile] = normalising_factor(peak);
}

}  // namespace

void filter_on_cuda(const FilterBank& bank, Coefficients kind, const Epilogue& epilogue,
                    const CudaChunk& chunk, const Batch<TransformWork>& batch,
                    Span<std::byte> scratch) {
  auto* factors = carve<float>(scratch, batch.count());
  const std::size_t longest = longest_signal(batch);
  // A second pass finds them where the first left them.
  if (epilogue.extremes == nullptr && longest <= 256) {
    const auto blocks = static_cast<unsigned>(divide_up(8 * batch.count(), block_threads));
    find_short_factors<<<blocks, block_threads, 0, chunk.stream>>>(batch, factors);
  } else if (epilogue.extremes == nullptr) {
    const std::size_t threads = std::min<std::size_t>(round_up(divide_up(longest, 16), 32), 1024);
    find_factors<<<static_cast<unsigned>(batch.count()), static_cast<unsigned>(threads), 0,
                   chunk.stream>>>(batch, factors);
  }
  const FilterJob job{bank, kind, chunk, batch, factors, scratch};
  const FusedGroups fused(bank, longest, epilogue.resized_columns > 0);
  filter_short_on_cuda(job, fused, epilogue);
  filter_fused(job, fused, epilogue);
  if (!fused.take_all()) Launcher(job).run(fused);
}

std::size_t filter_cuda_scratch(const FilterBank& bank, const ScratchRequest& request) {
  const double useful =
      static_cast<double>(request.tiles) * static_cast<double>(bank.rows()) * 2 *
      static_cast<double>(std::bit_ceil(std::max<std::size_t>(request.longest, 16)));
  const std::size_t wanted =
      std::min(static_cast<std::size_t>(std::min<double>(useful, largest_slice)),
               request.allowance / scratch_per_slice_value);
  return std::max(std::max(wanted, bank.largest_block(request.longest)) * scratch_per_slice_value,
                  largest_fused_spectrum * sizeof(Complex)) +
         carved_bytes<float>(request.tiles) +
         carved_bytes<std::byte>(request.tiles * sum_plan_bytes) + alignment_slack;
}

}  // namespace planeflow::detail
