#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <planeflow/source.hpp>

#include "timeline/timeline.hpp"

namespace planeflow::datasets {

/// An item for each of these channels of each of these stretches, stretch by stretch. `files` has
/// an item for each signal of the timeline's files, and their stored bytes stay open to a job.
std::shared_ptr<Source> stretch_source(std::shared_ptr<const Timeline> timeline,
                                       std::shared_ptr<Source> files,
                                       std::vector<std::size_t> stretches,
                                       std::vector<std::size_t> channels);

}  // namespace planeflow::datasets
