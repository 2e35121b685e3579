#pragma once

// An array in a file of any format, from which boxes of elements can be read.

#include <array>
#include <complex>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <planeflow/datasets.hpp>
#include <planeflow/detail/npy_header.hpp>
#include <planeflow/strided.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// A number for each of three axes in the file's own order, in which the last varies fastest. An
/// array with fewer axes has further ones of extent 1 in front.
using FileIndex = std::array<std::size_t, 3>;

struct ArrayBox {
  FileIndex start{};
  FileIndex count{1, 1, 1};

  [[nodiscard]] std::size_t size() const { return count[0] * count[1] * count[2]; }
};

/// Complex if the array is.
using Samples = std::variant<std::span<float>, std::span<double>, std::span<std::complex<float>>>;
/// Reads a box's elements in the file's order. It holds the file open, and is for one thread.
using ReadBox = std::function<void(const ArrayBox&, Samples)>;
using ReadBytes = std::function<void(std::size_t offset, std::span<std::byte> to)>;

class TimeCoordinate;

/// What a file says of one of an array's axes.
struct ArrayAxis {
  std::string name{};
  bool is_time = false;
  /// The time of each index, if the file has it.
  std::shared_ptr<TimeCoordinate> times{};
};

struct PlainElements {
  std::size_t offset = 0;
  SampleFormat format{};
};

struct StoredArray {
  /// As the array's own program shows it.
  std::vector<std::size_t> shape;
  /// Whether the first of those axes varies fastest, as in MATLAB.
  bool column_major = false;
  DType type{};
  /// The shape of the pieces that can only be decoded whole. Empty if there are none.
  std::vector<std::size_t> chunk{};
  /// In Hz, if the array itself states it.
  std::optional<double> sample_rate{};
  /// From any thread.
  std::function<ReadBox()> open{};
  /// One for each axis of `shape`, or none.
  std::vector<ArrayAxis> axes{};
  Metadata metadata{};
  /// Further factors beside `metadata.scale`, one for each index of the second axis, or none.
  std::vector<double> channel_scales{};
  /// Whether the samples are not the stored numbers themselves.
  bool is_scaled = false;
  /// Whether some samples may read as NaN although `type` has none.
  bool has_missing = false;
  /// Set if the elements follow one another in the file, and this is all that reading does to them.
  std::optional<PlainElements> plain{};

  void state_rate(double hz, std::string source) {
    sample_rate = hz;
    metadata.rate_source = std::move(source);
  }

  /// Where one of at most three axes of `shape` is in a `FileIndex`.
  [[nodiscard]] std::size_t file_axis(std::size_t axis) const {
    return column_major ? 2 - axis : 3 - shape.size() + axis;
  }
  /// `shape` or `chunk` in the file's order.
  [[nodiscard]] FileIndex in_file_order(const std::vector<std::size_t>& extents) const;
};

/// An array whose elements follow one another in the bytes that `open` gives, from 0 on.
StoredArray plain_array(std::vector<std::size_t> shape, bool column_major,
                        const SampleFormat& format, std::function<ReadBytes()> open);
StoredArray plain_array(const detail::NpyHeader& header, std::function<ReadBytes()> open);

/// The same for one that lies in a file as it is.
StoredArray array_in_file(std::vector<std::size_t> shape, bool column_major, const Location& path,
                          const PlainElements& elements);

/// Opens a file, and gives its bytes from `offset` on.
ReadBytes bytes_of_file(const Location& path, std::size_t offset);

}  // namespace planeflow::datasets
