#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// Where the samples of an EDF or BDF file lie, and what they mean. After the header come records,
/// each with the same stretch of time of one channel after the other.
struct EdfHeader {
  struct Channel {
    std::string label;
    std::string unit{};
    /// From 0, among all channels but those of annotations.
    std::size_t number = 0;
    /// Within a record.
    std::size_t offset = 0;
    std::size_t samples_per_record = 0;
    /// The physical value is `scale * (stored + shift)`.
    double scale = 1;
    double shift = 0;
  };
  /// The part of each record that one channel of annotations takes.
  struct AnnotationField {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  /// Throws, naming the field, unless the header is sound and a whole record follows it.
  explicit EdfHeader(const OpenFile& file);

  std::size_t header_bytes = 0;
  /// 2 in EDF, and 3 in BDF.
  std::size_t sample_bytes = 2;
  /// The whole records that the file has room for, and the number that its header gives, if any.
  std::size_t held_records = 0;
  std::optional<std::size_t> counted_records;
  std::size_t record_bytes = 0;
  double record_seconds = 0;
  bool is_discontinuous = false;
  std::optional<std::chrono::sys_seconds> start_time;
  std::vector<Channel> channels;
  /// Channels without samples, or without a range that gives their samples a meaning.
  std::vector<Channel> blank_channels;
  std::vector<AnnotationField> annotations;
};

/// Empty unless all of the text is a finite number, which may have a plus sign or a decimal comma.
std::optional<double> edf_number(std::string_view field);

}  // namespace planeflow::datasets
