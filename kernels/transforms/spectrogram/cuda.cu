// The spectrogram on a GPU: which way a size takes.

#include "common/cuda_support.cuh"
#include "transforms/spectrogram/complex_frames.hpp"
#include "transforms/spectrogram/cuda_paths.hpp"

namespace planeflow::detail {
namespace {

struct DeviceWindow {
  DeviceArray<float> heights;
};

struct ChosenMethod {
  FrameMethod method;
  std::size_t shared_bytes;
};

}  // namespace

void complex_frames_on_cuda(const FrameTables& tables, bool is_complex, const CudaChunk& chunk,
                            const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  const auto& window = chunk.state<DeviceWindow>(
      tables.key, [&] { return DeviceWindow{{tables.window, chunk.stream}}; });
  complex_frames(tables.framing, is_complex, window.heights.data(), chunk, batch, scratch);
}

void frames_on_cuda(const FrameTables& tables, const Epilogue& epilogue, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  const Framing& framing = tables.framing;
  const bool has_mels = !tables.mels.bands.empty();
  const auto& chosen = chunk.state<ChosenMethod>(
      {framing.size, framing.window, framing.filters() ? 1U : 0U, has_mels ? 1U : 0U}, [&] {
        const std::size_t bytes = most_shared_bytes(chunk.device);
        return ChosenMethod{frame_method(framing, has_mels, bytes), bytes};
      });
  const std::size_t widest =
      largest_in(batch, [](const TransformWork& work) { return work.out.columns.count; });
  const FrameJob job{tables, chosen.method, chosen.shared_bytes, epilogue, chunk, batch, widest};
  if (is_one_kernel(job.method)) return frames_in_one_kernel(job);
  frames_through_scratch(job, scratch);
}

// The GPU is not known here. Mels take one kernel wherever bins do.
std::size_t frames_cuda_scratch(const Framing& framing, const ScratchRequest& request) {
  if (is_one_kernel(frame_method(framing, false, least_shared_bytes))) return 0;
  return frame_scratch_bytes(framing, request);
}

}  // namespace planeflow::detail
