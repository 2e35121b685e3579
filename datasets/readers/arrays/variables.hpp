#pragma once

// Files that hold arrays under names. Each format lists them, and variables.cpp picks among them.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "readers/arrays/stored_array.hpp"

namespace planeflow::datasets {

struct Variable {
  /// With its struct or group: "bearing.gs", "trials{2}" or "strain/Strain".
  std::string name;
  /// As its own program shows it.
  std::vector<std::size_t> shape{};
  /// What it holds in place of numbers, such as "text". Else empty.
  std::string other{};
  /// Only for numbers, and only for the few that are wanted. Throws if they cannot be read,
  /// and appends what the user should know to its argument.
  std::function<StoredArray(std::vector<std::string>& warnings)> array{};
};

constexpr std::size_t most_variables = 1'000'000;
/// No deflated byte stands for more.
constexpr std::size_t most_inflation = 1032;

/// Whether this is one of the usual names of a sample rate, such as "Fs", in any case.
bool names_a_rate(std::string name);

std::vector<Variable> npz_variables(const std::filesystem::path& path);
/// Of versions 4 to 7.
std::vector<Variable> matlab_variables(const std::filesystem::path& path);
/// MATLAB's version 7.3 is HDF5, with each array's axes reversed.
std::vector<Variable> hdf5_variables(const std::filesystem::path& path, bool is_matlab);

}  // namespace planeflow::datasets
