#include "readers/arrays/array_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <planeflow/detail/text.hpp>
#include <planeflow/time_axis.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, detail::lower_case(name)) > 0;
}

bool is_sample_axis(const ArrayAxis& axis) {
  return is_one_of(axis.name, {"sample", "samples", "frame", "frames"});
}

bool is_channel_axis(const ArrayAxis& axis) {
  return is_one_of(axis.name, {"channel", "channels", "chan", "ch", "locus", "loci", "distance",
                               "sensor", "sensors", "electrode", "electrodes", "station"});
}

bool cannot_be_time(const ArrayAxis& axis) {
  return is_channel_axis(axis) ||
         is_one_of(axis.name, {"lat", "latitude", "lon", "longitude", "depth", "height", "level",
                               "frequency", "freq", "trial", "trials"});
}

[[noreturn]] void refuse_time_axis(const std::string& doubt, std::size_t likely, std::size_t other,
                                   const std::vector<std::size_t>& shape) {
  const std::string advice =
      shape.size() == 2
          ? "`time_axis=0` if each column is a signal, or `time_axis=1` if each row is one"
          : fmt::format(
                "`time_axis={}` for signals of {} samples, or `time_axis={}` for those of {}",
                likely, shape[likely], other, shape[other]);
  throw NeedsTimeAxis(fmt::format("{}; give {}", doubt, advice), static_cast<int>(likely));
}

/// The axis that the file names as that of time. Throws if its names leave a doubt.
std::optional<std::size_t> stated_time_axis(const std::string& has_shape,
                                            const StoredArray& array) {
  const std::vector<ArrayAxis>& axes = array.axes;
  std::vector<std::size_t> times;
  std::vector<std::string> names;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].is_time && array.shape[axis] > 1) times.push_back(axis);
    names.push_back(axes[axis].name);
  }
  if (axes.size() < 2) return std::nullopt;
  const std::size_t last = axes.size() - 1;
  if (times.empty() && last == 1 && is_sample_axis(axes[0]) && is_channel_axis(axes[1])) return 0;
  // In (time, sample), the times may be those at which bursts of samples start.
  const bool has_rival = array.shape[last] > 1 &&
                         (times.empty() ? cannot_be_time(axes[last])
                                        : times.front() != last && is_sample_axis(axes[last]));
  if (times.size() > 1 || has_rival) {
    const std::size_t likely = times.empty() ? last - 1 : times.front();
    refuse_time_axis(fmt::format("{} and the axes ({}), which leave open which is time", has_shape,
                                 fmt::join(names, ", ")),
                     likely, times.size() > 1 ? times.back() : last, array.shape);
  }
  return times.empty() ? std::nullopt : std::optional(times.front());
}

/// The last axis that is longer than 1. Throws if that is too short to be believed.
std::size_t usual_time_axis(const std::string& has_shape, const std::vector<std::size_t>& whole,
                            const Inputs& inputs) {
  std::vector<std::size_t> shape = whole;
  while (shape.size() > 1 && shape.back() == 1) shape.pop_back();
  const std::size_t last = shape.size() - 1;
  if (last == 0) return 0;
  const std::size_t labels =
      whole.size() == 2 ? inputs.skip_columns + inputs.label_columns.size() : 0;
  shape.back() -= std::min(labels, shape.back());
  const std::size_t rows = shape[last - 1];
  const std::size_t columns = shape.back();
  // Nobody picks a few of many such short signals by their numbers.
  if (!inputs.channels.empty() && labels == 0 && columns <= 8 &&
      rows >= std::max<std::size_t>(32, 8 * columns))
    return last - 1;
  const bool is_very_tall = labels == 0 && columns <= 256 && rows >= 100 * columns;
  if (columns == 0 || (!looks_transposed(shape) && !is_very_tall)) return last;
  const auto longest = std::max_element(shape.begin(), shape.end() - 1) - shape.begin();
  refuse_time_axis(has_shape + ", which looks like signals in columns",
                   static_cast<std::size_t>(longest), last, whole);
}

}  // namespace

bool names_time_axis(const std::string& name) {
  const std::string lower = detail::lower_case(name);
  return is_one_of(name, {"t", "time", "times", "timestamp", "timestamps", "datetime", "ntime"}) ||
         lower.starts_with("time_") || lower.starts_with("time ") || lower.ends_with("_time");
}

std::size_t given_time_axis(const std::string& what, std::size_t axes, const Inputs& inputs) {
  const long given = inputs.time_axis.value_or(-1);
  const auto count = static_cast<long>(axes);
  if (given < -count || given >= count)
    refuse_data("`time_axis` is {}, but {} has {} axes, counted from 0", given, what, axes);
  return static_cast<std::size_t>(given < 0 ? given + count : given);
}

ArrayLayout::ArrayLayout(const std::string& what, const StoredArray& array, const Inputs& inputs)
    : shape_(array.shape) {
  const std::string has_shape = fmt::format("{} has shape ({})", what, fmt::join(shape_, ", "));
  const std::size_t axes = shape_.size();
  if (axes == 0 || axes > 3) {
    refuse_data("{}: an input has one axis, two, or three for trials, channels and samples",
                has_shape);
  }
  if (std::ranges::count(shape_, 0U) > 0) refuse_data("{}: it is empty", has_shape);

  if (axes > 1 && inputs.time_axis) {
    time_axis_ = given_time_axis(what, axes, inputs);
  } else {
    const std::optional<std::size_t> stated = stated_time_axis(has_shape, array);
    time_axis_ = stated ? *stated : usual_time_axis(has_shape, shape_, inputs);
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

void ArrayLayout::add_to(Reader& reader, std::size_t samples) const {
  if (reader.lengths.size() + signals() > most_signals)
    refuse_data("the inputs pass the limit of {} signals", most_signals);
  reader.has_rows = has_rows() && (reader.has_rows || reader.lengths.empty());
  reader.has_channels = reader.has_channels || (!has_rows() && channels_ > 1);
  reader.is_transposed = reader.is_transposed || time_axis_ + 1 < shape_.size();
  reader.lengths.insert(reader.lengths.end(), signals(), samples);
}

}  // namespace planeflow::datasets
