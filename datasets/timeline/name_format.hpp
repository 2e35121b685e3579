#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/date_time.hpp"

namespace planeflow::datasets {

/// How files' names spell a date and a time, such as "%Y%m%d_%H%M%S". Every field has one width.
class NameFormat {
 public:
  struct Match {
    /// As the name has it.
    DateTime time;
    /// From UTC, if the name states that.
    std::optional<std::chrono::minutes> offset{};
  };

  /// Throws unless the format gives a whole date.
  explicit NameFormat(std::string format);

  /// The one valid date in the file's name, or in its path if the format has a slash. Its outer
  /// fields have no further digit beside them. Throws if there is none, or several.
  [[nodiscard]] Match find(const std::filesystem::path& path) const;

 private:
  /// A letter after a percent sign, or with a `width` of 0 a character that stands for itself.
  struct Field {
    char letter;
    std::size_t width;
  };

  void add_fields(std::string_view format);
  [[nodiscard]] std::optional<Match> match_at(std::string_view text) const;

  std::string format_;
  std::vector<Field> fields_;
};

}  // namespace planeflow::datasets
