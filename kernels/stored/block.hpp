#pragma once

// A block is the bytes that hold one stretch of some signals which are stored together.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <planeflow/detail/storage.hpp>

#include "flac/decode.hpp"
#include "stored/unpack.hpp"

namespace planeflow::detail {

/// Whether `later` shares its records or frames with `first`, so that one block can hold both.
bool are_interleaved(const StoredSignal& first, const StoredSignal& later);

class StoredBlock {
 public:
  /// The signals are interleaved, ascend, and have this `length`. `numbers` is not empty, and they
  /// are to become the type `number`. It may read a little of a FLAC file.
  StoredBlock(const Storage& storage, std::span<const StoredSignal> signals, std::size_t length,
              Interval numbers, DType number);

  [[nodiscard]] std::size_t file() const { return file_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Where its rows lie among those bytes. Empty for FLAC.
  [[nodiscard]] const std::vector<PackedRows>& rows() const { return rows_; }
  /// Without its pointers.
  [[nodiscard]] const std::optional<FlacWork>& flac() const { return flac_; }

  /// Makes it the block that starts so many numbers later, if that is laid out alike.
  [[nodiscard]] bool move_on(std::size_t numbers);

  /// Fills `to` with its bytes from `first` on.
  void read(const Bytes& file, std::size_t first, std::span<std::byte> to) const;
  /// The part of the file in which some of its bytes lie.
  [[nodiscard]] Interval in_file(Interval own) const;
  /// About how many of the file's bytes are copied to read all of it.
  [[nodiscard]] std::size_t read_cost() const;

 private:
  void find_frames(const Storage& storage, std::span<const StoredSignal> signals,
                   std::size_t length, Interval samples);
  void add_row(PackedRows row);
  [[nodiscard]] std::size_t place_in_file(std::size_t byte) const;

  std::size_t file_;
  std::size_t bytes_ = 0;
  /// The block's bytes follow one another in the file from `offset_` on, unless there are `picks_`.
  /// Then a record starts at every `pitch_` bytes from there, and the block is those parts of each
  /// record, which have `width_` bytes together, without the first `skipped_` bytes.
  std::size_t offset_ = 0;
  std::vector<Interval> picks_;
  std::size_t pitch_ = 0;
  /// The numbers of a signal in each record. 0 for FLAC.
  std::size_t run_ = 0;
  std::size_t width_ = 0;
  std::size_t skipped_ = 0;

  std::vector<PackedRows> rows_;
  std::optional<FlacWork> flac_;
};

}  // namespace planeflow::detail
