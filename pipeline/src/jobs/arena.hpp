#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include <planeflow/memory.hpp>

namespace planeflow::detail {

/// Memory that one chunk after another takes in pieces. It is kept between chunks, so a repeated
/// job allocates nothing. One thread at a time uses it.
class Arena {
 public:
  /// `quiesce` waits until no work uses the memory, and is called before any is freed.
  Arena(std::function<Owned(std::size_t)> allocate, std::function<void()> quiesce)
      : allocate_(std::move(allocate)), quiesce_(std::move(quiesce)) {}

  /// Takes everything back, and makes sure that the next `bytes` need no further allocation.
  void reset(std::size_t bytes);

  /// Aligned memory that no other call has got since `reset`.
  std::byte* take(std::size_t bytes);

  /// Takes a piece back early, if nothing has been taken from its block since.
  void give_back(const void* piece);

  void clear();

  [[nodiscard]] std::size_t capacity() const;

 private:
  struct Block {
    Owned memory;
    std::size_t bytes = 0;
    std::size_t used = 0;
  };
  struct Piece {
    const std::byte* data;
    std::size_t bytes;
  };

  std::vector<Block>::iterator block_with_room(std::size_t bytes);

  std::function<Owned(std::size_t)> allocate_;
  std::function<void()> quiesce_;
  std::vector<Block> blocks_;
  std::vector<Piece> pieces_;
};

}  // namespace planeflow::detail
