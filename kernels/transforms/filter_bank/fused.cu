// Makes the fused kernels' tables, and launches them for each group of rows, in slices that fit the
// scratch.

#include <vector>

#include <planeflow/scratch.hpp>

#include "transforms/filter_bank/narrow_kernels.cuh"
#include "transforms/filter_bank/paths.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t most_in_grid = 65535;
/// Several for each of a large GPU's multiprocessors.
constexpr std::size_t enough_blocks = 1024;

struct FusedTable {
  FusedGroup group;
  DeviceArray<PhaseTurns> turns;
  DeviceArray<FusedRow> rows;
  DeviceArray<float> filters;
  DeviceArray<float> spline;

  /// In floats.
  [[nodiscard]] std::size_t filter_size() const {
    return group.spectrum_size() * (group.narrow ? 1 : 2);
  }
};

class TableMaker {
 public:
  TableMaker(const Filters& filters, const BlockTwiddles* twiddles, cudaStream_t stream)
      : filters_(filters), write_(filters.make_writer()), twiddles_(twiddles), stream_(stream) {
    if (filters.make_far_taps) far_taps_ = filters.make_far_taps();
  }

  FusedTable operator()(const FusedGroup& group) const {
    std::vector<FusedRow> rows;
    for (const std::size_t row : group.rows) {
      const bool is_cut = !far_taps_.empty() && far_taps_[row].ahead > group.blocking.margin;
      rows.push_back({.row = row, .far = is_cut ? far_taps_[row] : FarTap{}});
    }
    std::vector<float> spline;
    for (std::size_t phase = 0; group.narrow && phase < group.phases(); ++phase) {
      const auto weights =
          spline_weights(static_cast<double>(phase) / static_cast<double>(group.phases()));
      spline.insert(spline.end(), weights.begin(), weights.end());
    }
    std::vector<PhaseTurns> of_phases;
    for (std::size_t phase = 0; phase < group.phases(); ++phase) {
      of_phases.emplace_back(phase, group.phases());
    }
    DeviceArray<PhaseTurns> turns(of_phases, stream_);
    DeviceArray<float> filters = group.narrow ? narrow(group, rows) : wide(group, turns.data());
    return {group, std::move(turns), {rows, stream_}, std::move(filters), {spline, stream_}};
  }

 private:
  DeviceArray<float> narrow(const FusedGroup& group, std::vector<FusedRow>& rows) const {
    std::vector<float> written(rows.size() * fused_points);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i].shift = static_cast<unsigned>(filters_.envelopes->write_filter(
          rows[i].row, group.phases(), {&written[i * fused_points], fused_points}));
    }
    return {written, stream_};
  }

  DeviceArray<float> wide(const FusedGroup& group, const PhaseTurns* turns) const {
    const std::size_t size = group.blocking.size;
    const std::size_t phases = group.phases();
    const bool has_taps = filters_.form == Filters::Form::taps;
    DeviceArray<float> spectra(checked_product(group.rows.size(), 2 * size));
    // Each upload waits for the stream, so it takes many rows.
    const std::size_t at_once = std::min(MiB / size, group.rows.size());
    DeviceArray<Complex> taps(has_taps ? at_once * size : 0);
    std::vector<Complex> written(at_once * size);
    std::vector<Complex> bins(size);
    for (std::size_t first = 0; first < group.rows.size(); first += at_once) {
      const std::size_t count = std::min(at_once, group.rows.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        const std::span own(&written[i * size], size);
        write_(group.rows[first + i], group.blocking, has_taps ? own : bins);
        for (std::size_t phase = 0; !has_taps && phase < phases; ++phase) {
          for (std::size_t k = 0; k < fused_points; ++k) {
            own[phase * fused_points + k] = bins[k * phases + phase];
          }
        }
      }
      if (!has_taps) {
        spectra.upload(2 * first * size, {&written[0].re, 2 * count * size}, stream_);
        continue;
      }
      taps.upload(0, {written.data(), count * size}, stream_);
      const dim3 grid(static_cast<unsigned>(phases), static_cast<unsigned>(count));
      tap_spectra<<<grid, block_threads, 0, stream_>>>(
          taps.data(), twiddles_, turns, reinterpret_cast<Complex*>(spectra.data()) + first * size);
    }
    check_cuda(cudaStreamSynchronize(stream_), "making a transform's table");
    return spectra;
  }

  const Filters& filters_;
  FilterWriter write_;
  std::vector<FarTap> far_taps_;
  const BlockTwiddles* twiddles_;
  cudaStream_t stream_;
};

void launch_spectra(const FusedSlice& slice, bool narrow, unsigned blocks, cudaStream_t stream) {
  if (!narrow) {
    wide_spectra<<<dim3(slice.phases / 2 + 1, blocks), block_threads, 0, stream>>>(slice);
    return;
  }
  const unsigned parts = slice.phases / phases_per_part;
  narrow_spectra<<<dim3(parts, blocks), block_threads, 0, stream>>>(slice);
  if (parts == 1) return;
  add_parts<<<blocks * points_per_thread, block_threads, 0, stream>>>(slice.spectra, parts);
}

template <class Sink>
void launch_filters(const FusedSlice& slice, bool narrow, unsigned blocks, cudaStream_t stream) {
  if (narrow && (slice.kind == Coefficients::real || slice.kind == Coefficients::complex)) {
    filter_narrow_waves<PlaneSink>
        <<<dim3(slice.row_count, blocks), block_threads, 0, stream>>>(slice);
    return;
  }
  if (narrow) {
    filter_narrow<Sink><<<dim3(slice.row_count, blocks), block_threads, 0, stream>>>(slice);
    return;
  }
  if (slice.phases > 1) {
    filter_long<Sink><<<dim3(slice.row_count, blocks), block_threads, 0, stream>>>(slice);
    return;
  }
  const std::size_t rows_at_once =
      std::clamp<std::size_t>(std::size_t{slice.row_count} * blocks / enough_blocks, 1, 16);
  const auto sets = static_cast<unsigned>(divide_up(slice.row_count, rows_at_once));
  filter_short<Sink><<<dim3(sets, blocks), block_threads, 0, stream>>>(slice);
}

}  // namespace

void filter_fused(const FilterJob& job, const FusedGroups& groups, const Epilogue& epilogue) {
  const cudaStream_t stream = job.chunk.stream;
  const auto& twiddles = job.chunk.state<DeviceArray<BlockTwiddles>>(
      "", [&] { return DeviceArray<BlockTwiddles>(std::vector<BlockTwiddles>(1), stream); });
  const auto& tables = job.chunk.state<std::vector<FusedTable>>(groups.key(), [&] {
    std::vector<FusedTable> made;
    const std::vector<FusedGroup> all = groups.groups();
    if (all.empty()) return made;
    std::ranges::transform(all, std::back_inserter(made),
                           TableMaker(job.bank.filters(), twiddles.data(), stream));
    return made;
  });
  const bool sums = epilogue.resized_columns > 0;
  const std::size_t widest = largest_in(job.batch, [sums](const TransformWork& work) {
    return sums ? work.out.plane.columns : work.out.columns.count;
  });
  FusedSlice slice{job.batch,       job.factors, twiddles.data(), job.kind, job.bank.filters().edge,
                   job.bank.rows(), epilogue};
  Span<std::byte> scratch = job.scratch;
  if (sums) {
    slice.sum_plans = carve<SumPlan>(scratch, job.batch.count());
    const auto blocks = static_cast<unsigned>(divide_up(job.batch.count(), block_threads));
    plan_sums<<<blocks, block_threads, 0, stream>>>(slice);
  }
  slice.spectra = reinterpret_cast<Complex*>(scratch.data());
  const std::size_t room = scratch.size() / sizeof(Complex);
  const auto room_for = [&](const FusedGroup& group) {
    return job.batch.count() * divide_up(widest, group.blocking.hop) * group.spectrum_room();
  };
  std::size_t needed = 0;
  for (const FusedTable& table : tables) needed += room_for(table.group);
  // Then no group overwrites another's spectra, and a second pass finds them all still there.
  const bool keeps_spectra = sums && needed <= std::min(room, most_in_grid * fused_points);
  for (const FusedTable& table : tables) {
    const FusedGroup& group = table.group;
    const auto [begin, end] = group.members(job.rows());
    if (begin == end) continue;
    slice.phases = static_cast<unsigned>(group.phases());
    slice.margin = static_cast<unsigned>(group.blocking.margin);
    slice.hop = static_cast<unsigned>(group.blocking.hop);
    slice.turns = table.turns.data();
    slice.rows = table.rows.data() + begin;
    slice.row_count = static_cast<unsigned>(end - begin);
    slice.filters = table.filters.data() + begin * table.filter_size();
    slice.spline = table.spline.data();
    slice.is_derivative = group.narrow && job.bank.filters().envelopes->derivative();
    slice.blocks_per_tile = static_cast<unsigned>(divide_up(widest, slice.hop));
    const std::size_t all = job.batch.count() * slice.blocks_per_tile;
    const std::size_t most = std::min(room / group.spectrum_room(), most_in_grid);
    // Evenly, so that the last slice is no sliver.
    const std::size_t each = divide_up(all, divide_up(all, most));
    for (std::size_t first = 0; first < all; first += each) {
      slice.first_block = static_cast<unsigned>(first);
      const auto blocks = static_cast<unsigned>(std::min(each, all - first));
      if (!keeps_spectra || epilogue.extremes == nullptr) {
        launch_spectra(slice, group.narrow, blocks, stream);
      }
      const auto launch = sums ? launch_filters<SumSink> : launch_filters<PlaneSink>;
      launch(slice, group.narrow, blocks, stream);
    }
    if (keeps_spectra) slice.spectra += room_for(group);
  }
}

}  // namespace planeflow::detail
