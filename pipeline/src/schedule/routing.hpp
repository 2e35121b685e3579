#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <planeflow/config.hpp>

#include "jobs/job_state.hpp"
#include "schedule/pins.hpp"

namespace planeflow::detail {

/// How one binding's data reaches the stage.
struct Route {
  Report::Mode mode = Report::Mode::staged;
  /// Whether it lies on each GPU of the job, so that what is packed there needs no copy.
  bool is_local = false;
  /// Where kernels reach all of it, if no chunk ever needs a copy.
  std::byte* in_place = nullptr;
  /// Whether it is an `accumulate` with a total on each GPU; see totals.hpp.
  bool has_total = false;
  /// Of a constant, a carry or a total: where it lies in the job's shared block.
  std::size_t shared_at = 0;
  /// The offsets of ragged items, or the starts of windows that are cut on the device.
  std::unique_ptr<Store> table{};

  [[nodiscard]] bool is_staged() const { return mode == Report::Mode::staged; }
  [[nodiscard]] bool is_device_memory() const {
    return mode == Report::Mode::in_place || mode == Report::Mode::device_copy;
  }
};

/// Which GPUs a job uses, and how each of its bindings travels. It never changes.
struct Routing {
  /// On the caller's thread, after the job's data has been located. Fills in the report's modes.
  Routing(JobState& job, const std::vector<std::shared_ptr<Device>>& all_devices, Transfer transfer,
          Pins& pins, std::size_t smallest_total);

  /// An address of the job's data as `device` reaches it, which has its own copy of a resident.
  [[nodiscard]] std::byte* on_device(std::byte* address, std::size_t device) const;

  /// Indices into the pipeline's. A job stays on the GPU that has its memory, or its carry.
  std::vector<std::size_t> devices;
  std::vector<Route> routes;
  /// Of the totals, and of the constants and carries that have to be uploaded, on each device.
  std::size_t shared_bytes = 0;
  /// The share of those that is totals.
  std::size_t total_bytes = 0;
  /// Whether a host thread reads any of the caller's data, which a stream cannot hold back.
  bool host_reads = false;
  /// Whether no host thread has to copy anything for each chunk, or only a small partial result.
  bool is_direct = true;
  /// Whether a binding lies on a GPU that the job does not run on.
  bool has_foreign_memory = false;

 private:
  std::vector<std::shared_ptr<void>> registrations_;
  /// Empty unless the pipeline has several devices.
  std::vector<const ResidentData*> residents_;
};

}  // namespace planeflow::detail
