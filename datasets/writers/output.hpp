#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "writers/paths.hpp"

namespace planeflow::datasets {

/// All that a run leaves on the disk, from the checks before it to the last rename. Only the first
/// rank has one. What it is given must outlive it.
class Output {
 public:
  Output(const Planes& planes, const Outputs& outputs, bool is_folder, Workspace& workspace,
         Writer& writer, const std::vector<std::filesystem::path>& protected_files);

  /// Takes the output for this run, and goes on with an earlier one if that was asked for. Returns
  /// the planes that need not be made.
  Runs open();
  /// Writes the extras, and gives everything its name. All planes must be on the disk.
  void publish(const Report& report, const std::string& skip_list);

  /// From now on the run makes these planes, which lack those of some inputs.
  void replan(const Planes& planes, Writer& writer);
  /// After `replan`: gives the finished planes their new numbers, and returns those.
  Runs renumber();

  /// Says that no run can succeed while this one of the catalog's files stays as it is, or while
  /// the parameters do. Either change makes its planes useless.
  void note_bad_file(std::size_t file) { bad_files_.insert(file); }
  /// After a failure. Removes the workspace only if no later run could use a plane in it. Returns
  /// whether planes of this run are kept. A timeline's blocks count as such planes.
  bool abandon(bool has_blocks);

  /// Those that have come up since the last call.
  std::vector<Notice> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  void make_folder();
  void check_names() const;
  void check_inputs_again();
  void make_way_for_planes();
  void move_planes_into_place() const;
  [[nodiscard]] bool has_useful_planes() const;

  const Planes* planes_;
  const Outputs* outputs_;
  bool is_folder_;
  Workspace* workspace_;
  Writer* writer_;
  ReadFiles read_;
  Record record_;

  detail::IfExists if_exists_;
  /// The extras that have yet to be written.
  std::vector<std::filesystem::path> extras_;
  /// Whether an earlier run of this job has finished, so that the planes have their names.
  bool was_finished_ = false;
  /// Whether the workspace's contents are this run's, begun or adopted.
  bool owns_workspace_ = false;
  /// The folders that `open` made, the deepest first.
  std::vector<std::filesystem::path> made_;
  std::set<std::size_t> bad_files_;
  std::vector<Notice> warnings_;
};

}  // namespace planeflow::datasets
