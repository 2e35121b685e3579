// What the planes mean: their recipe and their axes.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "writers/extras.hpp"

namespace planeflow::datasets {
namespace {

using nlohmann::ordered_json;

ordered_json axis_json(const Axis& axis, std::size_t count) {
  ordered_json entry{{"name", axis.name}, {"unit", axis.unit}, {"count", count}};
  if (axis.positions.empty()) {
    entry["first"] = axis.first;
    entry["step"] = axis.step;
  } else {
    entry["positions"] = axis.positions;
  }
  return entry;
}

}  // namespace

std::string make_recipe(const Planes& planes) {
  const Catalog& catalog = planes.catalog();
  std::set<std::optional<double>> rates;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal)
    rates.insert(planes.sample_rate(signal));
  const std::optional<double> rate = rates.size() == 1 ? *rates.begin() : std::nullopt;
  std::vector<Link> links = planes.chain().links();
  // Wavelets' rows that the job's longest signal has decided go in, so that another job gets them
  // too.
  const Chain& rest = planes.plane_chain();
  if (rest.has_transform() && (rest.sample_rate() || rates.size() == 1)) {
    Link& transform = *std::ranges::find(links, rest.name(), &Link::name);
    transform =
        transform.with_values(std::ranges::find(rest.links(), rest.name(), &Link::name)->values());
  }
  return Chain(links, rate ? rate : planes.chain().sample_rate()).recipe();
}

std::string make_axes(const Planes& planes) {
  const Chain& chain = planes.plane_chain();
  ordered_json all = ordered_json::array();
  std::set<Planes::AxesKey> keys;
  for (std::size_t plane = 0; plane < planes.count(); ++plane) {
    const auto [key, is_new] = keys.insert(planes.axes_key(plane));
    if (!is_new) continue;
    const Axes axes = planes.axes(*key);
    all.push_back({{"samples", planes.length(plane)},
                   {"rows", axis_json(axes.rows, planes.shape(plane).rows)},
                   {"columns", axis_json(axes.columns, planes.shape(plane).columns)}});
    if (key->second != 0) all.back()["center_frequency"] = key->second;
    if (const TimelineColumns* columns = planes.columns()) {
      all.back()["start_time"] = iso_text(columns->timeline().recordings()[0].start);
      if (columns->count() <= most_listed_columns)
        all.back()["effort"] = columns->effort({0, columns->count()});
    }
  }
  const std::optional<double> rate = chain.sample_rate();
  const ordered_json file{{"format_version", 1},
                          {"sample_rate", rate ? ordered_json(*rate) : ordered_json()},
                          {"first_row_at_bottom", chain.rows_rise()},
                          {"axes", all}};
  return file.dump(1, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace planeflow::datasets
