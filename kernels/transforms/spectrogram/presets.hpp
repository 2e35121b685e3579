#pragma once

#include <vector>

#include <planeflow/declaration.hpp>

namespace planeflow::detail {

std::vector<Declaration::Preset> spectrogram_presets();

}  // namespace planeflow::detail
