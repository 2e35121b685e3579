#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/detail/file.hpp>

namespace planeflow::datasets {

/// Where the samples of an EDF or BDF file lie, and what they mean. After the header come records,
/// each with the same stretch of time of one channel after the other.
struct EdfHeader {
  struct Channel {
    std::string label;
    /// Within a record.
    std::size_t offset = 0;
    std::size_t samples_per_record = 0;
    /// The physical value is `scale * (stored + shift)`.
    double scale = 1;
    double shift = 0;
  };

  /// Throws, naming the field, unless the file holds one unbroken recording as the header says.
  explicit EdfHeader(const detail::File& file);

  std::size_t header_bytes = 0;
  /// 2 in EDF, and 3 in BDF.
  std::size_t sample_bytes = 2;
  std::size_t records = 0;
  std::size_t record_bytes = 0;
  double record_seconds = 0;
  /// Without those of annotations.
  std::vector<Channel> channels;
  bool has_annotations = false;
};

}  // namespace planeflow::datasets
