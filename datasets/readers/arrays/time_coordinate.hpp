#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "readers/arrays/stored_array.hpp"
#include "readers/date_time.hpp"

namespace planeflow::datasets {

/// An unbroken run along an array's time axis.
struct ArrayRecording {
  /// Counted from the earliest sample, which is the last in the file if `is_reversed`.
  std::size_t first = 0;
  std::size_t length = 0;
  bool is_reversed = false;
  std::optional<double> sample_rate{};
  /// Its number, its start and the source of its rate.
  Metadata metadata{};
};

/// A list of the times of an axis, such as a coordinate variable of CF or the timestamps of NWB.
/// The rules are those for a log's column of times.
class TimeCoordinate {
 public:
  /// `values` gives the list, whose unit may be "ms" or "hours since 2020-01-01".
  TimeCoordinate(std::filesystem::path path, std::string name, std::function<StoredArray()> values);

  /// Reads the list when it is first called. Throws if the times are not those of even samples.
  const std::vector<ArrayRecording>& recordings(const Inputs& inputs);

  /// For a list that states no unit.
  std::string default_unit;
  /// The date and time at which the list has 0, if its unit does not say.
  std::optional<DateTime> epoch;
  /// Whether its days are those of the real calendar, and not of a model's.
  bool has_real_dates = true;

 private:
  std::filesystem::path path_;
  std::string name_;
  std::function<StoredArray()> values_;
  std::vector<ArrayRecording> recordings_;
};

/// Such as "ms" or "hours since 2020-01-01".
bool is_time_unit(const std::string& unit);

}  // namespace planeflow::datasets
