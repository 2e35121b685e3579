#pragma once

// The stored numbers of an HDF5 dataset, whatever its attributes say of them.

#include <optional>
#include <string>
#include <vector>

#include "readers/arrays/hdf5_file.hpp"
#include "readers/arrays/stored_array.hpp"

namespace planeflow::datasets {

/// Where an array lies in its file.
struct Hdf5Place {
  /// For messages.
  std::string name;
  Hdf5Address dataset{};
  DType type{};
  /// Of a dataset of records: the one that is read, or the two parts of a complex number.
  std::vector<std::string> fields{};
  /// MATLAB shows the axes in reverse.
  bool is_matlab = false;
};

/// Empty unless it is a type of real numbers.
std::optional<DType> dtype_of_hdf5(hid_t type);

/// Checks the dataset, and finds the quickest way to read it. Chunks that were never written read
/// as NaN. The array does not need `file` to stay open.
StoredArray stored_dataset(const Hdf5File& file, const Hdf5Place& place);

}  // namespace planeflow::datasets
