// The spectrogram in one kernel. A block takes some frames through the window, the FFT, their
// strengths and the mel bands, all in shared memory.

#include <variant>

#include "transforms/spectrogram/chirp_frames.cuh"
#include "transforms/spectrogram/cuda_paths.hpp"
#include "transforms/spectrogram/frame_rows.cuh"
#include "transforms/spectrogram/frame_staging.cuh"
#include "transforms/spectrogram/mixed_radix_frames.cuh"

namespace planeflow::detail {
namespace {

__global__ void __launch_bounds__(512, 1)
    mixed_radix_frames(const __grid_constant__ FusedFrames job,
                       const __grid_constant__ MixedRadixLines lines) {
  const FrameBlock block(job, true);
  const FrameRows rows(job, block);
  const MixedRadixFrames ffts(lines, job.table, block.ffts(), {threadIdx.x, blockDim.x});
#pragma unroll 1
  for (unsigned first = block.group_from(0); first < block.count(); first = rows.end_round(first)) {
    if (block.stages()) FrameStaging(job, block).stage(first, lines.plan.size, ffts);
    if (lines.is_direct()) {
      ffts.stage_windowed(block.entries() + first);
      __syncthreads();
#pragma unroll 1
      for (unsigned quad = 0; quad < lines.quads; quad += lines.quads_at_once.value()) {
        DirectRows sums{};
        ffts.find_direct(quad, sums);
        __syncthreads();
        ffts.store_direct(quad, sums);
      }
    } else {
      ffts.first_pass(block.entries() + first);
    }
    block.prefetch(first + job.layout.at_once);
    __syncthreads();
#pragma unroll 1
    for (unsigned pass = 0; pass < lines.plan.middle.count; ++pass) {
      ffts.middle_pass(pass);
      __syncthreads();
    }
    ffts.last_pass(job.framing.kept, block.strengths(first), job.layout.pitch);
  }
  rows.raise_tiles();
}

/// Where a chirp's frames are staged.
struct TeamMemory {
  const TeamFft* fft;

  [[nodiscard]] __device__ float* first_of(unsigned frame) const {
    return &fft->memory_of(frame)->re;
  }
  [[nodiscard]] __device__ static unsigned place_of(unsigned sample) { return sample; }
};

/// The last of its pairs may reach beyond the window.
__host__ __device__ unsigned chirp_samples(const Framing& framing) {
  return static_cast<unsigned>(framing.window + 1);
}

__global__ void __launch_bounds__(1024, 1)
    chirp_frames(const __grid_constant__ FusedFrames job, const __grid_constant__ ChirpPlan plan,
                 const __grid_constant__ Teams teams) {
  const FrameBlock block(job, false);
  const FrameRows rows(job, block);
  const TeamFft fft(teams, job.table, block.ffts(), {threadIdx.x, blockDim.x});
  const TeamMemory staged{&fft};
  // Threads without a team repeat the last frame.
  const unsigned frame = min(fft.team(), teams.count - 1);
  const auto bins = static_cast<unsigned>(job.framing.bins());
#pragma unroll 1
  for (unsigned first = block.group_from(0); first < block.count(); first = rows.end_round(first)) {
    if (block.stages()) FrameStaging(job, block).stage(first, chirp_samples(job.framing), staged);
    const float* run = block.entries()[first + frame].run;
    TeamPoints v;
    load_chirped(plan, job.table, run != nullptr ? run : staged.first_of(frame), fft.point(0),
                 fft.member().count, v);
    block.prefetch(first + job.layout.at_once);
    if (block.stages()) __syncthreads();
    fft.convolve(v, job.table + plan.filter);
    __syncthreads();
    if (fft.has_team()) store_outputs(plan, fft, v);
    __syncthreads();
    float* strengths = block.strengths(first + frame);
#pragma unroll 4
    for (unsigned bin = fft.has_team() ? fft.point(0) : bins; bin < bins;
         bin += fft.member().count) {
      strengths[bin] = UnpackedBin(plan.unpacking, job.table, bin)
                           .strength(fft.memory_of(frame), job.framing.kept);
    }
  }
  rows.raise_tiles();
}

struct FusedFrameTables {
  std::variant<MixedRadixPlan, ChirpPlan> plan;
  FrameLayout layout;
  DeviceArray<Complex> table;
  DeviceArray<PaddedBand> bands;
  DeviceArray<float> weights;
};

FusedFrameTables make_frame_tables(const FrameJob& job) {
  const cudaStream_t stream = job.chunk.stream;
  const PaddedBands padded(job.tables.mels);
  FftTable table;
  const auto upload = [&](const auto& plan, const FrameLayout& layout) -> FusedFrameTables {
    return {
        plan, layout, {table.values(), stream}, {padded.bands, stream}, {padded.weights, stream}};
  };
  if (job.method == FrameMethod::chirp) {
    allow_shared_bytes(chirp_frames, job.shared_bytes);
    return upload(ChirpPlan(job.tables, 1, table),
                  chirp_layout(job.tables.framing, job.shared_bytes));
  }
  allow_shared_bytes(mixed_radix_frames, job.shared_bytes);
  const MixedRadixChoice choice = choose_mixed_radix(job.tables, job.shared_bytes);
  return upload(MixedRadixPlan(choice.radices, job.tables.window, table), choice.layout);
}

void launch_frames(const FrameJob& job, const FusedFrameTables& own) {
  const std::size_t all = job.batch.count() * job.widest;
  const bool has_mels = !job.tables.mels.bands.empty();
  const auto* chirp = std::get_if<ChirpPlan>(&own.plan);
  // Lanes overlap their launches, and a job's values must not depend on its chunks.
  const FrameLayout layout = job.chunk.lanes == 0 && chirp == nullptr
                                 ? own.layout.for_latency(job.tables.framing, all, has_mels)
                                 : own.layout.for_launch(all, has_mels);
  const std::size_t staged =
      chirp != nullptr ? chirp_samples(job.tables.framing) : job.tables.framing.size;
  const Interval rows = job.batch[0].out.rows;
  const FusedFrames frames{job.tables.framing,
                           job.batch,
                           job.epilogue,
                           layout,
                           job.widest,
                           static_cast<unsigned>(rows.first),
                           static_cast<unsigned>(rows.count),
                           own.table.data(),
                           has_mels ? own.bands.data() : nullptr,
                           own.weights.data(),
                           SampleTeams(divide_up(staged, SampleTeams::each), layout)};
  const auto blocks =
      static_cast<unsigned>(divide_up(all, std::size_t{layout.groups} * layout.frames));
  if (chirp != nullptr) {
    chirp_frames<<<blocks, layout.threads, layout.bytes(), job.chunk.stream>>>(
        frames, *chirp, Teams(chirp->line, layout.at_once));
  } else {
    mixed_radix_frames<<<blocks, layout.threads, layout.bytes(), job.chunk.stream>>>(
        frames, MixedRadixLines(std::get<MixedRadixPlan>(own.plan), layout));
  }
}

}  // namespace

void frames_in_one_kernel(const FrameJob& job) {
  // Filtered frames have larger entries, and so another layout.
  const std::string key = job.tables.key + (job.tables.framing.filters() ? " filtered" : "");
  launch_frames(job,
                job.chunk.state<FusedFrameTables>(key, [&] { return make_frame_tables(job); }));
}

}  // namespace planeflow::detail
