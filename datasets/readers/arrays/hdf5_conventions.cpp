#include "readers/arrays/hdf5_conventions.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include <planeflow/detail/text.hpp>

#include "readers/arrays/array_layout.hpp"
#include "readers/arrays/packing.hpp"
#include "readers/arrays/time_coordinate.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// Splits "time lat lon", "time, locus" or "time:x". The entries of a longer list stay whole.
std::vector<std::string> listed_names(const Hdf5Values& values) {
  std::vector<std::string> names = values.texts();
  if (names.size() != 1) return names;
  std::string text = std::move(names.front());
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == ':'; }, ' ');
  std::istringstream words(text);
  names.clear();
  for (std::string word; words >> word;) names.push_back(word);
  return names;
}

/// A number that samples are multiplied by or shifted by. One that is not a number must not pass.
double factor_in(const Hdf5Values& values, double absent, const std::string& what,
                 const char* name) {
  const std::optional<double> number = values.number();
  if (values && !(number && std::isfinite(*number)))
    refuse_data("{}: its attribute {} is not one finite number", what, name);
  return number.value_or(absent);
}

/// What the library gives for the parts of a dataset that were not written, if the file sets it.
std::vector<double> fill_value_of(const Hdf5File& file, hid_t dataset) {
  const Hdf5Id settings = file.own(HDF5(H5Dget_create_plist)(dataset));
  H5D_fill_value_t status = H5D_FILL_VALUE_UNDEFINED;
  file.check(HDF5(H5Pfill_value_defined)(settings, &status));
  std::vector<double> fill(status == H5D_FILL_VALUE_USER_DEFINED ? 1 : 0);
  if (!fill.empty())
    file.check(HDF5(H5Pget_fill_value)(settings, HDF5(H5T_NATIVE_DOUBLE_g), fill.data()));
  return fill;
}

}  // namespace

Hdf5Conventions::Hdf5Conventions(const Hdf5File& file)
    : file_(&file),
      is_netcdf_(extension_of(file.path()).starts_with(".nc") ||
                 attribute(file.root(), "_NCProperties")),
      is_nwb_(extension_of(file.path()) == ".nwb" || attribute(file.root(), "nwb_version")) {}

bool Hdf5Conventions::is_nwb_series(hid_t group) const {
  if (const Hdf5Id start = file_->find(group, "starting_time"); start >= 0)
    return static_cast<bool>(attribute(start, "rate"));
  return (is_nwb_ || attribute(group, "neurodata_type")) &&
         file_->check(HDF5(H5Lexists)(group, "timestamps", H5P_DEFAULT)) > 0;
}

void Hdf5Conventions::note(hid_t group, const std::string& name, hid_t dataset) {
  const Hdf5Address address = file_->address(dataset);
  names_.emplace(address, name);
  if (name == "data" && is_nwb_series(group)) nwb_series_.insert(address);
  if (attribute(dataset, "CLASS").text() == "DIMENSION_SCALE") auxiliary_.insert(address);
  const auto add = [&](const std::string& other) {
    if (const Hdf5Id found = file_->find(group, other); found >= 0)
      auxiliary_.insert(file_->address(found));
  };
  for (const char* list : {"coordinates", "bounds", "ancillary_variables"})
    std::ranges::for_each(listed_names(attribute(dataset, list)), add);
  if (!nwb_series_.contains(address)) return;
  for (const char* other : {"timestamps", "channel_conversion", "electrodes", "control"})
    add(other);
}

bool Hdf5Conventions::is_auxiliary(const Hdf5Address& dataset) const {
  // Besides its series, an NWB file holds tables about electrodes, trials and the like.
  if (is_nwb_ && !nwb_series_.empty()) return !nwb_series_.contains(dataset);
  return auxiliary_.contains(dataset);
}

std::string Hdf5Conventions::unit_of(hid_t dataset) const {
  for (const char* name : {"units", "unit", "Units", "Unit", "Yunits"}) {
    if (std::string unit = attribute(dataset, name).text(); !unit.empty()) return unit;
  }
  return "";
}

bool Hdf5Conventions::is_time_coordinate(hid_t dataset) const {
  return Hdf5File::is_dataset(dataset) &&
         (attribute(dataset, "axis").text() == "T" ||
          attribute(dataset, "standard_name").text() == "time" || is_time_unit(unit_of(dataset)));
}

/// Two that differ say nothing.
Hdf5Conventions::Rate Hdf5Conventions::rate_in_attributes(hid_t object) const {
  Rate rate;
  for (const std::string& name : attribute_names(*file_, object)) {
    // Gravitational-wave data gives the time between two samples.
    const bool is_spacing = name == "Xspacing";
    if (!is_spacing && !names_a_rate(name)) continue;
    const double value = attribute(object, name.c_str()).number().value_or(0);
    if (!(value > 0 && std::isnormal(value))) continue;
    const double hz = is_spacing ? 1 / value : value;
    if (rate.hz > 0 && std::abs(rate.hz - hz) > 1e-6 * hz) return {};
    if (rate.hz == 0) rate = {hz, name};
  }
  return rate;
}

/// With the scale and the missing values of CF.
StoredArray Hdf5Conventions::unpacked(const Hdf5Place& place, hid_t dataset) const {
  StoredArray array = stored_dataset(*file_, place);
  array.metadata.unit = unit_of(dataset);
  const std::string what = fmt::format("{}, {}", file_->path().string(), place.name);
  Packing packing{.scale = factor_in(attribute(dataset, "scale_factor"), 1, what, "scale_factor"),
                  .offset = factor_in(attribute(dataset, "add_offset"), 0, what, "add_offset")};
  if (place.type.kind == DType::Kind::complex) {
    if (packing != Packing()) refuse_data("{} is complex, and has a scale or an offset", what);
    return array;
  }
  packing.is_unsigned = detail::lower_case(attribute(dataset, "_Unsigned").text()) == "true";
  packing.missing = attribute(dataset, "_FillValue").numbers();
  // NetCDF's default fill value is in no attribute, and does not count for bytes.
  if (is_netcdf_ && packing.missing.empty() && place.type.bytes > 1 && place.fields.empty())
    packing.missing = fill_value_of(*file_, dataset);
  for (const double number : attribute(dataset, "missing_value").numbers())
    packing.missing.push_back(number);
  std::erase_if(packing.missing, [](double number) { return std::isnan(number); });
  if (packing.missing.size() > 64) refuse_data("{} has more than 64 missing values", what);

  // Limits of another kind than the stored numbers are meant for the unpacked ones.
  const H5T_class_t kind = place.type.kind == DType::Kind::floating ? H5T_FLOAT : H5T_INTEGER;
  const auto limits = [&](const char* name) {
    const Hdf5Values values = attribute(dataset, name);
    return values.kind() == kind ? values.numbers() : std::vector<double>();
  };
  if (const auto range = limits("valid_range"); range.size() == 2)
    std::tie(packing.least, packing.most) = std::pair(range[0], range[1]);
  if (const auto least = limits("valid_min"); least.size() == 1) packing.least = least[0];
  if (const auto most = limits("valid_max"); most.size() == 1) packing.most = most[0];
  if (place.type == dtype_of<float>) {
    for (double& number : packing.missing) number = static_cast<float>(number);
    for (double* limit : {&packing.least, &packing.most}) *limit = static_cast<float>(*limit);
  }
  unpack(array, std::move(packing));
  return array;
}

std::shared_ptr<TimeCoordinate> Hdf5Conventions::times_in(hid_t object, std::size_t length) {
  if (!Hdf5File::is_dataset(object)) return nullptr;
  // Along an unlimited dimension of NetCDF, a variable may end before its coordinate does.
  const std::vector<std::size_t> extents = file_->extents(object);
  if (extents.size() != 1 || extents[0] < length || (extents[0] > length && !is_netcdf_) ||
      attribute(object, "NAME").text().starts_with("This is a netCDF dimension but not"))
    return nullptr;
  const std::optional<DType> type = dtype_of_hdf5(file_->own(HDF5(H5Dget_type)(object)));
  if (!type) return nullptr;
  const Hdf5Address address = file_->address(object);
  std::shared_ptr<TimeCoordinate>& times = times_[{address, length}];
  if (times) return times;
  const Hdf5Place place{names_[address], address, *type};
  times = std::make_shared<TimeCoordinate>(file_->path(), place.name, [this, place, length] {
    StoredArray values = unpacked(place, file_->open(place.dataset));
    values.shape = {length};
    return values;
  });
  const std::string calendar = detail::lower_case(attribute(object, "calendar").text());
  times->has_real_dates =
      calendar.empty() || calendar == "standard" || calendar.ends_with("gregorian");
  return times;
}

std::vector<std::string> Hdf5Conventions::axis_names(hid_t group, hid_t dataset,
                                                     const Hdf5Address& address) const {
  const std::size_t rank = file_->extents(dataset).size();
  for (const char* list : {"DIMENSION_LABELS", "Dimensions", "dimensions", "dims", "axes"}) {
    if (auto names = listed_names(attribute(dataset, list)); names.size() == rank) return names;
  }
  // In NeXus, a group names its signal and that signal's axes.
  if (const auto own = names_.find(address);
      own != names_.end() && attribute(group, "signal").text() == own->second) {
    if (auto names = listed_names(attribute(group, "axes")); names.size() == rank) return names;
  }
  return std::vector<std::string>(rank);
}

void Hdf5Conventions::add_axes(StoredArray& array, hid_t group, hid_t dataset,
                               const Hdf5Address& address) {
  const std::vector<std::string> names = axis_names(group, dataset, address);
  std::vector<hobj_ref_t> scales = attribute(dataset, "DIMENSION_LIST").first_references();
  scales.resize(names.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    ArrayAxis& axis = array.axes.emplace_back(ArrayAxis{names[index]});
    const Hdf5Id coordinate = scales[index] != 0 || axis.name.empty()
                                  ? file_->follow(scales[index])
                                  : file_->find(group, axis.name);
    if (axis.name.empty() && coordinate >= 0) axis.name = names_[file_->address(coordinate)];
    axis.is_time = names_time_axis(axis.name) || is_time_coordinate(coordinate);
    if (axis.is_time) axis.times = times_in(coordinate, array.shape[index]);
  }
  if (std::ranges::any_of(array.axes, [](const ArrayAxis& axis) { return axis.times != nullptr; }))
    return;
  // The times of a series of observations may be a coordinate with another name than their axis.
  for (const std::string& name : listed_names(attribute(dataset, "coordinates"))) {
    const Hdf5Id coordinate = file_->find(group, name);
    if (!is_time_coordinate(coordinate) || file_->extents(coordinate).size() != 1) continue;
    const std::size_t length = file_->extents(coordinate).front();
    if (std::ranges::count(array.shape, length) != 1) continue;
    ArrayAxis& axis = array.axes[static_cast<std::size_t>(std::ranges::find(array.shape, length) -
                                                          array.shape.begin())];
    axis.is_time = true;
    axis.times = times_in(coordinate, length);
  }
}

/// Time is the first axis, and its clock starts with the session.
StoredArray Hdf5Conventions::nwb_series(hid_t group, const Hdf5Place& place) {
  StoredArray array = stored_dataset(*file_, place);
  if (array.shape.empty() || place.type.kind == DType::Kind::complex) return array;
  const Hdf5Id dataset = file_->open(place.dataset);
  const std::string what = fmt::format("{}, {}", file_->path().string(), place.name);
  array.metadata.unit = unit_of(dataset);
  Packing packing{factor_in(attribute(dataset, "conversion"), 1, what, "conversion"),
                  factor_in(attribute(dataset, "offset"), 0, what, "offset"),
                  Hdf5Values(*file_, file_->find(group, "channel_conversion")).numbers()};
  if (array.shape.size() == 1 && packing.channel_scales.size() == 1)
    packing.scale *= std::exchange(packing.channel_scales, {}).front();
  if (!packing.channel_scales.empty() &&
      (array.shape.size() < 2 || packing.channel_scales.size() != array.shape[1]))
    refuse_data("{}: its channel_conversion does not have a number for each channel", what);
  unpack(array, std::move(packing));

  std::optional<DateTime> epoch;
  for (const char* name : {"timestamps_reference_time", "session_start_time"}) {
    if (!epoch)
      epoch = parse_date_time(Hdf5Values(*file_, file_->find(file_->root(), name)).text());
  }
  array.axes.resize(array.shape.size());
  array.axes[0] = {"time", true};
  if (const Hdf5Id start = file_->find(group, "starting_time"); start >= 0) {
    const double rate = attribute(start, "rate").number().value_or(0);
    if (rate > 0 && std::isnormal(rate)) array.state_rate(rate, "the attribute rate");
    const double seconds =
        Hdf5Values(*file_, file_->find(group, "starting_time")).number().value_or(0);
    if (std::isfinite(seconds)) array.metadata.start_seconds = seconds;
    if (epoch) array.metadata.start_time = seconds_after(*epoch, seconds);
  } else if (auto times = times_in(file_->find(group, "timestamps"), array.shape[0])) {
    times->default_unit = "seconds";
    times->epoch = epoch;
    array.axes[0].times = std::move(times);
  }
  return array;
}

StoredArray Hdf5Conventions::array(const Hdf5Address& group, const Hdf5Place& place) {
  const Hdf5Id holder = file_->open(group);
  if (nwb_series_.contains(place.dataset) && is_nwb_series(holder))
    return nwb_series(holder, place);
  const Hdf5Id dataset = file_->open(place.dataset);
  StoredArray array = unpacked(place, dataset);
  add_axes(array, holder, dataset, place.dataset);
  if (!rates_of_groups_.contains(group)) rates_of_groups_[group] = rate_in_attributes(holder);
  for (const Rate& rate : {rate_in_attributes(dataset), rates_of_groups_[group]}) {
    if (rate.hz > 0 && !array.sample_rate)
      array.state_rate(rate.hz, "the attribute " + rate.attribute);
  }
  return array;
}

}  // namespace planeflow::datasets
