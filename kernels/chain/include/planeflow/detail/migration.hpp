#pragma once

#include <planeflow/chain.hpp>

namespace planeflow::detail {

/// The chain as a recipe of format 1 or a resume record before version 3 meant it. Each parameter
/// that is unset, and whose default has changed since, gets the earlier default as its value.
Chain with_defaults_of_format_1(const Chain& chain);
/// The same from stored links, which may have values without effect, as were then accepted.
Chain chain_of_format_1(std::vector<Link> links, std::optional<double> sample_rate);

}  // namespace planeflow::detail
