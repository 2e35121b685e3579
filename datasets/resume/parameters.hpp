#pragma once

#include <string>
#include <vector>

#include "planes.hpp"
#include "resume/record.hpp"

namespace planeflow::datasets {

/// With the id "0". The parameters come from the chain's declarations.
Record record_of(const Planes& planes);

/// Which parameter of `now`, the record of `planes`, is not as it was; empty if all are. One that
/// `earlier` lacks had its default, so a transform may gain parameters between two runs.
std::string changed_parameter(const Record& earlier, const Record& now, const Planes& planes);

/// The records of version 2 that stand for the same job as `now`, the record of migrated `planes`.
std::vector<Record> records_of_version_2(const Record& now, const Planes& planes);

}  // namespace planeflow::datasets
