#pragma once

// What the user should hear about a folder that holds files of several kinds.

#include <string>
#include <vector>

#include "readers/input_file.hpp"

namespace planeflow::datasets {

/// Returns warnings about folders with inputs of several kinds, and about well-known formats that
/// were passed over. Unless it `only_warns`, it throws if a table may hold notes on recordings.
std::vector<std::string> check_kinds(const std::vector<InputFile>& files,
                                     const std::vector<LeftOut>& passed_over, const Inputs& inputs,
                                     bool only_warns);

/// Takes out of `passed_over`, and returns, the recordings in a format that has no reader. One that
/// has been converted, so that an input has its name, stays.
std::vector<LeftOut> take_unread_recordings(const std::vector<InputFile>& files,
                                            std::vector<LeftOut>& passed_over,
                                            const Inputs& inputs);

/// The most telling of the causes, after a colon, or nothing.
std::string why_passed_over(const std::vector<LeftOut>& passed_over);

}  // namespace planeflow::datasets
