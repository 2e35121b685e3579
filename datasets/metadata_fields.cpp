#include "metadata_fields.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace planeflow::datasets {
namespace {

/// As ISO 8601 has it, without a zone.
std::string date_and_time(std::chrono::sys_time<std::chrono::microseconds> time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

}  // namespace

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
          text("start_time", metadata.start_time ? date_and_time(*metadata.start_time) : ""),
          text("rate_source", metadata.rate_source),
          text("axes", fmt::to_string(fmt::join(metadata.axes, ", "))),
          {"scale", metadata.scale, metadata.scale != 1},
          {"offset", metadata.offset, metadata.offset != 0},
          {"center_frequency", metadata.center_frequency.value_or(NAN),
           metadata.center_frequency.has_value()}};
}

}  // namespace planeflow::datasets
