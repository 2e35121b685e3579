#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "schedule/manifest.hpp"
#include "schedule/third_lane.hpp"

namespace planeflow::detail {

class DeviceJob;
class Flight;
class Lane;

/// One upload, launch or download of a flight.
struct Operation {
  Flight* flight = nullptr;
  Report::Step step = Report::Step::kernel;
  /// Null for the launch.
  Piece* piece = nullptr;
  bool is_last_upload = false;
  bool is_last = false;
  /// Null unless the job is timed.
  std::shared_ptr<Event> begin{};
  /// Null if nobody needs to know of its end.
  std::shared_ptr<Event> end{};
  /// In a timed launch: where the stage has ended its decoding, if it has any.
  std::shared_ptr<Event> decoded{};
};

/// A chunk on its way through a GPU, between its opening and its last drain. Its operations are the
/// uploads, the launch and the downloads, in that order. `Staging` and its `Lane` tell it what has
/// happened, and it says what can happen next. The dispatcher's lock guards it; the buffers belong
/// to its `Issuer`.
class Flight : public Manifest {
 public:
  /// It passes through them in this order. The chunk of a failed job may skip some.
  enum class Phase {
    opened,      ///< It has no lane.
    queued,      ///< It waits on its lane.
    issuing,     ///< Some of its operations are in the stream.
    in_stream,   ///< All are, or all that will be, and their events are awaited.
    off_device,  ///< Only copies on the host may be left.
  };

  Flight(DeviceJob& owner, const ChunkRange& chunk);

  [[nodiscard]] Phase phase() const { return phase_; }
  /// Whether nothing runs or will run for it, so that it can retire.
  [[nodiscard]] bool has_ended() const {
    return parts_awaited_ == 0 &&
           (phase_ == Phase::off_device || (phase_ == Phase::opened && state->failure));
  }

  // Slots.

  /// Offers each upload that has not been granted to `grant`, in order, until that returns false.
  /// Returns whether all have been granted.
  template <class Grant>
  bool grant_uploads(const Grant& grant) {
    while (uploads_granted_ < uploads.size() && grant(uploads[uploads_granted_]))
      ++uploads_granted_;
    return uploads_granted_ == uploads.size();
  }

  /// The same for the downloads, of which more follow until the counts of its appends have landed.
  template <class Grant>
  bool grant_downloads(const Grant& grant) {
    while (downloads_granted_ < downloads.size() && grant(downloads[downloads_granted_]))
      ++downloads_granted_;
    return downloads_granted_ == downloads.size() && counts_awaited_ == 0;
  }

  /// What is changed in place comes back in the slots in which it went, so that one core's two
  /// copies of it stay in that core's cache. A chunk that still waits for slots cannot spare any.
  void return_in_same_slots();
  /// For a chunk that was abandoned: others have none left.
  void release_slots();

  // Copies on the host, each of a part of a piece.

  void begin_part(Piece& piece);
  /// Returns whether it was the piece's last.
  bool end_part(Piece& piece);

  // The lane.

  /// A chunk takes a lane only once it has filled an upload slot of its own. Without one it could
  /// hold up the very chunks that have them all.
  [[nodiscard]] bool is_ready_for_lane() const;
  void join(Lane& lane);
  /// Null while it is `opened`.
  [[nodiscard]] Lane* lane() const { return lane_; }

  /// The next operation, if it can go into the stream now.
  [[nodiscard]] std::optional<Operation> next_operation();
  /// Says that the next operation is in the stream, or has failed on the way there.
  void issued(bool has_event);
  [[nodiscard]] bool is_issued() const;
  /// Says that no more will be issued.
  void leave_queue();
  /// Says that an operation with an event has ended, and so have all before it.
  void land(const Operation& operation);

  DeviceJob* const job;
  const double opened;
  LaneTime time;

 private:
  [[nodiscard]] std::size_t operations() const { return uploads.size() + 1 + downloads.size(); }
  [[nodiscard]] bool can_launch() const;

  Phase phase_ = Phase::opened;
  Lane* lane_ = nullptr;
  /// The pieces before these have had their slot, or need none.
  std::size_t uploads_granted_ = 0;
  std::size_t downloads_granted_ = 0;
  /// The operations before the first are in the stream, and the uploads before the second have
  /// ended.
  std::size_t issued_ = 0;
  std::size_t uploads_landed_ = 0;
  /// What it waits for.
  std::size_t counts_awaited_;
  std::size_t events_awaited_ = 0;
  std::size_t parts_awaited_ = 0;
};

}  // namespace planeflow::detail
