#pragma once

// `Metadata` member by member, for the index and for `inspect`.

#include <array>
#include <cstdint>
#include <string>
#include <variant>

#include <planeflow/datasets.hpp>

namespace planeflow::datasets {

struct MetadataField {
  const char* name;
  /// A number that is absent is NaN.
  std::variant<std::string, std::int64_t, double> value;
  /// Whether the value differs from that of a file which states nothing.
  bool is_stated;

  /// Empty for a number that is absent.
  [[nodiscard]] std::string text() const;
};

/// All members but `start_seconds`, which the index gives for each plane rather than each signal.
using MetadataFields = std::array<MetadataField, 8>;
MetadataFields fields_of(const Metadata& metadata);

}  // namespace planeflow::datasets
