#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "resume/ledger.hpp"

namespace planeflow::datasets {

/// The cause for each bad file, by the file's number in the catalog.
using BadFiles = std::map<std::size_t, std::string>;

/// Makes one rank's planes. That takes one job, unless `skip_bad` goes on after a file whose
/// samples or planes have stopped it. What it is given must outlive it.
class PlaneMaker {
 public:
  /// `chosen` ascends.
  PlaneMaker(const Planes& planes, Writer& writer, const Workspace& workspace, Pipeline& pipeline,
             const std::vector<std::size_t>& chosen, bool traces);

  /// Lets the work run until then. Returns the finished share, or nothing once all is done.
  std::optional<double> work_until(std::chrono::steady_clock::time_point deadline);
  /// After the work, however it ended: syncs and records the finished planes.
  void close();

  /// Of the job that made the most planes.
  [[nodiscard]] const Report& report() const { return report_; }
  [[nodiscard]] const BadFiles& bad_files() const { return bad_files_; }
  [[nodiscard]] const std::vector<Notice>& warnings() const { return warnings_; }
  /// A job may find at its end that all of its planes are useless, as when none rises above a
  /// floor. That counts for the run only if no job on any rank has ended without such a fault.
  [[nodiscard]] const std::string& fault_of_all_planes() const { return fault_of_all_planes_; }
  [[nodiscard]] bool has_sound_job() const { return has_sound_job_; }

 private:
  void start_job();
  void finish_job();
  void skip_file_of(const SignalError& error);
  [[nodiscard]] std::size_t file_of(std::size_t plane) const;

  const Planes* planes_;
  Writer* writer_;
  const Workspace* workspace_;
  Pipeline* pipeline_;
  bool traces_;

  std::size_t total_;
  /// The planes that no job has now.
  std::deque<std::size_t> waiting_;
  /// The planes of the present job, and the most that the next one takes.
  std::vector<std::size_t> batch_;
  std::size_t batch_limit_;
  bool has_begun_ = false;
  Runs recorded_;
  Report report_;
  BadFiles bad_files_;
  std::string fault_of_all_planes_;
  bool has_sound_job_ = false;
  std::vector<Notice> warnings_;

  std::vector<Warning> job_warnings_;
  std::optional<PlaneJob> items_;
  std::optional<Ledger> ledger_;
  std::optional<Job> job_;
};

}  // namespace planeflow::datasets
