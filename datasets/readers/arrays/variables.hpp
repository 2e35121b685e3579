#pragma once

// Files that hold arrays under names. Each format lists them, and variables.cpp picks among them.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "readers/arrays/stored_array.hpp"
#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

struct Variable {
  enum class Role {
    plain,
    /// It serves other arrays, as their times do, and is read only if its own name is given.
    auxiliary,
    /// A MATLAB object whose samples only MATLAB can read.
    table,
    /// A link to what is not in this file, which may be the very array that is wanted.
    elsewhere,
  };

  /// With its struct or group: "bearing.gs", "trials{2}" or "strain/Strain".
  std::string name;
  /// As its own program shows it.
  std::vector<std::size_t> shape{};
  /// What it holds in place of numbers, such as "text". Else empty.
  std::string other{};
  /// The start of the name that is its struct or group: "bearing.", "" or "strain/".
  std::string holder{};
  Role role = Role::plain;
  /// The earlier variable, if this is only another name for it.
  std::optional<std::size_t> same_as{};
  /// Only for numbers, and only for the few that are wanted. Throws if they cannot be read.
  std::function<StoredArray()> array{};
};

constexpr std::size_t most_variables = 1'000'000;
/// No deflated byte stands for more.
constexpr std::size_t most_inflation = 1032;

/// Whether this is one of the usual names of a sample rate, such as "Fs", in any case.
bool names_a_rate(std::string name);

std::vector<Variable> npz_variables(const Location& path);
/// For an object of such a class, such as "table" or "string".
void mark_as_object(Variable& variable, const std::string& matlab_class);
/// Of versions 4 to 7.
std::vector<Variable> matlab_variables(const Location& path);
/// MATLAB's version 7.3 is HDF5, with each array's axes reversed. Until the variables are
/// destroyed, no other thread can use the HDF5 library.
std::vector<Variable> hdf5_variables(const Location& path, bool is_matlab);

}  // namespace planeflow::datasets
