#pragma once

#include <filesystem>
#include <vector>

#include "cli/outputs/destination.hpp"

namespace planeflow::cli {

/// Whether `-o` names a folder. Throws if it is neither that nor a .npy file.
bool is_folder_output(const std::filesystem::path& output);

/// The run's outputs and its workspace, none of which is an input.
std::vector<std::filesystem::path> own_paths(const Request& request);

/// All that a run leaves on the disk, from the checks before it to the last rename. Only the first
/// rank opens, publishes and abandons it.
class Output {
 public:
  explicit Output(const Task& task);

  /// Takes the output for this run, and goes on with an unfinished one if that was asked for.
  void open();
  /// Writes the extras, and gives everything its name. All planes must be on the disk.
  void publish(const Report& report);
  /// After a failure. Keeps the workspace if it has planes that are worth it, and says if it did.
  bool abandon(bool worth_keeping);

  /// The signals whose planes are not on the disk yet.
  [[nodiscard]] std::vector<std::size_t> missing() const;
  /// What decides the planes. It has to be the same on all ranks.
  [[nodiscard]] Record record() const;

  Workspace workspace;
  const std::unique_ptr<Destination> planes;

 private:
  void check_names();

  const Task* task_;
  detail::IfExists if_exists_;
  /// The folders that `open` made, the deepest first.
  std::vector<std::filesystem::path> made_;
  /// Whether the workspace's contents are this run's, begun or adopted.
  bool owns_ = false;
};

}  // namespace planeflow::cli
