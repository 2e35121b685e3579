#pragma once

// The annotations of EDF+ and BDF+, which also say when each record starts.

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "readers/bytes/location.hpp"
#include "readers/edf/edf_header.hpp"
#include "readers/reader.hpp"

namespace planeflow::datasets {

/// The unbroken runs of a file's records.
struct EdfTimeline {
  struct Run {
    std::size_t first_record = 0;
    std::size_t records = 0;
    /// After `origin`.
    double start_seconds = 0;
  };

  EdfTimeline(const OpenFile& file, const EdfHeader& header);

  /// The fraction of a second by which the recording starts after the header's time.
  double origin = 0;
  std::size_t records = 0;
  std::vector<Run> runs;
};

/// The annotations in one record's field, with their times as they are written. Empty if the field
/// is damaged.
std::optional<std::vector<Annotation>> parse_edf_annotations(std::string_view field);

/// In the file's order, and counted from the timeline's origin. It takes a pass over the file.
std::vector<Annotation> read_edf_annotations(const OpenFile& file, const EdfHeader& header,
                                             const EdfTimeline& timeline);

}  // namespace planeflow::datasets
