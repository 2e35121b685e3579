#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

#include "readers/arrays/stored_array.hpp"
#include "readers/reader.hpp"
#include "readers/recent.hpp"
#include "readers/spool.hpp"

namespace planeflow::datasets {

/// Reads the signals of an array with one to three axes, numbered as in `ArrayLayout`.
///
/// A signal whose samples follow one another is read straight from the file. Signals that are
/// interleaved or share a chunk are decoded together as a bundle, which is kept for a while, so
/// that reading them one by one does not take a pass over the file for each.
class ArraySignals {
 public:
  ArraySignals(std::filesystem::path path, StoredArray array, std::size_t time_axis);

  /// `Sample` is complex if the array is, and else float or double.
  template <class Sample>
  void read(std::span<const PartOf<Sample>> parts) const;
  /// As `Reader::stored`, from a sample on.
  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal,
                                                           std::size_t first) const;

 private:
  void plan_bundles(FileIndex unit);
  [[nodiscard]] FileIndex position(std::size_t signal, std::size_t sample) const;
  template <class Sample>
  void read_straight(std::span<const PartOf<Sample>> parts) const;
  template <class Sample>
  void read_bundled(FileIndex at, std::span<Sample> to) const;
  template <class Sample>
  void decode(const ArrayBox& box, std::span<Sample> to) const;

  std::filesystem::path path_;
  std::function<ReadBox()> open_;
  std::optional<PlainElements> plain_;
  FileIndex extents_;
  /// The three axes, as places in a `FileIndex`.
  std::size_t trial_ = 0;
  std::size_t channel_ = 1;
  std::size_t time_;
  FileIndex bundle_{};
  /// So many samples of a bundle's signals are decoded at a time. 0 if there are no bundles.
  std::size_t block_ = 0;
  Recent bundles_;
};

}  // namespace planeflow::datasets
