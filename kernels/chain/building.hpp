#pragma once

// From links to the objects that do their work.

#include <optional>
#include <vector>

#include "chain/built_chain.hpp"

namespace planeflow::detail {

/// Throws for a wrong order, and for parameters that do not go together.
BuiltChain build_chain(std::vector<Link> links, bool is_complex);

/// Throws if a stated sample rate is out of range, or is not the actual one.
void check_rate(std::optional<double> stated, std::optional<double> actual);

}  // namespace planeflow::detail
