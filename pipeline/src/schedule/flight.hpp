#pragma once

// The state of the device back end. The dispatcher's lock guards all of it, but for a lane's
// stream and memory, which belong to the one task that issues on that lane.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "device/device.hpp"
#include "jobs/job_state.hpp"
#include "jobs/lane_memory.hpp"
#include "schedule/device_memory.hpp"
#include "staging/ring.hpp"

namespace planeflow::detail {

class DeviceBackend;
struct DeviceJob;
struct Lane;

/// One array that a chunk has on the device: a binding's data, or a ragged binding's offsets.
struct Port {
  std::size_t binding = 0;
  bool is_table = false;
  Report::Mode mode = Report::Mode::staged;
  /// Null for a resident.
  Store* store = nullptr;
  /// Under zero-copy, the address at which kernels reach the binding.
  std::byte* mapped = nullptr;
};

/// One copy across the link: a slot's worth, or all of a window that needs no slot.
struct Piece {
  std::size_t port = 0;
  /// In the port's store.
  std::size_t offset = 0;
  std::size_t bytes = 0;
  bool staged = false;
  std::byte* slot = nullptr;
  /// The ring to which this piece has to give the slot back, if any.
  Ring* ring = nullptr;
  /// Fill or drain tasks that have not ended.
  std::size_t parts_left = 0;

  /// Returns whether the piece has what it needs now.
  bool take_slot(Ring& from, std::size_t slot_bytes, std::size_t reach = SIZE_MAX) {
    if (!staged || slot != nullptr) return true;
    slot = from.take(slot_bytes, reach);
    if (slot != nullptr) ring = &from;
    return slot != nullptr;
  }

  void release_slot() {
    if (ring != nullptr) std::exchange(ring, nullptr)->release(slot);
  }
};

/// A chunk between its opening and its last drain.
struct Flight {
  DeviceJob* job = nullptr;
  ChunkRange range;
  double opened = 0;
  /// The device to which it also carries the job's constants.
  std::optional<std::size_t> carries_to{};
  /// For each port: what it needs, and where that is on the device.
  std::vector<Window> windows{};
  std::vector<std::byte*> buffers{};

  std::vector<Piece> uploads{};
  std::vector<Piece> downloads{};
  /// The size of each of its upload slots.
  std::size_t upload_slot_bytes = 0;
  /// The pieces before these have had their slot, or need none.
  std::size_t uploads_granted = 0;
  std::size_t downloads_granted = 0;

  /// The uploads before this have ended.
  std::size_t uploads_landed = 0;

  Lane* lane = nullptr;
  /// Its operations are the uploads, the launch and the downloads; so many are in the stream.
  std::size_t issued = 0;
  /// Whether it has left its lane's queue, issued or abandoned.
  bool dequeued = false;
  std::size_t markers = 0;
  std::size_t tasks = 0;

  [[nodiscard]] std::size_t operations() const { return uploads.size() + 1 + downloads.size(); }
  [[nodiscard]] bool off_device() const { return dequeued && markers == 0; }
};

/// An operation that is in a stream, and whose end has not been seen.
struct Marker {
  Flight* flight = nullptr;
  Report::Step step = Report::Step::kernel;
  /// Null for the launch.
  Piece* piece = nullptr;
  /// Null unless the job is timed.
  std::shared_ptr<Event> begin{};
  std::shared_ptr<Event> end{};
};

struct Lane {
  Lane(std::size_t lane_index, std::size_t device_index, std::unique_ptr<Stream> lane_stream,
       const std::shared_ptr<DeviceMemory>& device_memory)
      : index(lane_index),
        device(device_index),
        stream(std::move(lane_stream)),
        memory([device_memory](std::size_t bytes) { return device_memory->allocate(bytes); },
               [this] { stream->synchronize(); }) {}

  const std::size_t index;
  const std::size_t device;
  const std::unique_ptr<Stream> stream;
  LaneMemory memory;
  /// The device memory that is counted as this lane's, allocated or not.
  std::size_t promised = 0;

  /// Chunks that are not yet fully issued. The first has the lane's buffers.
  std::deque<Flight*> queue;
  bool issuing = false;
  /// The weight of the chunks that are queued here or on the device.
  std::size_t load = 0;

  /// The timed event that ends the stream, if one does. It belongs to the task that issues.
  std::shared_ptr<Event> last_end;

  std::deque<Marker> markers;
  bool collecting = false;
  /// Counts callbacks, so that one that comes at an awkward moment is not missed.
  std::size_t rung = 0;
};

/// Device memory for one job's constants. Later jobs reuse it.
struct Holding {
  Owned memory{};
  std::size_t allocated = 0;
  std::size_t promised = 0;
  bool in_use = false;
};

/// What a job has on one device.
struct JobOnDevice {
  Holding* constants = nullptr;
  /// Where they are, once the chunk that carries them has begun to issue.
  std::byte* constants_data = nullptr;
  bool constants_landed = false;
  /// The lane, among this device's, that the job's next chunk takes.
  std::optional<std::size_t> turn{};
};

struct DeviceJob final : Execution {
  DeviceJob(DeviceBackend& owner, JobState& job_state) : backend(&owner), state(&job_state) {}

  void advance() override;
  [[nodiscard]] bool needs_polling() const override { return true; }
  void poll(Lock& lock) override;

  DeviceBackend* backend;
  JobState* state;

  // Fixed before the first task.
  std::vector<Port> ports;
  std::vector<std::unique_ptr<Store>> table_stores;
  std::vector<BoundData> tables;
  std::vector<std::shared_ptr<void>> pins;
  std::size_t constant_bytes = 0;
  /// The most that one slot carries, and that one task copies.
  std::size_t piece_bytes = 0;
  std::size_t part_bytes = 0;
  /// Of each chunk, on its lane.
  std::size_t weight = 1;
  /// The most chunks in flight, and the bytes of each ring that they can use.
  std::size_t window = 0;
  std::size_t upload_room = 0;
  std::size_t download_room = 0;
  /// How much of the download ring it keeps to, however far other jobs have grown that.
  std::size_t download_reach = SIZE_MAX;

  bool listed = false;
  /// Blocks of the rings that its tasks are allocating.
  std::size_t blocks_coming = 0;
  std::vector<JobOnDevice> on_devices;
  std::optional<ChunkRange> next;
  /// In chunk order. The first `assigned` have a lane.
  std::deque<Flight> flights;
  std::size_t assigned = 0;
};

}  // namespace planeflow::detail
