#pragma once

// A job with its types erased: what the typed headers hand to the compiled engine.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/detail/binding_spec.hpp>
#include <planeflow/items.hpp>
#include <planeflow/job_options.hpp>
#include <planeflow/report.hpp>

namespace planeflow::detail {

/// One for each binding.
using StageArguments = std::span<const RawItems>;

struct JobSpec {
  JobOptions options{};
  std::vector<BindingSpec> bindings{};
  std::function<void(const CudaChunk&, StageArguments)> cuda_stage{};
  std::function<void(const HostChunk&, StageArguments)> host_stage{};

  /// Every binding's item `i` must have the same length.
  bool equal_lengths = false;
  /// The caller was compiled with a default stream for each thread.
  bool per_thread_stream = false;
  /// Set on the job that uploads a resident: its one constant stays on the devices.
  std::shared_ptr<ResidentData> keep{};
  /// Set by a caller that has weighed the start of CUDA, and given only the faster stage: why.
  std::string choice{};
  /// What the report counts, where the job's own items are only a way to cut the work.
  std::optional<std::size_t> reported_items{};
  /// Called once, when all chunks have ended and before the sinks are committed. It may throw.
  std::function<void()> last_check{};
  /// What the report calls getting the input. With `read`, the stage may call `end_decoding`.
  Report::Step input_step = Report::Step::fill;
  /// On a GPU, for a stage that needs larger chunks than the engine would choose.
  std::size_t least_chunk_bytes = 0;
};

}  // namespace planeflow::detail
