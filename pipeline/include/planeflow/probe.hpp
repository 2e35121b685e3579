#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/config.hpp>

namespace planeflow {

/// What a machine has, and the rates that bound a job on it. All rates are in bytes a second.
struct ProbeResult {
  struct Host {
    /// The threads behind every rate but the first.
    std::size_t threads = 0;
    /// The system's setting: `always`, `madvise`, `never` or `unknown`.
    std::string huge_pages;

    double copy_one_thread = 0;
    double copy = 0;
    /// Mapping memory and faulting it in, on small pages and on huge ones.
    double first_touch_small_pages = 0;
    double first_touch = 0;
    /// Copying out of a buffer as small as the staging.
    double drain = 0;
    double drain_into_fresh_memory = 0;
  };

  /// Plain copies between the host and a GPU.
  struct Copies {
    double upload = 0;
    double download = 0;
    /// Of each direction while both run.
    double each_way = 0;
  };

  struct Gpu {
    int number = 0;
    std::string name;
    std::size_t memory_bytes = 0;
    int copy_engines = 0;
    Copies pinned;
    Copies pageable;
    /// The slower of a pinned download and a drain, while both run and share the host's memory.
    double staged_download = 0;
  };

  Host host;
  std::vector<Gpu> gpus;
  /// Empty if there is one.
  std::string why_no_gpu;
  /// The time that starting CUDA on `gpus` took. Next to nothing if the process had started it.
  double context_seconds = 0;

  /// For people. This and `json` also give the best rates that a job on each GPU can expect.
  [[nodiscard]] std::string text() const;
  /// One JSON object.
  [[nodiscard]] std::string json() const;
};

/// Measures the machine, which takes some seconds and about 1 GB of memory. Of `config` it uses
/// `backend`, `devices` and `host_threads`; without `devices` it measures every visible GPU.
ProbeResult probe(const Config& config = {});

}  // namespace planeflow
