#pragma once

// Downloads through a ring of pinned slots, written by hand with spinning threads and no kernel. It
// shows what a host's memory allows, apart from any scheduler.

#include <cstddef>
#include <span>

#include "system.hpp"

namespace bench {

struct RingShape {
  std::size_t slot_bytes = 0;
  std::size_t slots = 0;
  /// Whether the threads drain with non-temporal stores.
  bool streaming = true;
  /// False lets the link and the threads run side by side, neither waiting for the other. What
  /// arrives is then right only because every slot gets the same bytes.
  bool in_step = true;
};

/// Fills `to`, which has to outlive the trial.
Trial ring_by_hand(const RingShape& shape, std::span<float> to);

}  // namespace bench
