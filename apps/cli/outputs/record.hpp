#pragma once

// The resume record's two kinds of file, as text. docs/reference.md gives their format.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace planeflow::cli {

/// What decides a run's planes. The config does not.
struct Record {
  static constexpr int format_version = 1;

  struct Input {
    std::string path;
    std::size_t bytes = 0;
    long modified_ns = 0;
  };

  /// Tells this output's files from those of one that was given up.
  std::string id;
  std::map<std::string, std::string> parameters;
  std::vector<Input> inputs;

  [[nodiscard]] std::string text() const;
  /// Throws `std::invalid_argument` with the cause.
  static Record parse(std::string_view text);

  /// Why a run that is described by this cannot go on from `earlier`; empty if it can.
  [[nodiscard]] std::string difference_from(const Record& earlier) const;
};

/// Runs of planes, each from its first to before its end.
using Runs = std::vector<std::pair<std::size_t, std::size_t>>;

std::string runs_text(const Runs& runs);
/// Throws `std::invalid_argument` unless all lie within `count` planes.
Runs parse_runs(std::string_view text, std::size_t count);

}  // namespace planeflow::cli
