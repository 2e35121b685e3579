#pragma once

#include <string>
#include <string_view>

namespace planeflow {

/// Text that cannot steer a terminal, with \xNN for control characters and for bytes that are not
/// UTF-8. The control characters in `allowed` stay. Messages hold users' names as they are.
std::string printable(std::string_view bytes, std::string_view allowed = "");

}  // namespace planeflow
