#include "transforms/filter_bank/decimated.hpp"

#include <algorithm>
#include <bit>

#include "common/memo.hpp"

namespace planeflow::detail {

DecimatedBlocks::DecimatedBlocks(const FilterBank& bank, std::size_t length, std::size_t column_hop)
    : hop(column_hop),
      margin(divide_up(bank.reach({0, bank.rows()}), hop)),
      edge(bank.filters().edge) {
  constexpr std::size_t least_useful_size = 256;
  folded = std::bit_ceil(
      std::min(divide_up(length, hop) + 2 * margin, std::max(8 * margin, least_useful_size)));
  columns = folded - 2 * margin;
}

std::size_t DecimatedBlocks::scratch_bytes(const ScratchRequest& request) const {
  const std::size_t values =
      request.backend == Backend::host ? size() : std::max(size(), most_spectrum_values);
  return carved_bytes<Complex>(values) + fft_scratch_bytes(request, size(), 2 * values / size());
}

FilterBands::FilterBands(const FilterBank& bank, std::size_t size) {
  const FilterWriter write = bank.filters().make_writer();
  std::vector<Complex> block(size);
  const auto is_not_zero = [](Complex z) { return z.re != 0 || z.im != 0; };
  for (std::size_t row = 0; row < bank.rows(); ++row) {
    write(row, {size}, block);
    const auto first = std::ranges::find_if(block, is_not_zero);
    const auto end =
        std::max(first, std::find_if(block.rbegin(), block.rend(), is_not_zero).base());
    bands.push_back(
        {{std::size_t(first - block.begin()), std::size_t(end - first)}, values.size()});
    values.insert(values.end(), first, end);
  }
}

void decimate_on_host(const FilterBank& bank, std::size_t hop, Coefficients kind,
                      const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch) {
  static Memo<FilterBands> known;
  const DecimatedBlocks blocks(bank, work.in.length, hop);
  const auto tables =
      known.get(bank.key(blocks.size()), [&] { return FilterBands(bank, blocks.size()); });
  decimate_tiles(bank, blocks, kind, tables->bands.data(), tables->values.data(), chunk,
                 as_batch(work), scratch);
}

}  // namespace planeflow::detail
