#pragma once

#include <string>

#include "planes.hpp"
#include "resume/record.hpp"

namespace planeflow::datasets {

/// As it would be read back, and with the id "0". The parameters come from the chain's
/// declarations.
Record record_of(const Planes& planes);

/// Which parameter of `now`, the record of `chain`, is not as it was; empty if all are. One that
/// `earlier` lacks had its default, so a transform may gain parameters between two runs.
std::string changed_parameter(const Record& earlier, const Record& now, const Chain& chain);

}  // namespace planeflow::datasets
