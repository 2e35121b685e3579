#pragma once

// Which axis of an array is time. No array is read sideways in silence.

#include <cstddef>
#include <string>
#include <vector>

#include "readers/arrays/stored_array.hpp"
#include "readers/reader.hpp"

namespace planeflow::datasets {

/// The signals of an array with one to three axes. The axes beside time are, in their order, the
/// trials and the channels. Signals are numbered trial by trial.
class ArrayLayout {
 public:
  /// `what` names the array in a message: "a.npy" or "a.mat, bearing.gs".
  ///
  /// Time is `inputs.time_axis`, or the axis that the file names so, or else the last that is
  /// longer than 1. Throws if the array is empty, has other axes, passes a limit, or leaves time in
  /// doubt.
  ArrayLayout(const std::string& what, const StoredArray& array, const Inputs& inputs);

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }
  [[nodiscard]] std::size_t time_axis() const { return time_axis_; }
  [[nodiscard]] std::size_t length() const { return shape_[time_axis_]; }
  [[nodiscard]] std::size_t signals() const { return trials_ * channels_; }

  /// The index of a signal's first sample along each axis.
  [[nodiscard]] std::vector<std::size_t> start(std::size_t signal) const;
  /// As `Reader::channel` and `Reader::place`, for a signal counted within this array.
  [[nodiscard]] std::size_t channel(std::size_t signal) const { return signal % channels_; }
  [[nodiscard]] std::string place(std::size_t signal) const;

  /// Appends the signals of one recording with so many samples, and sets `has_rows` or
  /// `has_channels`. Call it for each of a file's arrays and recordings in turn.
  void add_to(Reader& reader, std::size_t samples) const;

 private:
  [[nodiscard]] bool has_rows() const { return shape_.size() == 2 && time_axis_ == 1; }

  std::vector<std::size_t> shape_;
  std::size_t time_axis_ = 0;
  std::size_t trials_ = 1;
  std::size_t channels_ = 1;
};

/// Whether an axis of this name, such as "time" or "t", is that of time.
bool names_time_axis(const std::string& name);

/// `inputs.time_axis` counted from 0, which must be given. Throws if there is no such axis.
std::size_t given_time_axis(const std::string& what, std::size_t axes, const Inputs& inputs);

}  // namespace planeflow::datasets
