#pragma once

// The resume record's two kinds of file, as text. docs/commands.md gives their format.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "file_status.hpp"
#include "resume/runs.hpp"

namespace planeflow::datasets {

/// By flag, or by words for what has no flag.
using Parameters = std::map<std::string, std::string>;

/// What decides a run's planes. The config does not.
struct Record {
  static constexpr int newest_version = 2;

  struct Input {
    std::string path;
    FileVersion version;
    /// How many it gives. Version 1 does not say.
    std::optional<std::size_t> planes;

    friend bool operator==(const Input&, const Input&) = default;
  };

  /// Tells this output's files from those of one that was given up.
  std::string id;
  Parameters parameters;
  std::vector<Input> inputs;
  /// Of the text that it was read from.
  int version = newest_version;

  /// In the newest version.
  [[nodiscard]] std::string text() const;
  /// Reads any version. Throws `std::invalid_argument` with the cause.
  static Record parse(std::string_view text);
};

std::string runs_text(const Runs& runs);
/// Throws `std::invalid_argument` if one ends before it begins.
Runs parse_runs(std::string_view text);

}  // namespace planeflow::datasets
