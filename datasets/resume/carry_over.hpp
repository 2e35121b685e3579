#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "resume/record.hpp"

namespace planeflow::datasets {

/// Which of an earlier run's finished planes a run with other inputs can keep.
struct CarryOver {
  /// Those of the files that are as they were. Both `from` and `to` ascend.
  std::vector<Move> kept;
  /// How many others there are, and why the first of them is of no use.
  std::size_t dropped = 0;
  std::string reason;
  /// Whether every input is as it was, and none has come or gone.
  bool same_inputs = false;
};

/// `done` ascends, and counts as `earlier` does. Throws `std::invalid_argument` if the files that
/// are as they were come in another order, or if `done` names planes that `earlier` lacks.
CarryOver carry_over(const std::vector<Record::Input>& earlier, const Runs& done,
                     const std::vector<Record::Input>& now);

}  // namespace planeflow::datasets
