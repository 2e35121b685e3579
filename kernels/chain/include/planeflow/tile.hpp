#pragma once

// The parts of signals and planes that transforms and steps work on. All of these types can be
// passed to a CUDA kernel by value.

#include <cstddef>
#include <type_traits>

#include <planeflow/detail/checked.hpp>
#include <planeflow/items.hpp>

namespace planeflow {

/// The size of a plane, which is stored row by row. Signals are a plane too, with a row for each
/// channel of a recording and a column for each sample.
struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// The values at each position, side by side: 2 for a complex number, 3 for a colour. If there
  /// is more than one, an array of planes has them as its last axis.
  std::size_t channels = 1;

  /// The number of elements.
  [[nodiscard]] std::size_t size() const {
    return detail::checked_product(detail::checked_product(rows, columns), channels);
  }

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// `count` rows, columns or samples, from `first` on.
struct Interval {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t end() const { return first + count; }

  /// These and `margin` more on either side, as far as they lie below `size`.
  [[nodiscard]] Interval widened(std::size_t margin, std::size_t size) const {
    const std::size_t begin = first > margin ? first - margin : 0;
    const std::size_t stop = end() + margin < size ? end() + margin : size;
    return begin < stop ? Interval{begin, stop - begin} : Interval{};
  }

  friend bool operator==(const Interval&, const Interval&) = default;
};

/// Some rows and some columns of a plane, with all their channels.
struct Tile {
  Shape plane;
  Interval rows;
  Interval columns;
  /// How many of the plane's last columns are padding, or are made of a signal's padding. It is set
  /// only in a chain with a step that asks for it.
  std::size_t padding = 0;

  static Tile whole(Shape plane) { return {plane, {0, plane.rows}, {0, plane.columns}}; }

  /// The elements in one of its rows, and in all.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t width() const {
    return columns.count * plane.channels;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t size() const { return rows.count * width(); }

  friend bool operator==(const Tile&, const Tile&) = default;
};

/// A tile and its values, which are stored row by row without gaps.
template <class T>
struct TileView : Tile {
  /// Without the values.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Tile tile() const { return {plane, rows, columns, padding}; }

  T* data = nullptr;

  /// Rows and columns are counted in the whole plane.
  PLANEFLOW_HOST_DEVICE T& operator()(std::size_t row, std::size_t column,
                                      std::size_t channel = 0) const {
    return data[(row - rows.first) * width() + (column - columns.first) * plane.channels + channel];
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Span<T> values() const { return {data, size()}; }
};

/// The part of a signal that a tile needs. Complex samples are pairs of floats, which only
/// `complex_sample` in complex.hpp reads.
struct Samples {
  /// Of the whole signal.
  std::size_t length = 0;
  /// The samples that are at `data`.
  Interval held;
  const float* data = nullptr;

  /// `index` is counted in the whole signal. A sample that is not held is 0, and so is one before
  /// the start, whose index has wrapped around.
  PLANEFLOW_HOST_DEVICE float operator[](std::size_t index) const {
    return index - held.first < held.count ? data[index - held.first] : 0.0F;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Span<const float> values() const {
    return {data, held.count};
  }
};

/// The least and the greatest of some values.
struct Extremes {
  float least = 0;
  float greatest = 0;
};

/// What a transform does at a time: set every value of `out`, from the samples `in`.
struct TransformWork {
  Samples in;
  TileView<float> out;
};

/// What a step does at a time: set every value of `out`, from the tile `in` that it has asked for.
struct StepWork {
  TileView<const float> in;
  TileView<float> out;
  /// Of the whole plane that `in` is part of, in the back end's memory, if the step asked for them.
  const Extremes* extremes = nullptr;
  /// What a `SignalStep` has asked for with `scratch_bytes`, 256-byte aligned.
  Span<std::byte> scratch{};
};

/// The work for one launch: up to 65,536 tiles that are alike, or whole planes of any sizes. A
/// `SignalStep` gets any tiles. Both a kernel and the host code that launches it can index the
/// batch, but only the kernel can follow its pointers.
template <class Work>
class Batch {
 public:
  /// Tiles that are alike, with inputs `in_stride` elements apart and outputs without gaps.
  Batch(std::size_t count, const Work& first, std::size_t in_stride)
      : count_(count), first_(first), in_stride_(in_stride) {}
  /// Any tiles, from one table that stands in both memories.
  Batch(std::size_t count, const Work* on_host, const Work* on_device)
      : count_(count), on_host_(on_host), on_device_(on_device) {}

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t count() const { return count_; }
  /// Whether all differ only in their pointers.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool alike() const { return on_host_ == nullptr; }

  /// Up to `most` tiles from `first` on that are alike, and at least that one. For the host.
  [[nodiscard]] Batch alike_from(std::size_t first, std::size_t most) const {
    const std::size_t left = alike() ? count_ - first : 1;
    return {left < most ? left : most, (*this)[first], in_stride_};
  }
  /// Of tiles that are alike.
  [[nodiscard]] std::size_t in_stride() const { return in_stride_; }

  PLANEFLOW_HOST_DEVICE Work operator[](std::size_t index) const {
#ifdef __CUDA_ARCH__
    if (!alike()) return on_device_[index];
#else
    if (!alike()) return on_host_[index];
#endif
    Work work = first_;
    work.in.data += index * in_stride_;
    work.out.data += index * work.out.size();
    if constexpr (std::is_same_v<Work, StepWork>) {
      if (work.extremes != nullptr) work.extremes += index;
      work.scratch = {work.scratch.data() + index * work.scratch.size(), work.scratch.size()};
    }
    return work;
  }

 private:
  std::size_t count_;
  Work first_{};
  std::size_t in_stride_ = 0;
  const Work* on_host_ = nullptr;
  const Work* on_device_ = nullptr;
};

}  // namespace planeflow
