#pragma once

// Which axis of an array is time. No array is read sideways in silence.

#include <cstddef>
#include <string>
#include <vector>

#include "readers/reader.hpp"

namespace planeflow::datasets {

/// The signals of an array with one to three axes. The axes beside time are, in their order, the
/// trials and the channels. Signals are numbered trial by trial.
class ArrayLayout {
 public:
  /// `what` names the array in a message: "a.npy" or "a.mat, bearing.gs". `shape` is as the array's
  /// own program shows it, whatever the order in the file.
  ///
  /// Time is `inputs.time_axis`, or the only long axis of (N, 1), or else the last. Throws if the
  /// array is empty, has other axes, passes a limit, or looks like signals in columns while no flag
  /// decides.
  ArrayLayout(const std::string& what, std::vector<std::size_t> shape, const Inputs& inputs);

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }
  [[nodiscard]] std::size_t time_axis() const { return time_axis_; }
  [[nodiscard]] std::size_t length() const { return shape_[time_axis_]; }
  [[nodiscard]] std::size_t signals() const { return trials_ * channels_; }

  /// The index of a signal's first sample along each axis.
  [[nodiscard]] std::vector<std::size_t> start(std::size_t signal) const;
  /// As `Reader::channel` and `Reader::place`, for a signal counted within this array.
  [[nodiscard]] std::size_t channel(std::size_t signal) const { return signal % channels_; }
  [[nodiscard]] std::string place(std::size_t signal) const;

  /// Appends its lengths and any warning, and sets `has_rows` or `has_channels`. Call it for each
  /// of a file's arrays in turn.
  void add_to(Reader& reader) const;

 private:
  [[nodiscard]] bool has_rows() const { return shape_.size() == 2 && time_axis_ == 1; }

  std::vector<std::size_t> shape_;
  std::size_t time_axis_ = 0;
  std::size_t trials_ = 1;
  std::size_t channels_ = 1;
  std::string warning_;
};

/// How much so many rows of so many numbers look like signals in columns.
enum class Sideways { no, perhaps, likely };
Sideways how_sideways(std::size_t rows, std::size_t columns);

/// `inputs.time_axis` counted from 0, which must be given. Throws if there is no such axis.
std::size_t given_time_axis(const std::string& what, std::size_t axes, const Inputs& inputs);

}  // namespace planeflow::datasets
