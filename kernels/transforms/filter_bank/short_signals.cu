// A filter bank for short signals, in one kernel. A team of threads keeps the spectrum of one block
// in its registers, and takes it through the rows of a group.

#include <list>
#include <map>
#include <vector>

#include "common/cuda_support.cuh"
#include "fft/team_fft.cuh"
#include "transforms/filter_bank/cuda_short_groups.hpp"
#include "transforms/filter_bank/paths.hpp"
#include "transforms/filter_bank/row_sinks.cuh"
#include "transforms/filter_bank/short_source.cuh"

namespace planeflow::detail {
namespace {

/// Several for each of a large GPU's multiprocessors.
constexpr std::size_t enough_short_blocks = 1024;
/// Of a thread's values of the spectrum: those in its registers, and the pairs in shared memory.
constexpr unsigned early_points = 4;
constexpr unsigned late_pairs = (TeamPlan::points - early_points) / 2;
/// No block is so large. Two of them would have 96 registers for each thread, which is enough, and
/// five of the usual size then share a multiprocessor.
constexpr unsigned short_launch_bound = 320;

/// Some blocks of some tiles for each `blockIdx.x`, and every so-manyth row for each `blockIdx.y`.
struct ShortSlice {
  Batch<TransformWork> batch;
  const float* factors;
  Coefficients kind;
  Edge edge;
  unsigned bank_rows;
  Epilogue epilogue;

  Teams teams{};
  /// In shared memory, behind the teams' lines.
  unsigned late_at = 0;
  const Complex* table = nullptr;
  unsigned margin = 0;
  unsigned hop = 0;
  unsigned blocks_per_tile = 0;
  const ShortRow* rows = nullptr;
  unsigned row_count = 0;
  const Complex* filters = nullptr;
};

/// Where a thread puts its coefficients. Those of a thread without a block go nowhere.
class ShortSink {
 public:
  __device__ ShortSink(const ShortSlice& slice, const TeamFft& fft) : slice_(&slice), fft_(&fft) {
    const unsigned own = blockIdx.x * slice.teams.count + fft.team();
    tile_ = min(own / slice.blocks_per_tile, static_cast<unsigned>(slice.batch.count() - 1));
    before_ = (own - tile_ * slice.blocks_per_tile) * slice.hop;
    const TileView<float> out = slice.batch[tile_].out;
    gain_ = 1 / slice.factors[tile_];
    if (!fft.has_team() || own / slice.blocks_per_tile > tile_ || before_ >= out.columns.count)
      return;
    first_row_ = static_cast<unsigned>(out.rows.first + slice.bank_rows - out.plane.rows);
    rows_ = static_cast<unsigned>(out.rows.count);
    const unsigned columns = min(static_cast<unsigned>(out.columns.count) - before_, slice.hop);
    count_ =
        slice.teams.plan.threads.divide(columns + fft.member().count - 1 - fft.point(0)).quotient;
    width_ = static_cast<unsigned>(out.width());
    to_ = out.data + (before_ + fft.point(0)) * out.plane.channels;
  }

  [[nodiscard]] __device__ unsigned tile() const { return tile_; }
  /// The tile's columns before this block.
  [[nodiscard]] __device__ unsigned before() const { return before_; }
  /// A row is counted in the bank.
  [[nodiscard]] __device__ bool wants(unsigned row) const { return row - first_row_ < rows_; }

  __device__ __forceinline__ void put(unsigned row, const TeamPoints& v) {
    float* to = to_ + std::size_t{row - first_row_} * width_;
    const unsigned step = fft_->member().count;
    if (slice_->kind == Coefficients::complex) {
#pragma unroll
      for (unsigned j = 0; j < TeamPlan::points; ++j) {
        if (j < count_)
          store_coefficient<Coefficients::complex>(v[j], gain_, to, std::size_t{j} * step);
      }
      return;
    }
    const bool is_plain = slice_->kind == Coefficients::magnitude &&
                          slice_->epilogue.keys == nullptr && !slice_->epilogue.map.changes();
    if (is_plain) return put_magnitudes(v, to);
    ThreadValues values;
    find_values(v, slice_->kind, gain_, values);
    if (slice_->epilogue.keys != nullptr) {
#pragma unroll
      for (unsigned j = 0; j < TeamPlan::points; ++j) {
        if (j < count_) peak_ = fmaxf(peak_, values[j]);
      }
    }
    if (slice_->epilogue.map.changes()) {
#pragma unroll
      for (unsigned j = 0; j < TeamPlan::points; ++j) {
        if (j < count_) values[j] = slice_->epilogue.map(values[j]);
      }
    }
#pragma unroll
    for (unsigned j = 0; j < TeamPlan::points; ++j) {
      if (j < count_) to[std::size_t{j} * step] = values[j];
    }
  }

  __device__ void finish() const { raise_peaks(slice_->epilogue.keys, tile_, peak_); }

 private:
  /// The usual case, with no work on the points of the margins.
  __device__ __forceinline__ void put_magnitudes(const TeamPoints& v, float* to) const {
    const std::size_t step = fft_->member().count;
#pragma unroll
    for (unsigned j = 0; j < TeamPlan::points; ++j) {
      if (j % 4 == 0 && j > 0 && j >= count_) return;
      const float value = quick_root(fmaf(v[j].re, v[j].re, v[j].im * v[j].im)) * gain_;
      if (j < count_) to[j * step] = value;
    }
  }

  const ShortSlice* slice_;
  const TeamFft* fft_;
  unsigned tile_;
  unsigned before_;
  float gain_;
  unsigned first_row_ = 0;
  unsigned rows_ = 0;
  /// How many of the thread's points are columns.
  unsigned count_ = 0;
  unsigned width_ = 0;
  float* to_ = nullptr;
  float peak_ = 0;
};

__device__ __forceinline__ void load_short_block(const ShortSlice& slice, const TeamFft& fft,
                                                 const ShortSink& sink, TeamPoints& v) {
  const TransformWork work = slice.batch[sink.tile()];
  const float factor = slice.factors[sink.tile()];
  const unsigned size = slice.teams.plan.size();
  const auto start = static_cast<unsigned>(work.out.columns.first) + sink.before();
  const auto last = static_cast<int>(work.in.length - 1);
  const auto first_held = static_cast<unsigned>(work.in.held.first);
  const auto held = static_cast<unsigned>(work.in.held.count);
#pragma unroll
  for (unsigned j = 0; j < TeamPlan::points; ++j) {
    const unsigned point = fft.point(j);
    const auto index = static_cast<int>(start + point - (point < size - slice.margin ? 0 : size));
    const unsigned at = static_cast<unsigned>(short_source(index, last, slice.edge)) - first_held;
    v[j] = {at < held ? load_constant(work.in.data + at) * factor : 0, 0};
  }
}

// The forward FFT is the loop's first turn, so that the FFT is compiled once. Most rows need only a
// thread's first values of the spectrum and of the filter. Those of the spectrum stay in registers,
// and those of the filter are loaded while the row before is transformed.
__global__ void __launch_bounds__(short_launch_bound, 2)
    filter_short_signals(const __grid_constant__ ShortSlice slice) {
  auto* shared = reinterpret_cast<Complex*>(dynamic_shared_memory());
  const TeamFft fft(slice.teams, slice.table, shared, {threadIdx.x, blockDim.x});
  const unsigned own_pair = threadIdx.x / 32 * 32 * late_pairs + threadIdx.x % 32;
  ComplexPair* late_spectrum = reinterpret_cast<ComplexPair*>(shared + slice.late_at) + own_pair;
  ShortSink sink(slice, fft);
  TeamPoints v;
  load_short_block(slice, fft, sink, v);
  Complex spectrum[early_points]{};
  ShortRow row{.live = TeamPlan::points};
#pragma unroll 1
  for (unsigned member = blockIdx.y;; member += gridDim.y) {
    fft.first_pass(v, row.live);
    const unsigned loaded = min(member, slice.row_count - 1);
    const ShortRow next = slice.rows[loaded];
    const Complex* filter =
        slice.filters + (std::size_t{loaded} * slice.teams.plan.size() + fft.point(0));
    const std::size_t step = fft.member().count;
    Complex factors[early_points];
#pragma unroll
    for (unsigned j = 0; j < early_points; ++j) factors[j] = load_constant(filter + j * step);
    fft.finish(v);
    if (member == blockIdx.y) {
#pragma unroll
      for (unsigned j = 0; j < early_points; ++j) spectrum[j] = conjugate(v[j]);
#pragma unroll
      for (std::size_t i = 0; i < late_pairs; ++i)
        late_spectrum[32 * i] = {v[early_points + 2 * i], v[early_points + 2 * i + 1]};
    } else if (sink.wants(row.row)) {
      sink.put(row.row, v);
    }
    if (member >= slice.row_count) break;
    row = next;
#pragma unroll
    for (unsigned j = 0; j < early_points; ++j) v[j] = times(spectrum[j], factors[j]);
    if (row.live > early_points) {
#pragma unroll
      for (unsigned j = early_points; j < TeamPlan::points; ++j)
        v[j] = load_constant(filter + j * step);
#pragma unroll
      for (std::size_t i = 0, j = early_points; i < late_pairs; ++i, j += 2) {
        const ComplexPair pair = late_spectrum[32 * i];
        v[j] = times(conjugate(pair.first), v[j]);
        v[j + 1] = times(conjugate(pair.second), v[j + 1]);
      }
    }
    __syncthreads();
  }
  sink.finish();
}

/// A bank's filters for the sizes of blocks that its signals have asked for.
class ShortTables {
 public:
  struct OfSize {
    TeamPlan plan;
    DeviceArray<Complex> table;
    /// Their positions in `rows()`.
    Interval members;
    DeviceArray<ShortRow> rows;
    DeviceArray<Complex> filters;
  };

  ShortTables(const FilterBank& bank, int device)
      : rows_(rows_by_reach(bank)),
        write_(bank.filters().make_writer()),
        has_direct_rows_(bank.filters().form == Filters::Form::spectrum &&
                         has_quick_tensor_cores(device)) {}

  [[nodiscard]] bool has_direct_rows() const { return has_direct_rows_; }
  /// From the shortest filter to the longest.
  [[nodiscard]] const std::vector<std::size_t>& rows() const { return rows_; }

  const OfSize& of(const FilterBank& bank, const ShortGroup& group, cudaStream_t stream) {
    // Signals of other lengths ask for neighbouring rows.
    constexpr std::size_t rows_at_once = 16;
    const std::size_t size = group.blocking.size;
    std::size_t first = round_down(group.members.first, rows_at_once);
    std::size_t end = std::min(round_up(group.members.end(), rows_at_once), rows_.size());
    std::list<OfSize>& known = by_size_[size];
    if (!known.empty()) {
      const Interval members = known.back().members;
      if (members.first <= first && end <= members.end()) return known.back();
      // Other streams and graphs may be using it, so it stays. Doubling bounds the sum of them.
      first = std::min(first, members.first - std::min(members.first, members.count));
      end = std::max(end, std::min(members.end() + members.count, rows_.size()));
    }
    FftTable table;
    const TeamPlan plan(size, table);
    const ShortFilters filters(bank.filters(), write_, {&rows_[first], end - first}, size);
    return known.emplace_back(OfSize{plan,
                                     {table.values(), stream},
                                     {first, end - first},
                                     {filters.rows, stream},
                                     {filters.values, stream}});
  }

 private:
  std::vector<std::size_t> rows_;
  FilterWriter write_;
  bool has_direct_rows_;
  std::map<std::size_t, std::list<OfSize>> by_size_;
};

}  // namespace

void filter_short_on_cuda(const FilterJob& job, const FusedGroups& groups,
                          const Epilogue& epilogue) {
  if (!groups.has_short_rows()) return;
  const FilterBank& bank = job.bank;
  const cudaStream_t stream = job.chunk.stream;
  auto& tables = job.chunk.state<ShortTables>(bank.key(0), [&] {
    allow_shared_bytes(filter_short_signals, least_shared_bytes);
    return ShortTables(bank, job.chunk.device);
  });
  const std::size_t longest = longest_signal(job.batch);
  std::vector<std::size_t> reaches;
  for (const std::size_t row : tables.rows()) {
    if (!groups.is_short(row)) break;
    reaches.push_back(groups.reach(row, longest));
  }
  const std::size_t widest =
      largest_in(job.batch, [](const TransformWork& work) { return work.out.columns.count; });
  const Interval wanted = trimmed({0, reaches.size()}, tables.rows(), job.rows());
  reaches.resize(wanted.end());
  const std::size_t direct = tables.has_direct_rows() ? direct_rows(reaches, widest) : 0;
  if (direct > wanted.first && widest > 0) {
    filter_directly_on_cuda(job, epilogue, tables.rows(), {wanted.first, direct - wanted.first},
                            widest);
  }
  ShortSlice slice{
      job.batch, job.factors, job.kind, bank.filters().edge, static_cast<unsigned>(bank.rows()),
      epilogue};
  for (ShortGroup group : short_groups(std::span(reaches).subspan(direct), widest)) {
    group.members.first += direct;
    group.members = trimmed(group.members, tables.rows(), job.rows());
    if (group.members.count == 0) continue;
    const ShortTables::OfSize& own = tables.of(bank, group, stream);
    slice.teams = Teams(own.plan, short_teams(own.plan.size()));
    slice.late_at = static_cast<unsigned>(slice.teams.bytes() / sizeof(Complex));
    const std::size_t bytes =
        slice.teams.bytes() + sizeof(ComplexPair) * late_pairs * slice.teams.threads();
    slice.table = own.table.data();
    slice.margin = static_cast<unsigned>(group.blocking.margin);
    slice.hop = static_cast<unsigned>(group.blocking.hop);
    slice.blocks_per_tile = static_cast<unsigned>(divide_up(widest, slice.hop));
    const std::size_t skipped = group.members.first - own.members.first;
    slice.rows = own.rows.data() + skipped;
    slice.row_count = static_cast<unsigned>(group.members.count);
    slice.filters = own.filters.data() + skipped * own.plan.size();
    const std::size_t blocks =
        divide_up(job.batch.count() * slice.blocks_per_tile, slice.teams.count);
    const std::size_t sets =
        std::clamp<std::size_t>(enough_short_blocks / blocks, 1, divide_up(slice.row_count, 2));
    filter_short_signals<<<dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(sets)),
                           slice.teams.threads(), bytes, stream>>>(slice);
  }
}

}  // namespace planeflow::detail
