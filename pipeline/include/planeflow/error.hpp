#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace planeflow {

/// Everything that planeflow throws. A stage's own exception comes through unchanged instead.
///
/// A message names a parameter in backquotes, as C++ spells it and perhaps with a value: `n_fft`,
/// `time_axis=0`, a step as `Standardize` or `Window=30s`, and a step's other parameters as
/// `Decibels.floor=1e-10`. The command line and Python put their own spelling in its place.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    invalid_argument,  ///< A binding, option or parameter is wrong, or a call is misplaced.
    invalid_config,    ///< A setting is unknown or impossible.
    invalid_data,      ///< A file or a signal holds something that cannot be used.
    io,                ///< The system refused to read or write a file.
    no_device,         ///< The job needs a GPU, and there is no usable one.
    out_of_memory,     ///< The job does not fit a budget, or an allocation failed.
    device,            ///< A CUDA call failed. The pipeline still works.
    device_lost,       ///< The CUDA context is broken, for the rest of the process's life.
    cancelled,         ///< `Job::cancel` stopped the job.
  };

  Error(Kind kind, const std::string& cause, std::optional<std::size_t> chunk = std::nullopt)
      : std::runtime_error(chunk ? cause + " (at chunk " + std::to_string(*chunk) + ")" : cause),
        kind_(kind),
        chunk_(chunk) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  /// The number of the chunk at which the failure was seen. A kernel's fault stops every stream,
  /// so it may be seen at a chunk that ran beside the faulty one.
  [[nodiscard]] std::optional<std::size_t> chunk() const noexcept { return chunk_; }

 private:
  Kind kind_;
  std::optional<std::size_t> chunk_;
};

}  // namespace planeflow
