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
  static constexpr int newest_version = 3;

  struct Input {
    std::string path;
    FileVersion version;
    /// How many it gives. Version 1 does not say.
    std::optional<std::size_t> planes;
    /// From version 3 on: how many signals it gives, and a digest of how they are read.
    std::size_t signals = 0;
    std::string reading{};

    friend bool operator==(const Input&, const Input&) = default;
  };

  /// Tells this output's files from those of one that was given up.
  std::string id;
  Parameters parameters;
  std::vector<Input> inputs;
  int version = newest_version;
  /// Whether the run began before version 3, and so has the defaults of that time.
  bool is_migrated = false;

  /// Version 3 stores names exactly. Version 2 has U+FFFD for bytes that are not UTF-8.
  [[nodiscard]] std::string text() const;
  /// Reads any version. Throws `std::invalid_argument` with the cause.
  static Record parse(std::string_view text);
};

std::string runs_text(const Runs& runs);
/// Throws `std::invalid_argument` if one ends before it begins.
Runs parse_runs(std::string_view text);

}  // namespace planeflow::datasets
