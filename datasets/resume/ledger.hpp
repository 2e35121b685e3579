#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include <planeflow/source.hpp>

#include "resume/short_writes.hpp"
#include "writers/writer.hpp"

namespace planeflow::datasets {

/// Takes a job's planes to their writer. From time to time it syncs them, and only then names them
/// in the resume record.
class Ledger final : public Sink {
 public:
  /// `sizes` and `channels` are those of the `PlaneJob` for the planes `chosen`. The first three
  /// arguments must outlive this. `recorded` has the planes that earlier jobs of this process have
  /// recorded.
  Ledger(Writer& writer, const Workspace& workspace, std::span<const std::size_t> chosen,
         DType dtype, const Lengths& sizes, Lengths channels, Runs recorded = {});

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override;

  /// After the job, however it ended: syncs and records the rest.
  void close();
  /// After `close`.
  [[nodiscard]] const Runs& recorded() const { return recorded_; }

 private:
  struct Unfinished {
    std::size_t bytes = 0;
    bool has_leftovers = false;
  };

  void checkpoint();
  void keep_recording(const std::stop_token& stop);

  Writer* writer_;
  const Workspace* workspace_;
  std::span<const std::size_t> chosen_;
  Lengths channels_;

  ShortWrites short_writes_;
  std::mutex mutex_;
  std::map<std::size_t, Unfinished> unfinished_;
  /// The planes that have been written since the last checkpoint.
  std::vector<std::size_t> written_;
  /// Of a checkpoint. After a failed sync the system forgets what it could not write, so nothing
  /// may be recorded any more.
  std::exception_ptr failure_;

  Runs recorded_;
  std::jthread recorder_;
};

}  // namespace planeflow::datasets
