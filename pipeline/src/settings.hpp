#pragma once

// The keys of a config. Files, flags and the check of a struct all go through this one table.

#include <span>
#include <string>
#include <string_view>

#include <planeflow/config.hpp>

namespace planeflow::detail {

struct Setting {
  /// What a file may give for it, besides the words in `allowed`.
  enum class Type { word, number, size, list, flag };

  std::string_view key;
  Type type;
  std::string_view meaning;
  std::string_view allowed;
  /// Reads the value as a flag gives it. Throws `std::invalid_argument` if it is not allowed.
  void (*parse)(Config& config, std::string_view text);
  /// The reverse.
  std::string (*print)(const Config& config);
};

std::span<const Setting> settings();

/// Throws an `Error` that starts with `where`, and gives the value and what is allowed.
void apply(const Setting& setting, std::string_view text, std::string_view where, Config& config);

/// Throws if a field has a value that no file or flag could give it.
void validate(const Config& config);

std::string_view name_of(Backend backend);
std::string_view name_of(Transfer transfer);

/// The config as a TOML file, below `comment`, each of whose lines becomes a comment.
std::string to_toml(const Config& config, std::string_view comment);

}  // namespace planeflow::detail
