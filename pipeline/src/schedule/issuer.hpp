#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "jobs/lane_memory.hpp"
#include "report/annotator.hpp"
#include "schedule/device_job.hpp"

namespace planeflow::detail {

/// Where a lane is.
struct LanePlace {
  /// Among the pipeline's lanes, and their number.
  std::size_t lane = 0;
  std::size_t lanes = 0;
  /// The index of its device, and its own among that device's lanes.
  std::size_t device = 0;
  std::size_t on_device = 0;
};

/// A lane's stream and memory, and all calls on them. They belong to the one task that issues on
/// that lane, which holds no lock meanwhile. The stream's order is what protects the lane's buffers
/// from the next chunk.
class Issuer {
 public:
  Issuer(Device& device, DeviceMemory& device_memory, const LanePlace& place, Annotator* annotator);
  Issuer(const Issuer&) = delete;
  Issuer& operator=(const Issuer&) = delete;
  ~Issuer();

  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] Arena& arena() { return memory_.arena(); }

  /// Before a flight's first operation: gives it its buffers.
  void begin(Flight& flight);
  /// Makes what follows wait for an event of another stream.
  void wait_for(Event& event);
  /// Puts the operation into the stream, with its events if it is timed or `needs_end`.
  void enqueue(Operation& operation, bool needs_end);

 private:
  void place_shared(Flight& flight);
  void copy(const Operation& operation);
  void launch(Operation& operation);
  void reset_results(Flight& flight, const CudaChunk& chunk);
  void add_to_totals(const Flight& flight, const CudaChunk& chunk);

  Device* device_;
  DeviceMemory* device_memory_;
  LanePlace place_;
  Annotator* annotator_;
  std::unique_ptr<Stream> stream_;
  LaneMemory memory_;
  /// Those of the latest stage. It keeps its capacity for the next.
  std::vector<RawItems> arguments_;
  /// The timed event that ends the stream, if one does.
  std::shared_ptr<Event> last_end_;
};

}  // namespace planeflow::detail
