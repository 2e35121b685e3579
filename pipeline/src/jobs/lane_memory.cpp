#include "jobs/lane_memory.hpp"

#include <algorithm>

namespace planeflow::detail {

void LaneMemory::begin_chunk(std::size_t planned_bytes) {
  if (states_.size() > most_states) {
    quiesce_();
    while (states_.size() > most_states) states_.pop_back();
  }
  arena_.reset(planned_bytes);
}

void* LaneMemory::state(std::type_index type, std::string_view key,
                        const std::function<std::shared_ptr<void>()>& make) {
  const auto found = std::ranges::find_if(
      states_, [&](const State& state) { return state.type == type && state.key == key; });
  if (found == states_.end()) {
    states_.push_front({type, std::string(key), make()});
  } else {
    states_.splice(states_.begin(), states_, found);
  }
  return states_.front().value.get();
}

}  // namespace planeflow::detail
