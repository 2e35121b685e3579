#include "readers/label_columns.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include <planeflow/detail/text.hpp>

namespace planeflow::datasets {

std::optional<long> label_place(std::string_view text) {
  if (text == "last") return -1;
  int place = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), place);
  return error == std::errc{} && end == text.end() ? std::optional<long>(place) : std::nullopt;
}

LabelColumns::LabelColumns(const Inputs& inputs) : skipped_(inputs.skip_columns) {
  for (const std::string& text : inputs.label_columns) wanted_.push_back({text, label_place(text)});
}

bool LabelColumns::find_names(std::span<const std::string_view> header) {
  std::vector<Wanted> placed = wanted_;
  bool has_any = false;
  for (Wanted& each : placed) {
    if (label_place(each.text)) continue;
    auto found = std::ranges::find(header, each.text);
    const auto lower = [](const auto& cell) { return detail::lower_case(std::string(cell)); };
    if (found == header.end()) found = std::ranges::find(header, lower(each.text), lower);
    if (found == header.end()) return false;
    each.place = found - header.begin();
    has_any = true;
  }
  wanted_ = std::move(placed);
  return has_any;
}

std::optional<std::string> LabelColumns::unplaced() const {
  const auto found = std::ranges::find_if(wanted_, [](const Wanted& each) { return !each.place; });
  return found == wanted_.end() ? std::nullopt : std::optional(found->text);
}

std::size_t LabelColumns::column(std::size_t label, std::size_t width) const {
  if (label < skipped_) return label;
  const std::optional<long> place = wanted_[label - skipped_].place;
  if (!place) return SIZE_MAX;
  // A place before the row's start wraps round to a large number.
  return (*place < 0 ? width : 0) + static_cast<std::size_t>(*place);
}

}  // namespace planeflow::datasets
