// The scalogram on a GPU. For each group of rows, and in tiles that fit the scratch: cut the
// signals into blocks, transform them, multiply by every filter, transform back, and store the
// magnitudes.

#include <vector>

#include "common/cuda_fft.hpp"
#include "common/cuda_support.cuh"
#include "scalogram/paths.hpp"

namespace planeflow::detail {
namespace {

/// In complex values. Enough to fill the GPU with each launch.
constexpr std::size_t largest_tile = 6 * MiB;
/// Spectra, products and cuFFT's work area, each a tile and the quarter that padding may add.
constexpr std::size_t scratch_per_tile_value = 3 * sizeof(Complex) * 5 / 4;
/// The most signals that are filtered together.
constexpr std::size_t longest_run = 4096;
constexpr std::size_t fixed_scratch = longest_run * sizeof(float) + 8 * buffer_alignment;

struct DeviceGroup {
  FilterGroup group;
  DeviceArray<std::size_t> rows;
  DeviceArray<Complex> spectra;
};

/// Some blocks of some signals, with some filters of one group.
struct Tile {
  Items<const float> signals;
  Items<float> planes;
  std::size_t first_row;
  /// The run of signals, their factors, and the blocks that the longest of them has.
  std::size_t first_signal;
  const float* factors;
  unsigned blocks_per_signal;
  Blocking blocking;
  /// The tile's blocks, counted through the run's signals.
  std::size_t first_block;
  unsigned blocks;
  const std::size_t* rows;
  const Complex* filters;
  unsigned filter_count;
};

__global__ void load_blocks(Tile tile, Complex* blocks) {
  const std::size_t size = tile.blocking.size;
  Complex* out = blocks + blockIdx.x * size;
  if (blockIdx.x >= tile.blocks) {
    for_each_in_line(size, [&](std::size_t i) { out[i] = {}; });
    return;
  }
  const std::size_t in_run = (tile.first_block + blockIdx.x) / tile.blocks_per_signal;
  const std::size_t block = (tile.first_block + blockIdx.x) % tile.blocks_per_signal;
  const Span<const float> signal = tile.signals[tile.first_signal + in_run];
  const float factor = tile.factors[in_run];
  for_each_in_line(size,
                   [&](std::size_t i) { out[i] = tile.blocking.sample(signal, factor, block, i); });
}

__global__ void apply_filters(Tile tile, const Complex* __restrict__ spectra,
                              Complex* __restrict__ products) {
  const std::size_t size = tile.blocking.size;
  const unsigned block = blockIdx.x / tile.filter_count;
  Complex* out = products + blockIdx.x * size;
  if (block >= tile.blocks) {
    for_each_in_line(size, [&](std::size_t i) { out[i] = {}; });
    return;
  }
  const Complex* __restrict__ filter = tile.filters + blockIdx.x % tile.filter_count * size;
  for_each_in_line(size, [&](std::size_t i) { out[i] = spectra[block * size + i] * filter[i]; });
}

__global__ void store_magnitudes(Tile tile, const Complex* __restrict__ filtered) {
  const std::size_t in_tile = tile.first_block + blockIdx.x / tile.filter_count;
  const std::size_t in_run = in_tile / tile.blocks_per_signal;
  const std::size_t block = in_tile % tile.blocks_per_signal;
  const std::size_t length = tile.signals.length(tile.first_signal + in_run);
  const std::size_t row = tile.rows[blockIdx.x % tile.filter_count] - tile.first_row;
  float* __restrict__ out =
      tile.planes[tile.first_signal + in_run].data() + row * length + block * tile.blocking.hop;
  const Complex* in = filtered + blockIdx.x * tile.blocking.size + tile.blocking.margin;
  const float gain = 1 / tile.factors[in_run];
  for_each_in_line(tile.blocking.columns(length, block),
                   [&](std::size_t i) { out[i] = sqrtf(squared_magnitude(in[i])) * gain; });
}

std::vector<DeviceGroup> make_tables(const FilterBank& bank, std::size_t length_class,
                                     cudaStream_t stream, CudaFft& fft) {
  const auto integral = bank.integral();
  std::vector<DeviceGroup> tables;
  for (const FilterGroup& group : bank.groups(length_class)) {
    const std::size_t size = group.blocking.size;
    DeviceArray<Complex> spectra(checked_product(group.rows.size(), size));
    std::vector<Complex> taps(size);
    for (std::size_t member = 0; member < group.rows.size(); ++member) {
      bank.write_taps(group.rows[member], integral, group.blocking, taps);
      spectra.upload(member * size, taps, stream);
      fft.forward(spectra.data() + member * size, size, 1);
    }
    tables.push_back({group, DeviceArray<std::size_t>(group.rows, stream), std::move(spectra)});
  }
  return tables;
}

class Launcher {
 public:
  Launcher(const CudaChunk& chunk, const Work& work)
      : chunk_(chunk),
        work_(work),
        rest_(work.scratch),
        tile_((rest_.size() - fixed_scratch) / scratch_per_tile_value),
        factors_(carve<float>(rest_, longest_run)),
        spectra_(carve<Complex>(rest_, tile_ + tile_ / 4)),
        products_(carve<Complex>(rest_, tile_ + tile_ / 4)),
        fft_(chunk, rest_) {}

  /// Filters `count` signals as if all had the length `longest`.
  void run(const FilterBank& bank, std::size_t first, std::size_t count, std::size_t longest) {
    const std::size_t length_class = FilterBank::length_class(longest);
    const auto& tables = chunk_.state<std::vector<DeviceGroup>>(bank.key(length_class), [&] {
      return make_tables(bank, length_class, chunk_.stream, fft_);
    });
    find_factors<<<static_cast<unsigned>(count), 1024, 0, chunk_.stream>>>(work_.signals, first,
                                                                           factors_);
    for (const DeviceGroup& each : tables) {
      const Blocking& blocking = each.group.blocking;
      const auto blocks = static_cast<unsigned>(divide_up(longest, blocking.hop));
      run_group(each,
                {work_.signals, work_.planes, work_.first_row, first, factors_, blocks, blocking},
                count * blocks);
    }
  }

 private:
  void run_group(const DeviceGroup& each, Tile tile, std::size_t blocks) {
    const auto [begin, end] =
        each.group.members(work_.first_row, work_.planes.length(0) / work_.signals.length(0));
    if (begin == end) return;
    const std::size_t size = tile.blocking.size;
    const std::size_t most_filters = std::min(end - begin, tile_ / size);
    const std::size_t most_blocks = tile_ / size / most_filters;
    const auto grid = [size](std::size_t lines) {
      return grid_for_lines(CudaFft::padded(lines), size);
    };
    for (; tile.first_block < blocks; tile.first_block += most_blocks) {
      tile.blocks = static_cast<unsigned>(std::min(most_blocks, blocks - tile.first_block));
      load_blocks<<<grid(tile.blocks), block_threads, 0, chunk_.stream>>>(tile, spectra_);
      fft_.forward(spectra_, size, tile.blocks);
      for (std::size_t member = begin; member < end; member += most_filters) {
        tile.rows = each.rows.data() + member;
        tile.filters = each.spectra.data() + member * size;
        tile.filter_count = static_cast<unsigned>(std::min(most_filters, end - member));
        const std::size_t lines = std::size_t{tile.blocks} * tile.filter_count;
        apply_filters<<<grid(lines), block_threads, 0, chunk_.stream>>>(tile, spectra_, products_);
        fft_.inverse(products_, size, lines);
        store_magnitudes<<<grid_for_lines(lines, tile.blocking.hop), block_threads, 0,
                           chunk_.stream>>>(tile, products_);
      }
    }
  }

  const CudaChunk& chunk_;
  const Work& work_;
  Span<std::byte> rest_;
  std::size_t tile_;
  float* factors_;
  Complex* spectra_;
  Complex* products_;
  CudaFft fft_;
};

void launch(const FilterBank& bank, const CudaChunk& chunk, const Work& work) {
  Launcher launcher(chunk, work);
  for_each_run(work.signals, longest_run,
               [&](std::size_t first, std::size_t count, std::size_t longest) {
                 launcher.run(bank, first, count, longest);
               });
}

std::size_t scratch_bytes(const FilterBank& bank, const JobSize& job) {
  const std::size_t length_class = FilterBank::length_class(job.longest);
  // A shorter signal may take in one piece, of up to twice its class, what this class has in
  // blocks.
  const std::size_t block =
      std::min(2 * length_class, 2 * bank.groups(length_class).back().blocking.size);
  const double useful =
      static_cast<double>(job.signals) * static_cast<double>(bank.rows() * 2 * length_class);
  const std::size_t wanted =
      std::min(static_cast<std::size_t>(std::min<double>(useful, largest_tile)),
               job.scratch_allowance / scratch_per_tile_value);
  return std::max(wanted, block) * scratch_per_tile_value + fixed_scratch;
}

}  // namespace

void add_cuda_path(Transform& transform, const std::shared_ptr<const FilterBank>& bank) {
  transform.on_cuda = [bank](const CudaChunk& chunk, const Work& work) {
    launch(*bank, chunk, work);
  };
  transform.device_scratch = [bank](const JobSize& job) { return scratch_bytes(*bank, job); };
}

}  // namespace planeflow::detail
