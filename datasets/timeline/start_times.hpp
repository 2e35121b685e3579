#pragma once

#include <cstddef>
#include <optional>

#include "readers/input_file.hpp"
#include "timeline/name_format.hpp"
#include "timeline/time_zone.hpp"

namespace planeflow::datasets {

inline bool asks_for_timeline(const Inputs& inputs) {
  return inputs.join || !inputs.time_from_name.empty();
}

/// Finds when recordings start, by `Inputs::time_from_name` or `Inputs::join`.
class StartTimes {
 public:
  /// Throws for a wrong format or zone.
  explicit StartTimes(const Inputs& inputs);

  /// Of one of an open file's signals, in UTC. Throws if it is unknown or ambiguous.
  [[nodiscard]] DateTime of(const InputFile& file, std::size_t row) const;

 private:
  [[nodiscard]] DateTime in_utc(DateTime shown, const InputFile& file) const;

  std::optional<NameFormat> format_;
  TimeZone zone_;
};

}  // namespace planeflow::datasets
