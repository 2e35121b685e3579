#pragma once

#include <string_view>

#include <planeflow/config.hpp>

namespace planeflow::detail {

/// Throws if a field has a value that no file or flag could give it.
void validate(const Config& config);

std::string_view name_of(Backend backend);
std::string_view name_of(Transfer transfer);

}  // namespace planeflow::detail
