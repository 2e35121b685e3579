#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "cli/outputs/destination.hpp"
#include "plan/layout.hpp"

namespace planeflow::cli {

/// Takes a job's planes to their destination. From time to time it syncs them, and only then names
/// them in the resume record.
class Ledger {
 public:
  /// `planes` is the job's output, which is given its store. All arguments must outlive this.
  Ledger(Destination& destination, const Workspace& workspace, std::span<const std::size_t> chosen,
         detail::BindingSpec& planes);

  /// After the job, however it ended: syncs and records the rest.
  void close();

 private:
  class Writer;
  struct Unfinished {
    std::size_t bytes = 0;
    bool has_leftovers = false;
  };

  void write(std::size_t offset, std::span<const std::byte> bytes);
  void checkpoint();
  void keep_recording(const std::stop_token& stop);

  Destination* destination_;
  const Workspace* workspace_;
  std::span<const std::size_t> chosen_;
  detail::Layout layout_;

  std::mutex mutex_;
  std::map<std::size_t, Unfinished> unfinished_;
  /// Signals whose planes have been written since the last checkpoint.
  std::vector<std::size_t> written_;
  /// Of a checkpoint. After a failed sync the system forgets what it could not write, so nothing
  /// may be recorded any more.
  std::exception_ptr failure_;

  Runs recorded_;
  std::jthread recorder_;
};

}  // namespace planeflow::cli
