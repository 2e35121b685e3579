#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include <planeflow/declaration.hpp>

#include "common/refuse.hpp"

namespace planeflow::detail {

/// The rows that reach a step whose table depends on their frequencies.
class FrequencyRows {
 public:
  FrequencyRows() = default;
  /// The chain has a transform. Throws unless the rows are in Hz. `step` is the name to give then.
  FrequencyRows(const Incoming& incoming, std::string step) : step_(std::move(step)) {
    std::optional<PlaneRows> rows = incoming.rows();
    if (!rows || rows->axis.unit != "Hz") refuse();
    rows_ = std::move(*rows);
  }

  [[nodiscard]] std::size_t count() const { return rows_.count; }
  [[nodiscard]] const Axis& axis() const { return rows_.axis; }

  /// Throws if a plane has other rows.
  void require_in(const Shape& plane) const {
    if (plane.rows != rows_.count) refuse();
  }

 private:
  [[noreturn]] void refuse() const {
    refuse_parameter("`" + step_ +
                     "` needs rows that are frequencies, and the same for signals of any length");
  }

  std::string step_;
  PlaneRows rows_;
};

}  // namespace planeflow::detail
