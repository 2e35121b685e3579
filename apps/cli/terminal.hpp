#pragma once

// The person at the terminal: what they see while a job runs and after it fails, and their Ctrl-C.

#include <chrono>
#include <exception>
#include <optional>
#include <string>

#include <planeflow/datasets.hpp>

namespace planeflow::cli {

/// From now on SIGINT and SIGTERM end the program with 128 plus their number, and a limit on file
/// size is an error rather than a signal.
void handle_signals();

/// From its first call on, the first of those signals is only noted, so that the work so far can be
/// recorded. Says whether one has been.
bool is_interrupted();

/// With the skipped files. `ProgressBar::warn` has printed the warnings.
void print_summary(const datasets::Summary& summary);

/// Gives the exit status for a failure, and prints its message if `prints`.
int report_failure(const std::exception_ptr& failure, bool prints = true);

/// On standard error, if that is a terminal. Its destructor wipes it.
class ProgressBar {
 public:
  explicit ProgressBar(bool shows);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void draw(double share);
  /// Prints a warning where the bar was. The next `draw` puts the bar below it.
  void warn(const std::string& warning) const;

 private:
  bool shows_;
  /// When it was first drawn.
  std::optional<std::chrono::steady_clock::time_point> began_;
};

}  // namespace planeflow::cli
