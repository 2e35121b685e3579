#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "writers/zarr/chunks.hpp"

namespace planeflow::datasets {

/// One rank's work on some slabs of a Zarr store. Its destructor cancels that work.
class ChunkMaker {
 public:
  /// What is known after the work. These are as those of `PlaneMaker`.
  struct Outcome {
    Report report{};
    std::vector<Notice> warnings{};
    std::string fault_of_all_planes{};
    bool has_sound_planes = false;
  };

  virtual ~ChunkMaker() = default;

  /// As `WorkUntil`. The chunks are in the store when it has ended.
  virtual std::optional<double> work_until(std::chrono::steady_clock::time_point deadline) = 0;
  [[nodiscard]] virtual Outcome outcome() const = 0;
};

/// `slabs` has the planes of each, or the columns of a timeline. The first three arguments must
/// outlive the result.
std::unique_ptr<ChunkMaker> chunk_maker(const Planes& planes, const ZarrStore& store,
                                        Pipeline& pipeline, const Runs& slabs, bool traces);

}  // namespace planeflow::datasets
