#include "writers/hdf5_frame.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include <planeflow/detail/escape.hpp>
#include <planeflow/detail/sizes.hpp>

#include "hdf5_calls.hpp"
#include "labels.hpp"
#include "metadata_fields.hpp"
#include "refuse.hpp"
#include "writers/extras.hpp"

namespace planeflow::datasets {
namespace {

/// A new file, within a session of its own.
class NewHdf5File : public Hdf5Session {
 public:
  NewHdf5File(const std::filesystem::path& path, const std::filesystem::path& name)
      : Hdf5Session(name, Use::write), file_(create(path)) {}

  void close() { check(HDF5(H5Fclose)(file_.release())); }

  /// Takes the planes' room without writing to it, and returns where that starts.
  [[nodiscard]] std::size_t add_planes(const Planes& planes) const {
    std::vector<std::size_t> shape = planes.array_shape(0);
    shape.insert(shape.begin(), planes.count());
    const Hdf5Id settings = dataset_settings();
    check(HDF5(H5Pset_alloc_time)(settings, H5D_ALLOC_TIME_EARLY));
    check(HDF5(H5Pset_fill_time)(settings, H5D_FILL_TIME_NEVER));
    return HDF5(H5Dget_offset)(dataset("planes", plane_type(planes.dtype()), shape, settings));
  }

  /// Makes the groups in `name` too.
  template <class Value>
  void add(const std::string& name, std::vector<Value> values,
           std::vector<std::size_t> shape = {}) const {
    if (shape.empty()) shape = {values.size()};
    const Hdf5Id type = type_of<Value>();
    std::vector<const char*> texts;
    const void* data = values.data();
    if constexpr (std::is_same_v<Value, std::string>) {
      for (std::string& text : values) texts.push_back((text = detail::escaped(text)).c_str());
      data = static_cast<const void*>(texts.data());
    }
    check(HDF5(H5Dwrite)(dataset(name, type, shape, dataset_settings()), type, H5S_ALL, H5S_ALL,
                         H5P_DEFAULT, data));
  }

  template <class Value>
  void set(const std::string& object, const char* name, Value value) const {
    const Hdf5Id type = type_of<Value>();
    const Hdf5Id attribute = own(HDF5(H5Acreate_by_name)(file_, object.c_str(), name, type,
                                                         own(HDF5(H5Screate)(H5S_SCALAR)),
                                                         H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    check(HDF5(H5Awrite)(attribute, type, static_cast<const void*>(&value)));
  }

 private:
  /// The first block holds what comes before the planes, and no room is set aside for small data.
  [[nodiscard]] Hdf5Id create(const std::filesystem::path& path) const {
    const Hdf5Id access = file_access();
    check(HDF5(H5Pset_meta_block_size)(access, hdf5_planes_offset));
    check(HDF5(H5Pset_small_data_block_size)(access, 0));
    return own(HDF5(H5Fcreate)(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  }

  /// Without times, so that one job always gives the same bytes.
  [[nodiscard]] Hdf5Id dataset_settings() const {
    Hdf5Id settings = own(HDF5(H5Pcreate)(HDF5(H5P_CLS_DATASET_CREATE_ID_g)));
    check(HDF5(H5Pset_obj_track_times)(settings, false));
    return settings;
  }

  [[nodiscard]] Hdf5Id dataset(const std::string& name, hid_t type,
                               const std::vector<std::size_t>& shape, hid_t settings) const {
    const Hdf5Id naming = own(HDF5(H5Pcreate)(HDF5(H5P_CLS_LINK_CREATE_ID_g)));
    check(HDF5(H5Pset_create_intermediate_group)(naming, 1));
    const std::vector<hsize_t> extents(shape.begin(), shape.end());
    const Hdf5Id space =
        own(HDF5(H5Screate_simple)(static_cast<int>(extents.size()), extents.data(), nullptr));
    return own(HDF5(H5Dcreate2)(file_, name.c_str(), type, space, naming, settings, H5P_DEFAULT));
  }

  template <class Value>
  [[nodiscard]] Hdf5Id type_of() const {
    if (std::is_same_v<Value, double>) return own(HDF5(H5Tcopy)(HDF5(H5T_NATIVE_DOUBLE_g)));
    if (std::is_same_v<Value, std::int64_t>) return own(HDF5(H5Tcopy)(HDF5(H5T_NATIVE_INT64_g)));
    Hdf5Id text = own(HDF5(H5Tcopy)(HDF5(H5T_C_S1_g)));
    check(HDF5(H5Tset_size)(text, H5T_VARIABLE));
    check(HDF5(H5Tset_cset)(text, H5T_CSET_UTF8));
    return text;
  }

  [[nodiscard]] Hdf5Id plane_type(DType dtype) const {
    if (dtype == dtype_of<std::uint8_t>) return own(HDF5(H5Tcopy)(HDF5(H5T_STD_U8LE_g)));
    if (dtype == dtype_of<std::complex<float>>) {
      // As h5py stores it.
      Hdf5Id pair = own(HDF5(H5Tcreate)(H5T_COMPOUND, dtype.bytes));
      check(HDF5(H5Tinsert)(pair, "r", 0, HDF5(H5T_IEEE_F32LE_g)));
      check(HDF5(H5Tinsert)(pair, "i", sizeof(float), HDF5(H5T_IEEE_F32LE_g)));
      return pair;
    }
    Hdf5Id type = own(HDF5(H5Tcopy)(HDF5(H5T_IEEE_F32LE_g)));
    if (dtype == dtype_of<float>) return type;
    // float16: a sign, 5 bits of exponent and 10 of mantissa.
    check(HDF5(H5Tset_fields)(type, 15, 10, 5, 0, 10));
    check(HDF5(H5Tset_size)(type, 2));
    check(HDF5(H5Tset_ebias)(type, 15));
    return type;
  }

  Hdf5Id file_;
};

/// A value for each plane.
template <class Value, class Of>
std::vector<Value> plane_column(const Planes& planes, const Of& of) {
  std::vector<Value> column;
  for (std::size_t plane = 0; plane < planes.count(); ++plane)
    column.push_back(static_cast<Value>(of(plane)));
  return column;
}

void add_index(const NewHdf5File& file, const Planes& planes) {
  const Catalog& catalog = planes.catalog();
  const auto numbers = [&](const char* name, const auto& of) {
    file.add(name, plane_column<std::int64_t>(planes, of));
  };
  const auto texts = [&](const char* name, const auto& of) {
    file.add(name, plane_column<std::string>(planes, of));
  };
  const auto source = [&](std::size_t plane) -> auto& {
    return catalog.file_of(planes.signal(plane));
  };
  const auto row = [&](std::size_t plane) { return catalog.signals()[planes.signal(plane)].row; };
  texts("index/source", [&](std::size_t plane) { return source(plane).path.native(); });
  texts("index/channel", [&](std::size_t plane) { return planes.channel_names(plane); });
  numbers("index/row", row);
  numbers("index/length", [&](std::size_t plane) { return catalog.length(planes.signal(plane)); });
  numbers("index/start", [&](std::size_t plane) { return planes.start(plane); });
  numbers("index/samples", [&](std::size_t plane) { return planes.length(plane); });
  file.add("index/sample_rate", plane_column<double>(planes, [&](std::size_t plane) {
             return planes.sample_rate(planes.signal(plane)).value_or(NAN);
           }));
  file.add("index/start_seconds", plane_column<double>(planes, [&](std::size_t plane) {
             return planes.start_seconds(plane).value_or(NAN);
           }));
  for (const std::size_t index : stated_fields(catalog)) {
    const MetadataField unstated = fields_of({}).at(index);
    const auto add = [&]<class Value>(const Value& /*of_this_type*/) {
      file.add(std::string("index/") + unstated.name,
               plane_column<Value>(planes, [&](std::size_t plane) {
                 return std::get<Value>(
                     fields_of(catalog.metadata(planes.signal(plane))).at(index).value);
               }));
    };
    std::visit(add, unstated.value);
  }
  if (catalog.skipped().empty()) return;
  std::vector<std::string> files;
  std::vector<std::string> causes;
  for (const LeftOut& each : planes.skipped()) {
    files.push_back(each.file);
    causes.push_back(each.cause);
  }
  file.add("skipped/source", files);
  file.add("skipped/cause", causes);
}

struct LabelColumn {
  std::string name;
  std::vector<std::string> values{};
};

std::vector<LabelColumn> label_columns_of(const Planes& planes) {
  Labels labels(planes);
  std::vector<LabelColumn> columns;
  for (const std::string& name : labels.names())
    columns.push_back({with_percent_for_bytes(folder_name(name))});
  for (std::size_t plane = 0; plane < planes.count() && !columns.empty(); ++plane) {
    std::vector<std::string> own = labels.of(plane);
    for (std::size_t column = 0; column < columns.size(); ++column)
      columns[column].values.push_back(std::move(own.at(column)));
  }
  return columns;
}

/// Positions that depend on a signal's length or centre frequency have a row for each of
/// `axes/samples`.
void add_axes(const NewHdf5File& file, const Planes& planes) {
  const Chain& chain = planes.plane_chain();
  std::map<Planes::AxesKey, Axes> by_key;
  for (std::size_t plane = 0; plane < planes.count(); ++plane) {
    const auto [entry, is_new] = by_key.try_emplace(planes.axes_key(plane));
    if (is_new) entry->second = planes.axes(entry->first);
  }
  std::vector<std::int64_t> lengths;
  std::vector<double> centers;
  for (const auto& [key, axes] : by_key) {
    lengths.push_back(static_cast<std::int64_t>(key.first));
    centers.push_back(key.second);
  }
  file.add("axes/samples", lengths);
  if (std::ranges::count(centers, 0) < std::ssize(centers))
    file.add("axes/center_frequency", centers);
  const auto add = [&](const std::string& name, Axis Axes::* which, std::size_t count) {
    std::vector<double> positions;
    for (const auto& [key, axes] : by_key) {
      for (std::size_t index = 0; index < count; ++index)
        positions.push_back((axes.*which).at(index));
    }
    if (std::ranges::equal(std::span(positions).subspan(count),
                           std::span(positions).first(positions.size() - count))) {
      positions.resize(count);
      file.add(name, positions);
    } else {
      file.add(name, positions, {lengths.size(), count});
    }
    const Axis& axis = by_key.begin()->second.*which;
    file.set(name, "name", axis.name.c_str());
    file.set(name, "unit", axis.unit.c_str());
  };
  add("axes/rows", &Axes::rows, planes.shape(0).rows);
  add("axes/columns", &Axes::columns, planes.shape(0).columns);
  if (const TimelineColumns* columns = planes.columns())
    file.add("axes/effort", columns->effort({0, columns->count()}));
  file.set("axes", "first_row_at_bottom", std::int64_t{chain.rows_rise()});
  if (const std::optional<double> rate = chain.sample_rate()) file.set("/", "sample_rate", *rate);
}

/// A file with a hole where the planes belong.
void write_without_planes(const Planes& planes, const std::filesystem::path& path,
                          const std::filesystem::path& name) {
  // Labels may come from an HDF5 input, so they are read before the session.
  const std::vector<LabelColumn> labels = label_columns_of(planes);
  NewHdf5File file(path, name);
  if (file.add_planes(planes) != hdf5_planes_offset)
    refuse_output("cannot write {}: this HDF5 library lays it out in another way", name.string());
  file.set("/", hdf5_version_attribute, std::int64_t{1});
  file.set("/", "recipe", make_recipe(planes).c_str());
  add_axes(file, planes);
  add_index(file, planes);
  for (const LabelColumn& column : labels) file.add("labels/" + column.name, column.values);
  file.close();
}

}  // namespace

void require_hdf5(const std::filesystem::path& path) { hdf5_library(path); }

void write_hdf5_frame(const Planes& planes, const std::filesystem::path& scratch,
                      const detail::File& file) {
  write_without_planes(planes, scratch, file.name());
  const detail::File frame(scratch);
  std::vector<std::byte> buffer;
  const auto copy = [&](std::size_t first, std::size_t end) {
    for (; first < end; first += buffer.size()) {
      buffer.resize(std::min(detail::MiB, end - first));
      frame.read(first, buffer);
      file.write(first, buffer);
    }
  };
  copy(0, hdf5_planes_offset);
  copy(hdf5_planes_offset + planes.total_bytes(), frame.size());
  std::filesystem::remove(scratch);
}

}  // namespace planeflow::datasets
