// An HDF5 file, or a MATLAB file of version 7.3: its datasets, and the fields of those with
// records.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include <planeflow/detail/sizes.hpp>

#include "hdf5_calls.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/reader.hpp"
#include "refuse.hpp"
#include "writers/hdf5_frame.hpp"

namespace planeflow::datasets {
namespace {

/// Where an array lies.
struct Hdf5Place {
  std::filesystem::path path;
  std::string dataset;
  /// Of a dataset of records: the one that is read, or the two parts of a complex number.
  std::vector<std::string> fields{};
  bool is_matlab = false;
};

/// A file that is open within a session of its own.
class Hdf5File : public Hdf5Session {
 public:
  explicit Hdf5File(const std::filesystem::path& path)
      : Hdf5Session(path, Use::read),
        file_(own(HDF5(H5Fopen)(path.c_str(), H5F_ACC_RDONLY, file_access()))) {}

  [[nodiscard]] hid_t id() const { return file_; }
  [[nodiscard]] Hdf5Id open(const std::string& name) const {
    return own(HDF5(H5Oopen)(file_, name.c_str(), H5P_DEFAULT));
  }
  [[nodiscard]] bool has_attribute(hid_t object, const char* name) const {
    return check(HDF5(H5Aexists)(object, name)) > 0;
  }

  /// In the file's order.
  [[nodiscard]] std::vector<std::size_t> extents(hid_t dataset) const {
    const Hdf5Id space = own(HDF5(H5Dget_space)(dataset));
    if (HDF5(H5Sget_simple_extent_type)(space) == H5S_NULL) return {0};
    std::array<hsize_t, H5S_MAX_RANK> all{};
    const int rank = check(HDF5(H5Sget_simple_extent_dims)(space, all.data(), nullptr));
    return {all.begin(), all.begin() + rank};
  }

  /// Empty unless the attribute is one number.
  [[nodiscard]] std::optional<double> number(hid_t object, const char* name) const {
    const Hdf5Id attribute = own(HDF5(H5Aopen)(object, name, H5P_DEFAULT));
    double value = 0;
    const bool is_number =
        HDF5(H5Sget_simple_extent_npoints)(own(HDF5(H5Aget_space)(attribute))) == 1 &&
        HDF5(H5Aread)(attribute, HDF5(H5T_NATIVE_DOUBLE_g), &value) >= 0;
    return is_number ? std::optional(value) : std::nullopt;
  }

  /// "double" or "char", say. Empty if the object has none.
  [[nodiscard]] std::string matlab_class(hid_t object) const {
    if (!has_attribute(object, "MATLAB_class")) return {};
    const Hdf5Id attribute = own(HDF5(H5Aopen)(object, "MATLAB_class", H5P_DEFAULT));
    const Hdf5Id type = own(HDF5(H5Aget_type)(attribute));
    std::array<char, 256> text{};
    if (HDF5(H5Tget_class)(type) != H5T_STRING || HDF5(H5Tis_variable_str)(type) != 0 ||
        HDF5(H5Tget_size)(type) >= text.size() ||
        HDF5(H5Sget_simple_extent_npoints)(own(HDF5(H5Aget_space)(attribute))) != 1)
      return {};
    check(HDF5(H5Aread)(attribute, type, text.data()));
    return text.data();
  }

 private:
  Hdf5Id file_;
};

/// Gathers names for the library's iterations, which end when it returns other than 0.
template <class Info>
herr_t gather_name(hid_t /*object*/, const char* name, const Info* info, void* list) {
  auto& names = *static_cast<std::vector<std::string>*>(list);
  // Other links lead to what has a name of its own, or out of the file.
  if constexpr (std::is_same_v<Info, H5L_info_t>) {
    if (info->type != H5L_TYPE_HARD) return 0;
  }
  try {
    names.emplace_back(name);
  } catch (const std::bad_alloc&) {
    return -1;
  }
  return names.size() > most_variables ? 1 : 0;
}

/// From the attributes of the dataset, or of the nearest group above it that states one.
std::optional<double> rate_in_attributes(const Hdf5File& file, std::string name) {
  for (;; name = std::filesystem::path(name).parent_path()) {
    const Hdf5Id object = file.open("/" + name);
    std::vector<std::string> attributes;
    file.check(HDF5(H5Aiterate2)(object, H5_INDEX_NAME, H5_ITER_INC, nullptr,
                                 gather_name<H5A_info_t>, &attributes));
    for (const std::string& attribute : attributes) {
      // Gravitational-wave data gives the time between two samples.
      const bool is_spacing = attribute == "Xspacing";
      if (!is_spacing && !names_a_rate(attribute)) continue;
      const double value = file.number(object, attribute.c_str()).value_or(0);
      if (value > 0 && std::isnormal(value)) return is_spacing ? 1 / value : value;
    }
    if (name.empty()) return std::nullopt;
  }
}

/// Empty unless it is a type of real numbers.
std::optional<DType> dtype_of_hdf5(hid_t type) {
  const std::size_t bytes = HDF5(H5Tget_size)(type);
  const H5T_class_t kind = HDF5(H5Tget_class)(type);
  if (kind == H5T_FLOAT) return DType{DType::Kind::floating, bytes};
  if (kind != H5T_INTEGER) return std::nullopt;
  const bool is_signed = HDF5(H5Tget_sign)(type) != H5T_SGN_NONE;
  return DType{is_signed ? DType::Kind::signed_integer : DType::Kind::unsigned_integer, bytes};
}

void read_through_library(const Hdf5Place& place, const std::vector<std::size_t>& extents,
                          const ArrayBox& box, Samples samples) {
  const Hdf5File file(place.path);
  const Hdf5Id dataset = file.open(place.dataset);
  if (file.extents(dataset) != extents)
    refuse_data("{} has changed during the run", place.path.string());
  const auto rank = static_cast<std::ptrdiff_t>(extents.size());
  const std::vector<hsize_t> start(box.start.end() - rank, box.start.end());
  const std::vector<hsize_t> count(box.count.end() - rank, box.count.end());
  const Hdf5Id from = file.own(HDF5(H5Dget_space)(dataset));
  if (rank > 0) {
    file.check(HDF5(H5Sselect_hyperslab)(from, H5S_SELECT_SET, start.data(), nullptr, count.data(),
                                         nullptr));
  }
  const Hdf5Id to = file.own(HDF5(H5Screate_simple)(static_cast<int>(rank), count.data(), nullptr));
  const hid_t number = std::holds_alternative<std::span<double>>(samples)
                           ? HDF5(H5T_NATIVE_DOUBLE_g)
                           : HDF5(H5T_NATIVE_FLOAT_g);
  const std::size_t bytes = HDF5(H5Tget_size)(number);
  const std::vector<std::string>& fields = place.fields;
  const Hdf5Id type =
      file.own(fields.empty() ? HDF5(H5Tcopy)(number)
                              : HDF5(H5Tcreate)(H5T_COMPOUND, fields.size() * bytes));
  for (std::size_t i = 0; i < fields.size(); ++i)
    file.check(HDF5(H5Tinsert)(type, fields[i].c_str(), i * bytes, number));
  void* memory = std::visit([](auto span) -> void* { return span.data(); }, samples);
  file.check(HDF5(H5Dread)(dataset, type, to, from, H5P_DEFAULT, memory));
}

/// Checks one dataset before it is read, and finds the quickest way to read it.
class Hdf5Array {
 public:
  Hdf5Array(const Hdf5Place& place, DType type)
      : place_(&place),
        what_(fmt::format("{}, {}", place.path.string(), place.dataset)),
        file_(place.path),
        dataset_(file_.open(place.dataset)),
        settings_(file_.own(HDF5(H5Dget_create_plist)(dataset_))),
        extents_(file_.extents(dataset_)),
        type_(type) {}

  StoredArray stored(std::vector<std::string>& warnings) const {
    const H5D_layout_t layout = HDF5(H5Pget_layout)(settings_);
    if (layout == H5D_VIRTUAL || HDF5(H5Pget_external_count)(settings_) > 0)
      refuse_data("{} lies in other files; name those, or copy it with h5repack", what_);
    require_filters();
    std::size_t bytes = type_.bytes;
    for (const std::size_t extent : extents_) {
      if (__builtin_mul_overflow(bytes, extent, &bytes)) bytes = SIZE_MAX;
    }
    const std::size_t held = std::min<std::size_t>(HDF5(H5Dget_storage_size)(dataset_),
                                                   std::filesystem::file_size(place_->path));
    // Several filters together may pack more tightly than deflate alone.
    if (bytes / (layout == H5D_CHUNKED ? 16 * most_inflation : 1) > held || held == 0) {
      refuse_data("{} claims {} bytes, but only {} have been written", what_, bytes, held);
    }
    StoredArray array = in_place().value_or(through_library());
    if (layout == H5D_CHUNKED) array.chunk = shown(chunk(warnings));
    array.sample_rate = rate_in_attributes(file_, place_->dataset);
    return array;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> shown(std::vector<std::size_t> extents) const {
    if (place_->is_matlab) std::ranges::reverse(extents);
    return extents;
  }

  void require_filters() const {
    for (int index = 0; index < file_.check(HDF5(H5Pget_nfilters)(settings_)); ++index) {
      std::array<char, 32> name{};
      unsigned flags = 0;
      std::size_t values = 0;
      const H5Z_filter_t filter =
          file_.check(HDF5(H5Pget_filter2)(settings_, static_cast<unsigned>(index), &flags, &values,
                                           nullptr, name.size() - 1, name.data(), nullptr));
      if (HDF5(H5Zfilter_avail)(filter) > 0) continue;
      refuse_data(
          "{} is compressed with the filter {} ({}), which the HDF5 library lacks; install its "
          "plug-in, or save the file with gzip",
          what_, name.data(), filter);
    }
  }

  std::vector<std::size_t> chunk(std::vector<std::string>& warnings) const {
    std::vector<hsize_t> extents(extents_.size());
    file_.check(HDF5(H5Pget_chunk)(settings_, static_cast<int>(extents.size()), extents.data()));
    std::size_t needed = 1;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      if (extents[axis] == 0) refuse_data("{} is damaged", what_);
      needed *= detail::divide_up(extents_[axis], extents[axis]);
    }
    hsize_t written = 0;
    file_.check(
        HDF5(H5Dget_num_chunks)(dataset_, file_.own(HDF5(H5Dget_space)(dataset_)), &written));
    if (written < needed) {
      warnings.push_back(fmt::format(
          "{}: only {} of its {} chunks have been written, and the others read as its fill value",
          what_, written, needed));
    }
    return {extents.begin(), extents.end()};
  }

  [[nodiscard]] StoredArray through_library() const {
    const auto open = [place = *place_, extents = extents_]() -> ReadBox {
      return
          [=](const ArrayBox& box, Samples to) { read_through_library(place, extents, box, to); };
    };
    return {
        .shape = shown(extents_), .column_major = place_->is_matlab, .type = type_, .open = open};
  }

  /// Ordinary numbers in one stretch of the file are read without the library and its lock.
  [[nodiscard]] std::optional<StoredArray> in_place() const {
    const Hdf5Id type = file_.own(HDF5(H5Dget_type)(dataset_));
    const haddr_t offset = HDF5(H5Dget_offset)(dataset_);
    if (!place_->fields.empty() || offset == HADDR_UNDEF || type_.bytes > sizeof(double))
      return std::nullopt;
    const bool is_ordinary =
        type_.kind == DType::Kind::floating
            ? type_.bytes == sizeof(float) || type_.bytes == sizeof(double)
            : std::has_single_bit(type_.bytes) && HDF5(H5Tget_precision)(type) == 8 * type_.bytes;
    const H5T_order_t order = HDF5(H5Tget_order)(type);
    if (!is_ordinary || (order != H5T_ORDER_LE && order != H5T_ORDER_BE)) return std::nullopt;
    return plain_array(shown(extents_), place_->is_matlab, {type_, order == H5T_ORDER_BE},
                       [path = place_->path, offset] { return bytes_of_file(path, offset); });
  }

  const Hdf5Place* place_;
  std::string what_;
  Hdf5File file_;
  Hdf5Id dataset_;
  Hdf5Id settings_;
  std::vector<std::size_t> extents_;
  DType type_;
};

/// `variable` with what a dataset, or its fields, of this type hold.
Variable typed(Variable variable, const Hdf5Place& place, hid_t type) {
  if (std::optional<DType> dtype = dtype_of_hdf5(type)) {
    if (place.fields.size() == 2) dtype = DType{DType::Kind::complex, 2 * dtype->bytes};
    variable.array = [=](std::vector<std::string>& warnings) {
      return Hdf5Array(place, *dtype).stored(warnings);
    };
  } else {
    variable.other = HDF5(H5Tget_class)(type) == H5T_STRING ? "text" : "no numbers";
  }
  return variable;
}

std::vector<std::string> field_names(const Hdf5File& file, hid_t type) {
  std::vector<std::string> names;
  if (HDF5(H5Tget_class)(type) != H5T_COMPOUND) return names;
  for (int index = 0; index < file.check(HDF5(H5Tget_nmembers)(type)); ++index) {
    char* name = HDF5(H5Tget_member_name)(type, static_cast<unsigned>(index));
    names.emplace_back(name != nullptr ? name : "");
    HDF5(H5free_memory)(name);
  }
  return names;
}

/// What a MATLAB variable holds in place of numbers. Empty if it has numbers.
std::string other_in_matlab(const Hdf5File& file, hid_t object) {
  if (file.has_attribute(object, "MATLAB_empty")) return "empty";
  if (file.has_attribute(object, "MATLAB_sparse")) return "sparse";
  const std::string kind = file.matlab_class(object);
  if (kind == "char") return "text";
  if (kind == "cell") return "a cell, which is read only from files saved with -v7";
  return file.has_attribute(object, "MATLAB_object_decode") ? "an object" : "";
}

void add_dataset(const Hdf5File& file, hid_t dataset, Hdf5Place place, Variable variable,
                 std::vector<Variable>& all) {
  variable.shape = file.extents(dataset);
  if (place.is_matlab) std::ranges::reverse(variable.shape);
  const Hdf5Id type = file.own(HDF5(H5Dget_type)(dataset));
  const std::vector<std::string> fields = field_names(file, type);
  using FieldNames = std::vector<std::string>;
  if (!variable.other.empty()) return all.push_back(variable);
  if (fields.empty()) return all.push_back(typed(variable, place, type));
  if (fields == FieldNames{"r", "i"} || fields == FieldNames{"real", "imag"}) {
    place.fields = fields;
    return all.push_back(typed(variable, place, file.own(HDF5(H5Tget_member_type)(type, 0))));
  }
  for (unsigned index = 0; index < fields.size(); ++index) {
    place.fields = {fields[index]};
    all.push_back(typed({variable.name + '.' + fields[index], variable.shape}, place,
                        file.own(HDF5(H5Tget_member_type)(type, index))));
  }
}

}  // namespace

std::vector<Variable> hdf5_variables(const std::filesystem::path& path, bool is_matlab) {
  const Hdf5File file(path);
  if (file.has_attribute(file.id(), hdf5_version_attribute))
    throw UnrelatedFile(fmt::format("{} holds planes that planeflow made", path.string()));
  std::vector<std::string> names;
  const herr_t stopped =
      HDF5(H5Lvisit)(file.id(), H5_INDEX_NAME, H5_ITER_INC, gather_name<H5L_info_t>, &names);
  if (file.check(stopped) > 0)
    refuse_data("{} passes the limit of {} variables", path.string(), most_variables);
  std::vector<Variable> all;
  // The start of the names that are MATLAB's own bookkeeping, or the parts of a sparse matrix.
  std::string hidden = "#";
  for (const std::string& name : names) {
    if (is_matlab && (name.starts_with('#') || name.starts_with(hidden))) continue;
    const Hdf5Id object = file.open(name);
    Variable variable{name};
    if (is_matlab) {
      std::ranges::replace(variable.name, '/', '.');
      variable.other = other_in_matlab(file, object);
    }
    if (HDF5(H5Iget_type)(object) == H5I_DATASET) {
      add_dataset(file, object, {path, name, {}, is_matlab}, variable, all);
    } else if (!variable.other.empty()) {
      all.push_back(variable);
      hidden = name + '/';
    }
  }
  return all;
}

}  // namespace planeflow::datasets
