#include "metadata_fields.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "readers/date_time.hpp"

namespace planeflow::datasets {
std::string MetadataField::text() const {
  if (const double* number = std::get_if<double>(&value); number != nullptr && std::isnan(*number))
    return "";
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, value);
}

MetadataFields fields_of(const Metadata& metadata) {
  const auto text = [](const char* name, const std::string& value) {
    return MetadataField{name, value, !value.empty()};
  };
  return {text("unit", metadata.unit),
          {"recording", static_cast<std::int64_t>(metadata.recording), metadata.recording > 0},
          text("start_time", metadata.start_time ? iso_text(*metadata.start_time) : ""),
          text("rate_source", metadata.rate_source),
          text("axes", fmt::to_string(fmt::join(metadata.axes, ", "))),
          {"scale", metadata.scale, metadata.scale != 1},
          {"offset", metadata.offset, metadata.offset != 0},
          {"center_frequency", metadata.center_frequency.value_or(NAN),
           metadata.center_frequency.has_value()}};
}

}  // namespace planeflow::datasets
