#pragma once

// An HDF5 file that is open for reading: its objects and their attributes.

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "hdf5_calls.hpp"
#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// Where an object lies in its file, whatever its names. To open one by a name takes a pass over
/// all names of its group.
using Hdf5Address = std::array<unsigned char, 16>;

/// A name in a group.
struct Hdf5Link {
  std::string name;
  H5L_type_t type = H5L_TYPE_HARD;
};

/// It has a session of its own. No link is followed into another file.
class Hdf5File : public Hdf5Session {
 public:
  /// Throws if a program has the file open for writing.
  explicit Hdf5File(const Location& path);

  [[nodiscard]] const Location& path() const { return path_; }
  [[nodiscard]] Hdf5Id root() const { return own(HDF5(H5Oopen)(file_, "/", H5P_DEFAULT)); }
  [[nodiscard]] Hdf5Id open(const Hdf5Address& address) const;
  /// Negative if the name leads to nothing in this file.
  [[nodiscard]] Hdf5Id find(hid_t group, const std::string& name) const;
  /// Negative if the reference leads to nothing.
  [[nodiscard]] Hdf5Id follow(hobj_ref_t reference) const;
  [[nodiscard]] Hdf5Address address(hid_t object) const;
  /// In the order of their names.
  [[nodiscard]] std::vector<Hdf5Link> links(hid_t group) const;
  /// For a message: "/raw/a", or "/raw/a in the file other.h5".
  [[nodiscard]] std::string target(hid_t group, const Hdf5Link& link) const;

  [[nodiscard]] static bool is_dataset(hid_t object) {
    return object >= 0 && HDF5(H5Iget_type)(object) == H5I_DATASET;
  }
  /// In the file's order.
  [[nodiscard]] std::vector<std::size_t> extents(hid_t dataset) const;

 private:
  [[nodiscard]] Hdf5Id open_file() const;

  Location path_;
  Hdf5Id file_;
};

/// The values of an attribute or of a small dataset. Each list is empty if the values are absent or
/// of another kind.
class Hdf5Values {
 public:
  /// An attribute of `object`.
  Hdf5Values(const Hdf5File& file, hid_t object, const char* attribute);
  /// Whatever a name leads to.
  Hdf5Values(const Hdf5File& file, Hdf5Id object);

  [[nodiscard]] explicit operator bool() const { return id_ >= 0; }
  [[nodiscard]] H5T_class_t kind() const;
  [[nodiscard]] std::vector<double> numbers() const;
  /// Empty unless there is exactly one.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  /// The first, or an empty one.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<hobj_ref_t> references() const;
  /// Of lists of references, as in DIMENSION_LIST: the first of each list, or 0.
  [[nodiscard]] std::vector<hobj_ref_t> first_references() const;

 private:
  [[nodiscard]] Hdf5Id type() const;
  /// 0 if there are too many to be meant as metadata.
  [[nodiscard]] std::size_t count() const;
  void read(hid_t type, void* to) const;

  const Hdf5File* file_;
  Hdf5Id id_;
  bool is_attribute_;
};

/// In the order of the alphabet.
std::vector<std::string> attribute_names(const Hdf5File& file, hid_t object);

}  // namespace planeflow::datasets
