#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "schedule/ring.hpp"
#include "schedule/routing.hpp"
#include "schedule/sizing.hpp"

namespace planeflow::detail {

class DeviceJob;
class Lane;

/// One copy across the link: a slot's worth, or all of a slice that needs no slot.
struct Piece {
  enum class Way {
    staged,     ///< Through a slot.
    direct,     ///< Straight from or to the caller's pinned or device memory.
    inspected,  ///< Not copied at all, but shown to an inspector.
    count,      ///< The count of an `append`, through a slot, and into no store.
  };

  Way way = Way::staged;
  Store* store = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  /// Which of the flight's buffers it goes to or comes from, and where in that.
  std::size_t buffer = 0;
  std::size_t at = 0;

  std::byte* slot = nullptr;
  /// Of an upload's slot, which has room for each later one of its chunk.
  std::size_t slot_bytes = 0;
  /// The ring to which this piece has to give the slot back, if any.
  Ring* ring = nullptr;
  /// Fill or drain tasks that have not ended.
  std::size_t parts_left = 0;

  [[nodiscard]] bool needs_slot() const { return way == Way::staged || way == Way::count; }

  /// Returns whether the piece has what it needs now.
  bool take_slot(Ring& from, std::size_t size, std::size_t reach = SIZE_MAX) {
    if (!needs_slot() || slot != nullptr) return true;
    slot = from.take(size, reach);
    if (slot != nullptr) ring = &from;
    return slot != nullptr;
  }

  void release_slot() {
    if (ring != nullptr) std::exchange(ring, nullptr)->release(slot);
  }
};

/// A chunk on its way through a GPU, between its opening and its last drain: the buffers and copies
/// that it needs, and how far it has come. Its operations are the uploads, the launch and the
/// downloads, in that order. The dispatcher's lock guards it; the buffers belong to its `Issuer`.
struct Flight {
  /// An array on the device.
  struct Buffer {
    /// What it needs of the lane's memory; 0 if it lies elsewhere.
    std::size_t bytes = 0;
    std::byte* data = nullptr;
  };

  /// Buffer `i` holds binding `i`. These are its further ones.
  struct Argument {
    /// Of the first own element, and of that item's entry in the table.
    std::size_t own_at = 0;
    std::size_t table_at = 0;
    std::optional<std::size_t> table{};
    std::optional<std::size_t> samples{};
    std::optional<std::size_t> count{};
  };

  struct Zeros {
    std::size_t buffer = 0;
    std::size_t at = 0;
    std::size_t bytes = 0;
  };

  Flight(DeviceJob& owner, const JobState& job_state, const Routing& routing, const Sizes& sizes,
         const ChunkRange& chunk);

  /// Adds the downloads of an `append`, whose count has landed. Called in chunk order.
  void add_appended(const Piece& count);

  [[nodiscard]] std::size_t operations() const { return uploads.size() + 1 + downloads.size(); }
  [[nodiscard]] bool is_issued() const { return issued == operations() && counts_awaited == 0; }
  [[nodiscard]] bool is_off_device() const { return has_left_queue && markers == 0; }

  DeviceJob* const job;
  const JobState* const state;
  const ChunkRange range;
  const double opened;
  /// The device to which it also carries the job's constants.
  std::optional<std::size_t> carries_to;

  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  std::vector<Zeros> zeros;
  std::vector<Piece> uploads;
  /// Tasks refer to them while more are added.
  std::deque<Piece> downloads;

  /// The pieces before these have had their slot, or need none.
  std::size_t uploads_granted = 0;
  std::size_t downloads_granted = 0;
  /// The uploads before this have ended.
  std::size_t uploads_landed = 0;
  std::size_t counts_awaited = 0;

  Lane* lane = nullptr;
  /// So many of its operations are in the stream.
  std::size_t issued = 0;
  /// Issued or abandoned.
  bool has_left_queue = false;
  std::size_t markers = 0;
  std::size_t tasks = 0;

 private:
  std::size_t add_buffer(std::size_t bytes);
  template <class Pieces>
  void add_pieces(Pieces& pieces, Piece whole) const;
  void add_items(std::size_t binding);
  void add_windows(std::size_t binding);
  void add_edges(std::size_t binding, const Slice& slice);
  void add_partial_result(std::size_t binding);
  /// Where this slice of `store` lies packed on the job's own GPU; or else null, after its uploads
  /// into `buffer` have been added.
  std::byte* add_input(std::size_t binding, Store& store, const Slice& slice, std::size_t buffer);

  const Routing* routing_;
  std::size_t piece_bytes_;
};

}  // namespace planeflow::detail
