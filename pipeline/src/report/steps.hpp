#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include <planeflow/report.hpp>

namespace planeflow::detail {

struct StepInfo {
  using Member = std::optional<Report::StepTime> Report::*;
  Report::Step step;
  /// As a JSON key.
  const char* key;
  /// As a range in a timeline.
  const char* label;
  Member time;
};

inline constexpr std::array<StepInfo, 8> steps{{
    {Report::Step::read, "read", "read", &Report::read},
    {Report::Step::fill, "fill", "fill", &Report::fill},
    {Report::Step::upload, "upload", "upload", &Report::upload},
    {Report::Step::decode, "decode", "decode", &Report::decode},
    {Report::Step::kernel, "kernel", "kernel", &Report::kernel},
    {Report::Step::download, "download", "download", &Report::download},
    {Report::Step::callback_delay, "callback_delay", "callback", &Report::callback_delay},
    {Report::Step::drain, "drain", "drain", &Report::drain},
}};

constexpr std::size_t index_of(Report::Step step) { return static_cast<std::size_t>(step); }
constexpr const StepInfo& info(Report::Step step) { return steps.at(index_of(step)); }

/// The step in which a job's host gets its input.
inline Report::Step input_step(const Report& report) {
  if (report.read) return Report::Step::read;
  return report.decode ? Report::Step::decode : Report::Step::fill;
}

/// A number for each step.
template <class T>
struct PerStep : std::array<T, steps.size()> {
  T& operator[](Report::Step step) { return this->at(index_of(step)); }
  const T& operator[](Report::Step step) const { return this->at(index_of(step)); }
};

}  // namespace planeflow::detail
