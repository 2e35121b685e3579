#include "common/cuda_support.cuh"
#include "transforms/filter_bank/decimated.hpp"

namespace planeflow::detail {
namespace {

struct DeviceBands {
  DeviceArray<FilterBand> bands;
  DeviceArray<Complex> values;
};

}  // namespace

void decimate_on_cuda(const FilterBank& bank, std::size_t hop, Coefficients kind,
                      const CudaChunk& chunk, const Batch<TransformWork>& tiles,
                      Span<std::byte> scratch) {
  const DecimatedBlocks blocks(bank, tiles[0].in.length, hop);
  const auto& tables = chunk.state<DeviceBands>(bank.key(blocks.size()), [&] {
    const FilterBands own(bank, blocks.size());
    return DeviceBands{{own.bands, chunk.stream}, {own.values, chunk.stream}};
  });
  decimate_tiles(bank, blocks, kind, tables.bands.data(), tables.values.data(), chunk, tiles,
                 scratch);
}

}  // namespace planeflow::detail
