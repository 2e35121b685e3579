#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// Keeps a disk busy with the bytes that a job will read next, however few threads it has and
/// however small its files are. While all comes from the page cache, it asks for nothing.
/// Any number of threads may use it at once.
class ReadAhead {
 public:
  /// `ask` calls `Bytes::will_need` for the files' bytes in a part of the job's `total`.
  ReadAhead(std::size_t total, std::function<void(Interval)> ask)
      : total_(total), ask_(std::move(ask)) {}

  /// Calls `read`, which reads this part of the job's bytes.
  void around(Interval part, const std::function<void()>& read);

 private:
  std::size_t total_;
  std::function<void(Interval)> ask_;
  /// The job's bytes before this have been read or asked for.
  std::atomic<std::size_t> asked_ = 0;
  /// It reads ahead until the job has come this far without fetching anything from a disk.
  std::atomic<std::size_t> cold_until_ = 0;
};

}  // namespace planeflow::detail
