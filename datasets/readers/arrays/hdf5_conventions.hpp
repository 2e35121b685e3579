#pragma once

// What attributes and neighbours say of an HDF5 dataset: by the conventions of CF, which NetCDF-4
// files follow, by NWB's, and by the usual names for a rate, a unit and axes.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "readers/arrays/hdf5_dataset.hpp"

namespace planeflow::datasets {

/// For one file, which must outlive it and the `recordings` of the arrays that it gives.
class Hdf5Conventions {
 public:
  explicit Hdf5Conventions(const Hdf5File& file);

  /// Takes note of a dataset that has this name in `group`. Call it for all before the others.
  void note(hid_t group, const std::string& name, hid_t dataset);
  /// Whether the dataset serves others, as their times or coordinates do.
  [[nodiscard]] bool is_auxiliary(const Hdf5Address& dataset) const;
  /// The dataset's samples, with all that the file states about them.
  [[nodiscard]] StoredArray array(const Hdf5Address& group, const Hdf5Place& place);

 private:
  struct Rate {
    double hz = 0;
    std::string attribute{};
  };

  [[nodiscard]] Hdf5Values attribute(hid_t object, const char* name) const {
    return {*file_, object, name};
  }
  [[nodiscard]] bool is_nwb_series(hid_t group) const;
  [[nodiscard]] std::string unit_of(hid_t dataset) const;
  [[nodiscard]] bool is_time_coordinate(hid_t dataset) const;
  [[nodiscard]] Rate rate_in_attributes(hid_t object) const;
  [[nodiscard]] StoredArray unpacked(const Hdf5Place& place, hid_t dataset) const;
  [[nodiscard]] std::vector<std::string> axis_names(hid_t group, hid_t dataset,
                                                    const Hdf5Address& address) const;
  void add_axes(StoredArray& array, hid_t group, hid_t dataset, const Hdf5Address& address);
  [[nodiscard]] StoredArray nwb_series(hid_t group, const Hdf5Place& place);
  /// Null unless the object is a list of so many numbers.
  [[nodiscard]] std::shared_ptr<TimeCoordinate> times_in(hid_t object, std::size_t length);

  const Hdf5File* file_;
  bool is_netcdf_;
  bool is_nwb_;
  /// Each dataset's first name in its group.
  std::map<Hdf5Address, std::string> names_;
  std::set<Hdf5Address> auxiliary_;
  std::set<Hdf5Address> nwb_series_;
  /// Many datasets may share these.
  std::map<Hdf5Address, Rate> rates_of_groups_;
  std::map<std::pair<Hdf5Address, std::size_t>, std::shared_ptr<TimeCoordinate>> times_;
};

}  // namespace planeflow::datasets
