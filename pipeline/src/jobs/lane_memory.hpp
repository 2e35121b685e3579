#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <typeindex>

#include <planeflow/chunk.hpp>

#include "jobs/arena.hpp"

namespace planeflow::detail {

/// What a lane of either back end keeps between chunks: buffers, scratch and the stages' state.
class LaneMemory final : public LaneServices {
 public:
  LaneMemory(std::function<Owned(std::size_t)> allocate, const std::function<void()>& quiesce)
      : arena_(std::move(allocate), quiesce), quiesce_(quiesce) {}

  /// Ends the previous chunk's claim on scratch and state.
  void begin_chunk(std::size_t planned_bytes);

  Arena& arena() { return arena_; }
  void drop_state() { states_.clear(); }

  void* scratch(std::size_t bytes) override { return arena_.take(bytes); }
  void give_back(void* scratch) override { arena_.give_back(scratch); }
  void* state(std::type_index type, std::string_view key,
              const std::function<std::shared_ptr<void>()>& make) override;

 private:
  static constexpr std::size_t most_states = 64;

  struct State {
    std::type_index type;
    std::string key;
    std::shared_ptr<void> value;
  };

  Arena arena_;
  std::function<void()> quiesce_;
  /// The most recently used first.
  std::list<State> states_;
};

}  // namespace planeflow::detail
