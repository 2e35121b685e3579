#include "labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string_view>

#include <planeflow/detail/escape.hpp>

#include "readers/label_columns.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {

Labels::Labels(const Planes& planes) : planes_(&planes) {
  const Inputs& inputs = planes.catalog().inputs();
  std::vector<std::string> given(inputs.skip_columns);
  for (const std::string& text : inputs.label_columns)
    given.push_back(label_place(text) ? "" : text);
  const std::size_t own = given.size();
  if (const Events* events = planes.events())
    given.insert(given.end(), events->label_names.begin(), events->label_names.end());
  // The index has these columns too.
  std::set<std::string> taken{"plane", "output",  "source",      "row",    "length",
                              "start", "channel", "sample_rate", "skipped"};
  for (std::string& name : given) {
    if (name.empty()) name = fmt::format("label_{}", names_.size() + 1);
    while (!taken.insert(name).second) name.insert(0, names_.size() < own ? "label_" : "event_");
    names_.push_back(name);
  }
}

std::size_t Labels::column(const std::string& wanted) const {
  const auto named = std::ranges::find(names_, wanted);
  if (named != names_.end()) return static_cast<std::size_t>(named - names_.begin());
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (wanted == std::to_string(column + 1)) return column;
  }
  if (names_.empty())
    refuse_usage("`group_by` needs labels, from `skip_columns`, `label_columns` or `events`");
  refuse_usage("`group_by` is {:?}; allowed: {:.200}, or a label's number from 1", wanted,
               fmt::to_string(fmt::join(names_, ", ")));
}

std::vector<std::string> Labels::of(std::size_t plane) {
  const Catalog& catalog = planes_->catalog();
  const auto [file, row] = catalog.signals()[planes_->signal(plane)];
  if (file_ != file) of_file_ = catalog.files()[file].reader->labels();
  file_ = file;
  std::vector<std::string> own = of_file_.empty() ? std::vector<std::string>() : of_file_.at(row);
  own.resize(catalog.inputs().skip_columns + catalog.inputs().label_columns.size());
  if (const Events* events = planes_->events())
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
