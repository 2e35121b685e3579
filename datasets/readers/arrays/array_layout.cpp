#include "readers/arrays/array_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "refuse.hpp"

namespace planeflow::datasets {

Sideways how_sideways(std::size_t rows, std::size_t columns) {
  // Public sets of short series have as few as 15 samples in each of thousands of rows.
  if (columns <= 8 && rows >= std::max<std::size_t>(32, 8 * columns)) return Sideways::likely;
  return columns <= 256 && rows >= 100 * columns ? Sideways::perhaps : Sideways::no;
}

std::size_t given_time_axis(const std::string& what, std::size_t axes, const Inputs& inputs) {
  const long given = inputs.time_axis.value_or(-1);
  const auto count = static_cast<long>(axes);
  if (given < -count || given >= count)
    refuse_data("--time-axis is {}, but {} has {} axes, counted from 0", given, what, axes);
  return static_cast<std::size_t>(given < 0 ? given + count : given);
}

ArrayLayout::ArrayLayout(const std::string& what, std::vector<std::size_t> shape,
                         const Inputs& inputs)
    : shape_(std::move(shape)) {
  const std::string has_shape = fmt::format("{} has shape ({})", what, fmt::join(shape_, ", "));
  const std::size_t axes = shape_.size();
  if (axes == 0 || axes > 3) {
    refuse_data("{}: an input has one axis, two, or three for trials, channels and samples",
                has_shape);
  }
  if (std::ranges::count(shape_, 0U) > 0) refuse_data("{}: it is empty", has_shape);

  time_axis_ = axes - 1;
  if (axes > 1 && inputs.time_axis) {
    time_axis_ = given_time_axis(what, axes, inputs);
  } else if (axes > 1 && shape_.back() == 1) {
    time_axis_ = axes == 3 && shape_[1] == 1 ? 0 : axes - 2;
  } else if (axes == 3 || (axes == 2 && inputs.label_columns.empty())) {
    const std::size_t labels = axes == 2 ? std::min(inputs.skip_columns, shape_.back()) : 0;
    const Sideways sideways = how_sideways(shape_[axes - 2], shape_.back() - labels);
    const std::string flags = fmt::format(
        "--time-axis {} if each column is a signal, or --time-axis {} if each row is one", axes - 2,
        axes - 1);
    if (sideways == Sideways::likely && !inputs.channels.empty()) {
      time_axis_ = axes - 2;
    } else if (sideways == Sideways::likely) {
      throw NeedsTimeAxis(
          fmt::format(
              "{}, which looks like signals in columns; give {}; --channels picks some columns",
              has_shape, flags),
          axes == 2 ? 0 : -2);
    } else if (sideways == Sideways::perhaps && labels == 0) {
      warning_ = fmt::format("{}, and each row is read as a signal; give {}", has_shape, flags);
    }
  }

  std::vector<std::size_t> others = shape_;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(time_axis_));
  if (axes > 1) channels_ = others.back();
  if (axes > 2) trials_ = others.front();
  if (trials_ > most_signals / channels_)
    refuse_data("{}: the limit is {} signals", has_shape, most_signals);
  if (length() > longest_signal)
    refuse_data("{}: the limit is {} samples in a signal", has_shape, longest_signal);
}

std::vector<std::size_t> ArrayLayout::start(std::size_t signal) const {
  std::vector<std::size_t> index;
  if (shape_.size() > 2) index.push_back(signal / channels_);
  if (shape_.size() > 1) index.push_back(channel(signal));
  index.insert(index.begin() + static_cast<std::ptrdiff_t>(time_axis_), 0);
  return index;
}

std::string ArrayLayout::place(std::size_t signal) const {
  if (shape_.size() == 3)
    return fmt::format("trial {}, channel {}", signal / channels_, channel(signal));
  if (has_rows()) return fmt::format("row {}", signal);
  return channels_ > 1 ? fmt::format("column {}", signal) : "";
}

void ArrayLayout::add_to(Reader& reader) const {
  if (reader.lengths.size() + signals() > most_signals)
    refuse_data("the inputs pass the limit of {} signals", most_signals);
  reader.has_rows = has_rows() && (reader.has_rows || reader.lengths.empty());
  reader.has_channels = reader.has_channels || (!has_rows() && channels_ > 1);
  reader.is_transposed = reader.is_transposed || time_axis_ + 1 < shape_.size();
  reader.lengths.insert(reader.lengths.end(), signals(), length());
  if (!warning_.empty()) reader.warnings.push_back(warning_);
}

}  // namespace planeflow::datasets
