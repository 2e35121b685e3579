#include "events/selection.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "refuse.hpp"

namespace planeflow::datasets {

EventSelection::EventSelection(const std::vector<std::string>& select,
                               std::vector<std::string> label_names)
    : label_names_(std::move(label_names)) {
  for (std::size_t column = 0; column < label_names_.size(); ++column) {
    if (label_names_[column].empty()) label_names_[column] = fmt::format("label_{}", column + 1);
  }
  for (const std::string& text : select) {
    const auto named = std::ranges::find_if(
        label_names_, [&](const std::string& name) { return text.starts_with(name + '='); });
    if (named == label_names_.end()) {
      wanted_.push_back({text});
    } else {
      wanted_.push_back(
          {text.substr(named->size() + 1), static_cast<std::size_t>(named - label_names_.begin())});
    }
  }
}

bool EventSelection::keeps(const std::vector<std::string>& labels) {
  constexpr std::size_t most_listed = 20;
  bool is_kept = wanted_.empty();
  for (Wanted& each : wanted_) {
    for (std::size_t column = 0; column < labels.size(); ++column) {
      const std::string& label = labels[column];
      if (each.column.value_or(column) != column || label.empty()) continue;
      if (label != each.pattern && fnmatch(each.pattern.c_str(), label.c_str(), FNM_CASEFOLD) != 0)
        continue;
      each.found_in.insert(column);
      is_kept = true;
    }
  }
  if (!is_kept && !labels.empty() && others_.size() < most_listed)
    others_.insert(labels[0].substr(0, 60));
  return is_kept;
}

std::string EventSelection::check() const {
  std::vector<std::string> unused;
  for (const Wanted& each : wanted_) {
    if (each.found_in.empty()) unused.push_back(each.pattern);
    if (each.found_in.size() < 2) continue;
    const std::string& first = label_names_.at(*each.found_in.begin());
    refuse_data("{:?} in `select` fits labels in the columns {:?} and {:?}; name one, as in {:?}",
                each.pattern, first, label_names_.at(*each.found_in.rbegin()),
                first + '=' + each.pattern);
  }
  if (unused.empty()) return "";
  const std::string sentence =
      fmt::format("no event has a label like {:?} in `select`", fmt::join(unused, " or "));
  if (unused.size() < wanted_.size()) return sentence;
  if (others_.empty()) refuse_data("{}; the events have no labels", sentence);
  refuse_data("{}; among theirs are {:?}", sentence, fmt::join(others_, ", "));
}

}  // namespace planeflow::datasets
