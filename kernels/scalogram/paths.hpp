#pragma once

#include <memory>

#include "common/transform.hpp"
#include "scalogram/filters.hpp"

namespace planeflow::detail {

void add_host_path(Transform& transform, const std::shared_ptr<const FilterBank>& bank);
void add_cuda_path(Transform& transform, const std::shared_ptr<const FilterBank>& bank);

}  // namespace planeflow::detail
