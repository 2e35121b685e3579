#include "writers/zarr/metadata.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <type_traits>

#include <planeflow/detail/escape.hpp>

#include "labels.hpp"
#include "metadata_fields.hpp"
#include "writers/extras.hpp"
#include "writers/zarr/compression.hpp"

namespace planeflow::datasets {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

/// xarray loads a dimension's coordinate when it opens the store, so a longer one is left out.
constexpr std::size_t most_even_positions = std::size_t{1} << 24;
constexpr std::size_t longest_array_name = 64;
/// What NumPy and xarray read as NaT.
constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();

/// Of an array with the codecs of this layout.
Json array_metadata(const std::string& type, const std::vector<std::size_t>& shape,
                    const std::vector<std::size_t>& chunk_shape, const Names& dimensions,
                    const Json& attributes) {
  Json fill = 0;
  if (type.starts_with("float")) fill = "NaN";
  if (type == "complex64") fill = Json::array({"NaN", "NaN"});
  if (type == "string") fill = "";
  const Json to_bytes = type == "string"
                            ? Json{{"name", "vlen-utf8"}, {"configuration", Json::object()}}
                            : Json{{"name", "bytes"}, {"configuration", {{"endian", "little"}}}};
  const Json zstd{{"name", "zstd"}, {"configuration", {{"level", zstd_level}, {"checksum", true}}}};
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"shape", shape},
          {"data_type", type},
          {"chunk_grid", {{"name", "regular"}, {"configuration", {{"chunk_shape", chunk_shape}}}}},
          {"chunk_key_encoding", {{"name", "default"}, {"configuration", {{"separator", "."}}}}},
          {"fill_value", fill},
          {"codecs", Json::array({to_bytes, zstd})},
          {"dimension_names", dimensions},
          {"attributes", attributes.is_null() ? Json::object() : attributes}};
}

template <class Number>
std::string encoded(const std::vector<Number>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)};
}

/// As "vlen-utf8" has them: their number, and then each after its size.
std::string encoded(const Names& texts) {
  const auto size = [](std::size_t value) {
    return encoded(std::vector{static_cast<std::uint32_t>(value)});
  };
  std::string bytes = size(texts.size());
  for (const std::string& each : texts) {
    const std::string text = detail::escaped(each);
    bytes += size(text.size()) + text;
  }
  return bytes;
}

/// Whether Zarr, NetCDF, xarray and every file system take it as the name of an array.
bool is_plain_name(const std::string& name) {
  const auto is_letter = [](char each) { return (each | 32) >= 'a' && (each | 32) <= 'z'; };
  return !name.empty() && name.size() <= longest_array_name && is_letter(name[0]) &&
         std::ranges::all_of(name, [&](char each) {
           return is_letter(each) || each == '_' || (each >= '0' && each <= '9');
         });
}

/// Writes a store's arrays one by one, and last the root that lists them.
class ZarrGroup {
 public:
  ZarrGroup(const ZarrStore& store, const Planes& planes) : store_(&store), planes_(&planes) {}

  void write() {
    const Catalog& catalog = planes_->catalog();
    add_dimension("plane", planes_->count());
    if (catalog.inputs().stack_channels) add_dimension("channel", planes_->channels(0));
    add_index();
    add_stated_fields();
    add_channels();
    add_skipped();
    add_axes();
    add_labels();
    add_planes();
    const Chain& chain = planes_->plane_chain();
    Json attributes{{"planeflow_format_version", zarr_layout_version},
                    {"recipe", make_recipe(*planes_)},
                    {"first_row_at_bottom", int{chain.rows_rise()}}};
    if (chain.sample_rate()) attributes["sample_rate"] = *chain.sample_rate();
    store_->publish(
        text_of({{"zarr_format", 3},
                 {"node_type", "group"},
                 {"attributes", attributes},
                 {"consolidated_metadata",
                  {{"kind", "inline"}, {"must_understand", false}, {"metadata", arrays_}}}}));
  }

 private:
  static std::string text_of(const Json& json) {
    return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  }

  /// `wanted` if that is plain and free, and else `otherwise`, which is plain.
  [[nodiscard]] std::string free_name(const std::string& wanted, std::string otherwise) const {
    const auto is_taken = [&](const std::string& name) {
      return name == "planes" || extents_.contains(name) || arrays_.contains(name);
    };
    if (is_plain_name(wanted) && !is_taken(wanted)) return wanted;
    while (is_taken(otherwise)) otherwise += '_';
    return otherwise;
  }

  void add_dimension(const std::string& name, std::size_t extent) {
    dimensions_.push_back(name);
    extents_[name] = extent;
  }

  void add_metadata(const std::string& name, const Json& metadata) {
    store_->write(name + "/zarr.json", text_of(metadata));
    arrays_[name] = metadata;
  }

  /// An array of one chunk.
  template <class Value>
  void add(const std::string& name, const Names& dimensions, const std::vector<Value>& values,
           const Json& attributes = {}) {
    const char* type = std::is_same_v<Value, std::string> ? "string"
                       : std::is_same_v<Value, double>    ? "float64"
                                                          : "int64";
    std::vector<std::size_t> shape;
    std::string key = name + "/c";
    for (const std::string& dimension : dimensions) {
      shape.push_back(extents_.at(dimension));
      key += ".0";
    }
    store_->write(key, zstd_compress(encoded(values), store_->path()));
    add_metadata(name, array_metadata(type, shape, shape, dimensions, attributes));
    if (dimensions[0] == "plane") coordinates_.push_back(name);
  }

  template <class Value, class Of>
  void add_for_each_plane(const std::string& name, const Of& of, const Json& attributes = {}) {
    std::vector<Value> values;
    for (std::size_t plane = 0; plane < planes_->count(); ++plane)
      values.push_back(static_cast<Value>(of(plane)));
    add(name, {"plane"}, values, attributes);
  }

  void add_index() {
    const Catalog& catalog = planes_->catalog();
    const auto entry = [&](std::size_t plane) { return catalog.signals()[planes_->signal(plane)]; };
    add_for_each_plane<std::string>("source", [&](std::size_t plane) {
      return store_->manifest().record.inputs[entry(plane).file].path;
    });
    add_for_each_plane<std::int64_t>("row", [&](std::size_t plane) { return entry(plane).row; });
    add_for_each_plane<std::int64_t>(
        "length", [&](std::size_t plane) { return catalog.length(planes_->signal(plane)); });
    add_for_each_plane<std::int64_t>("start",
                                     [&](std::size_t plane) { return planes_->start(plane); });
    add_for_each_plane<double>(
        "start_seconds",
        [&](std::size_t plane) { return planes_->start_seconds(plane).value_or(NAN); },
        {{"units", "s"}});
  }

  /// Of the plane's first sample.
  [[nodiscard]] std::int64_t start_microseconds(std::size_t plane) const {
    const Metadata metadata = planes_->catalog().metadata(planes_->signal(plane));
    const std::optional<double> seconds = planes_->start_seconds(plane);
    if (!metadata.start_time || (!seconds && planes_->start(plane) > 0)) return no_time;
    return metadata.start_time->time_since_epoch().count() +
           std::llround(1e6 * (seconds.value_or(metadata.start_seconds) - metadata.start_seconds));
  }

  void add_stated_fields() {
    const Catalog& catalog = planes_->catalog();
    for (const std::size_t index : stated_fields(catalog)) {
      const MetadataField unstated = fields_of({}).at(index);
      const std::string name = unstated.name;
      const auto add_field = [&]<class Value>(const Value& /*of_this_type*/) {
        add_for_each_plane<Value>(name, [&](std::size_t plane) {
          return std::get<Value>(
              fields_of(catalog.metadata(planes_->signal(plane))).at(index).value);
        });
      };
      if (name == "start_time") {
        add_for_each_plane<std::int64_t>(
            name, [&](std::size_t plane) { return start_microseconds(plane); },
            {{"units", "microseconds since 1970-01-01"}, {"calendar", "proleptic_gregorian"}});
      } else if (name == "unit" || name == "recording" || name == "center_frequency") {
        std::visit(add_field, unstated.value);
      }
    }
  }

  void add_channels() {
    const std::size_t channels = planes_->channels(0);
    Names names;
    for (std::size_t plane = 0; plane < planes_->count(); ++plane) {
      for (std::size_t channel = 0; channel < channels; ++channel)
        names.push_back(planes_->catalog().channel_name(planes_->signal(plane) + channel));
    }
    if (std::ranges::all_of(names, &std::string::empty)) return;
    if (extents_.contains("channel")) {
      add_positions("channel", names, {});
    } else {
      add("channel", {"plane"}, names);
    }
  }

  void add_skipped() {
    Names files;
    Names causes;
    for (const LeftOut& each : planes_->skipped()) {
      const bool is_url = each.file.native().find("://") != std::string::npos;
      files.push_back(is_url ? each.file : std::filesystem::absolute(each.file).lexically_normal());
      causes.push_back(each.cause);
    }
    if (files.empty()) return;
    extents_["skipped"] = files.size();
    add("skipped", {"skipped"}, files);
    add("skipped_cause", {"skipped"}, causes);
  }

  /// `values` are those of one plane, or of each. Only if all planes agree do they become the
  /// dimension's own coordinate.
  template <class Value>
  void add_positions(const std::string& dimension, std::vector<Value> values,
                     const Json& attributes) {
    const auto count = static_cast<std::ptrdiff_t>(extents_.at(dimension));
    if (std::equal(values.begin() + count, values.end(), values.begin())) {
      values.erase(values.begin() + count, values.end());
      add(dimension, {dimension}, values, attributes);
    } else {
      add(free_name("", "plane_" + dimension), {"plane", dimension}, values, attributes);
    }
  }

  void add_axis(const std::string& name, const std::map<Planes::AxesKey, Axes>& by_key,
                Axis Axes::* which) {
    const Axis& first = by_key.begin()->second.*which;
    const std::size_t count = extents_.at(name);
    const bool is_shared = std::ranges::all_of(by_key, [&](const auto& entry) {
      const Axis& axis = entry.second.*which;
      return axis.first == first.first && axis.step == first.step &&
             axis.positions == first.positions;
    });
    if (is_shared && first.positions.empty() && count > most_even_positions) {
      plane_attributes_[name + "_first"] = first.first;
      plane_attributes_[name + "_step"] = first.step;
      plane_attributes_[name + "_units"] = first.unit;
      return;
    }
    std::vector<double> positions;
    for (std::size_t plane = 0; plane < (is_shared ? 1 : planes_->count()); ++plane) {
      const Axis& axis = by_key.at(planes_->axes_key(plane)).*which;
      for (std::size_t index = 0; index < count; ++index) positions.push_back(axis.at(index));
    }
    add_positions(name, std::move(positions),
                  first.unit.empty() ? Json() : Json{{"units", first.unit}});
  }

  /// In the coarsest unit that holds them, since not every reader of NetCDF knows nanoseconds.
  void add_dates(const TimelineColumns& columns) {
    const std::string& name = dimensions_.back();
    if (columns.count() > most_listed_columns) {
      plane_attributes_[name + "_first"] =
          iso_text(std::chrono::round<DateTime::duration>(columns.time(0)));
      plane_attributes_[name + "_step"] = columns.axes().columns.step;
      plane_attributes_[name + "_units"] = "s";
      return;
    }
    std::vector<std::int64_t> times(columns.count());
    for (std::size_t column = 0; column < times.size(); ++column)
      times[column] = columns.time(column).time_since_epoch().count();
    std::string unit = "nanoseconds";
    for (const char* coarser : {"microseconds", "milliseconds", "seconds"}) {
      if (std::ranges::any_of(times, [](std::int64_t time) { return time % 1000 != 0; })) break;
      for (std::int64_t& time : times) time /= 1000;
      unit = coarser;
    }
    add(name, {name}, times,
        {{"units", unit + " since 1970-01-01"}, {"calendar", "proleptic_gregorian"}});
    add("effort", {name}, columns.effort({0, columns.count()}),
        {{"units", "s"}, {"long_name", "time for which there are samples"}});
    coordinates_.emplace_back("effort");
  }

  void add_axes() {
    std::map<Planes::AxesKey, Axes> by_key;
    for (std::size_t plane = 0; plane < planes_->count(); ++plane) {
      const auto [entry, is_new] = by_key.try_emplace(planes_->axes_key(plane));
      if (is_new) entry->second = planes_->axes(entry->first);
    }
    const auto& [rows, columns] = by_key.begin()->second;
    const Shape shape = planes_->shape(0);
    if (planes_->chain().has_transform()) {
      add_dimension(free_name(rows.name == columns.name ? "row_" + rows.name : rows.name, "y"),
                    shape.rows);
      add_axis(dimensions_.back(), by_key, &Axes::rows);
    }
    add_dimension(free_name(columns.name, "x"), shape.columns);
    if (planes_->columns() != nullptr) {
      add_dates(*planes_->columns());
    } else {
      add_axis(dimensions_.back(), by_key, &Axes::columns);
    }
    if (dimensions_.size() == store_->grid().shape().size()) return;
    const bool has_parts = shape.channels == 2;
    add_dimension(free_name("", has_parts ? "part" : "color"), shape.channels);
    add_positions(dimensions_.back(),
                  has_parts ? Names{"real", "imaginary"} : Names{"red", "green", "blue"}, {});
  }

  void add_labels() {
    Labels labels(*planes_);
    std::vector<Names> columns(labels.names().size());
    for (std::size_t plane = 0; plane < planes_->count() && !columns.empty(); ++plane) {
      for (std::size_t column = 0; std::string& label : labels.of(plane))
        columns.at(column++).push_back(std::move(label));
    }
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::string& name = labels.names()[column];
      add(free_name(name, fmt::format("label_{}", column + 1)), {"plane"}, columns[column],
          {{"long_name", detail::escaped(name)}});
    }
  }

  void add_planes() {
    plane_attributes_["coordinates"] = fmt::to_string(fmt::join(coordinates_, " "));
    if (planes_->plane_chain().meaning().quantity == Meaning::Quantity::decibels &&
        planes_->dtype() != dtype_of<std::uint8_t> && planes_->shape(0).channels == 1)
      plane_attributes_["units"] = "dB";
    const ChunkGrid& grid = store_->grid();
    add_metadata("planes", array_metadata(std::string(planes_->dtype().name()), grid.shape(),
                                          grid.chunk_shape(), dimensions_, plane_attributes_));
  }

  const ZarrStore* store_;
  const Planes* planes_;
  /// Of the array of planes.
  Names dimensions_;
  Names coordinates_;
  Json plane_attributes_;
  /// Of every dimension.
  std::map<std::string, std::size_t> extents_;
  /// The metadata of each array, by its name.
  Json arrays_ = Json::object();
};

}  // namespace

void write_zarr_metadata(const ZarrStore& store, const Planes& planes) {
  ZarrGroup(store, planes).write();
}

}  // namespace planeflow::datasets
