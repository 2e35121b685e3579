#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

#include <planeflow/tile.hpp>

#include "readers/recent.hpp"
#include "readers/spool.hpp"

namespace planeflow::datasets {

/// Decides how long a reader's spool lasts. Most go as any `Recent` thing does. But reads that jump
/// among many files, as shuffled windows do, would then decode a file from its start again for each
/// window. So a spool that is `in_order` and is read in that way lasts as long as its reader, on a
/// disk, if that has room. Any number of threads may call `get` at once.
class SpoolCache {
 public:
  using MakeDecode = std::function<Spool::Decode()>;

  /// The spool for a read of the samples `wanted`. The plan is the same in each call.
  [[nodiscard]] std::shared_ptr<Spool> get(const std::filesystem::path& path,
                                           const Spool::Plan& plan, Interval wanted,
                                           const MakeDecode& make_decode) const;

 private:
  /// Null unless this read, or an earlier one, has shown that a spool should last.
  [[nodiscard]] std::shared_ptr<Spool> lasting(const Spool::Plan& plan, Interval wanted,
                                               const MakeDecode& make_decode) const;

  Recent recent_;
  mutable std::atomic<bool> was_recent_ = false;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Spool> lasting_;
};

}  // namespace planeflow::datasets
