#include "labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string_view>

#include <planeflow/detail/escape.hpp>

#include "readers/label_columns.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {

std::vector<std::string> names_of_labels(const Catalog& catalog, const Events* events) {
  const Inputs& inputs = catalog.inputs();
  std::vector<std::string> given(inputs.skip_columns);
  for (const std::string& text : inputs.label_columns)
    given.push_back(label_place(text) ? "" : text);
  if (const LabelTable* table = catalog.label_table())
    given.insert(given.end(), table->names().begin(), table->names().end());
  const std::size_t own = given.size();
  if (events != nullptr)
    given.insert(given.end(), events->label_names.begin(), events->label_names.end());
  // The index has these columns too.
  std::set<std::string> taken{"plane", "output",  "source",      "row",    "length",
                              "start", "channel", "sample_rate", "skipped"};
  for (std::size_t column = 0; column < given.size(); ++column) {
    std::string& name = given[column];
    if (name.empty()) name = fmt::format("label_{}", column + 1);
    while (!taken.insert(name).second) name.insert(0, column < own ? "label_" : "event_");
  }
  return given;
}

std::vector<std::string> SignalLabels::of(std::size_t signal) {
  const auto [file, row] = catalog_->signals()[signal];
  if (file_ != file) of_file_ = catalog_->files()[file].reader->labels();
  file_ = file;
  std::vector<std::string> own = row < of_file_.size() ? of_file_[row] : std::vector<std::string>();
  if (const LabelTable* table = catalog_->label_table()) {
    own.resize(catalog_->inputs().skip_columns + catalog_->inputs().label_columns.size());
    std::ranges::copy(table->of(catalog_->files()[file]), std::back_inserter(own));
  }
  return own;
}

Labels::Labels(const Planes& planes)
    : planes_(&planes),
      names_(names_of_labels(planes.catalog(), planes.events())),
      of_signals_(planes.catalog()) {}

std::size_t Labels::column(const std::string& wanted) const {
  const auto named = std::ranges::find(names_, wanted);
  if (named != names_.end()) return static_cast<std::size_t>(named - names_.begin());
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (wanted == std::to_string(column + 1)) return column;
  }
  if (names_.empty())
    refuse_usage(
        "`group_by` needs labels, from `labels`, `skip_columns`, `label_columns` or `events`");
  refuse_usage("`group_by` is {:?}; allowed: {:.200}, or a label's number from 1", wanted,
               fmt::to_string(fmt::join(names_, ", ")));
}

std::vector<std::string> Labels::of(std::size_t plane) {
  std::vector<std::string> own = of_signals_.of(planes_->signal(plane));
  const Events* events = planes_->events();
  own.resize(names_.size() - (events != nullptr ? events->label_names.size() : 0));
  if (events != nullptr)
    own.insert(own.end(), events->labels[plane].begin(), events->labels[plane].end());
  return own;
}

std::string with_percent_for_bytes(std::string_view name) {
  std::string text;
  while (!name.empty()) {
    const std::size_t size = detail::character_size(name);
    if (size == 0) text += fmt::format("%{:02X}", static_cast<unsigned char>(name[0]));
    text += name.substr(0, size);
    name.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return text;
}

std::string folder_name(const std::string& label) {
  constexpr std::string_view reserved = "/\\:*?\"<>|%\x7f";
  std::string name;
  for (std::size_t i = 0; i < label.size(); ++i) {
    const auto byte = static_cast<unsigned char>(label[i]);
    const bool at_an_end = i == 0 || i + 1 == label.size();
    if (byte < ' ' || reserved.find(label[i]) != std::string_view::npos ||
        (at_an_end && (byte == '.' || byte == ' '))) {
      name += fmt::format("%{:02X}", byte);
    } else {
      name += label[i];
    }
  }
  return name;
}

}  // namespace planeflow::datasets
