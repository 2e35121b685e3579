#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/config.hpp>

namespace planeflow {

/// What a finished job did, and where its time went. What did not happen, or was not timed, is
/// absent rather than zero.
struct Report {
  /// The steps of a chunk, in their order.
  enum class Step {
    read,            ///< In place of `fill`: reading a file's bytes as they are stored.
    fill,            ///< Copying or producing input on the host.
    upload,          ///< From pinned memory to the device.
    decode,          ///< Making samples of what was read. Without `read`, a decoder's `fill`.
    kernel,          ///< The stage's work.
    download,        ///< From the device to pinned memory.
    callback_delay,  ///< From a download's end until the pool has its slot.
    drain,           ///< Copying or consuming output on the host.
  };

  /// How a binding's data reached the stage.
  enum class Mode {
    staged,       ///< Copied through planeflow's own buffers.
    pinned,       ///< Copied by the GPU straight from or to memory that was pinned already.
    registered,   ///< The same, after pinning it for this job.
    zero_copy,    ///< Reached by the kernel across the link.
    resident,     ///< On the device before the job.
    in_place,     ///< Used where it lies: on the host by the host, or on a GPU by that GPU.
    device_copy,  ///< Copied from or to device memory that the stage could not use as it lies.
  };

  struct StepTime {
    /// The time during which at least one thread or stream was at this step.
    double busy_seconds = 0;
    /// The sum over those threads or streams.
    double total_seconds = 0;
    /// For the kernel, its chunks' input plus output.
    std::size_t bytes = 0;

    [[nodiscard]] double bytes_per_second() const {
      return busy_seconds > 0 ? static_cast<double>(bytes) / busy_seconds : 0;
    }
  };

  /// One step of one chunk, or of a piece of it.
  struct Interval {
    Step step = Step::fill;
    std::size_t chunk = 0;
    /// The lane for a step on a GPU and for a callback delay, else the host thread, from 0.
    std::size_t track = 0;
    /// From the job's start.
    double begin_seconds = 0;
    double end_seconds = 0;
    std::size_t bytes = 0;
  };

  std::string name;
  /// `cuda` or `host`, and why.
  Backend backend = Backend::host;
  std::string backend_reason;
  /// One for each binding, in order.
  std::vector<Mode> modes;

  std::size_t items = 0;
  std::size_t chunks = 0;
  /// The lanes that the job could use.
  std::size_t lanes = 0;
  std::size_t host_threads = 0;
  /// Input plus output of the largest chunk.
  std::size_t chunk_bytes = 0;
  std::size_t input_bytes = 0;
  std::size_t output_bytes = 0;
  double wall_seconds = 0;

  std::optional<StepTime> read, fill, upload, decode, kernel, download, callback_delay, drain;
  /// The share, from 0 to 1, of the GPU's busy time in which at least two of upload, kernel and
  /// download were active.
  std::optional<double> overlap;
  /// The step that bounds the job, and one line on what to do about it.
  std::optional<Step> bottleneck;
  std::string advice;

  /// The most that the pipeline has held so far: of staging, and on any one device.
  std::optional<std::size_t> peak_pinned_bytes, peak_device_bytes;
  /// The caller's memory that was pinned for this job.
  std::optional<std::size_t> registered_bytes;

  /// Filled if `JobOptions::trace` was set.
  std::vector<Interval> trace;

  /// Whether the copies through the host's memory bound the job, and not the link or the kernel.
  bool host_memory_bound = false;
  /// What the job had to fetch from a disk rather than the page cache, and whether that bounds it.
  std::optional<std::size_t> disk_bytes;
  bool disk_bound = false;

  /// A few lines for people.
  [[nodiscard]] std::string text() const;
  /// One JSON object with everything but `trace`.
  [[nodiscard]] std::string json() const;
  /// `trace` in Chrome's trace format, which Perfetto opens.
  [[nodiscard]] std::string trace_json() const;
};

}  // namespace planeflow
