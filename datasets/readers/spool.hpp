#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "readers/spool_space.hpp"

namespace planeflow::datasets {

/// Signals that can only be decoded together, or only from their start. Each block of them is
/// decoded once, when it is first read, and is then kept: in memory if all are small, and else in a
/// temporary file without a name, on a disk if there is one. Any number of threads may read at
/// once.
class Spool {
 public:
  struct Plan {
    std::size_t signals = 1;
    std::size_t length = 0;
    std::size_t sample_bytes = sizeof(float);
    /// So many samples of each signal are decoded at a time.
    std::size_t block = 1;
    /// Whether one block must be decoded after the other. Else several may be at once.
    bool in_order = false;

    [[nodiscard]] std::size_t bytes() const { return signals * length * sample_bytes; }
  };
  /// Fills `to` with `count` samples from `first` on of one signal after the other. After it has
  /// thrown, it may be called for the same block again.
  using Decode = std::function<void(std::size_t first, std::size_t count, std::span<std::byte> to)>;

  /// Messages name `path`, the file that is decoded.
  Spool(const std::filesystem::path& path, const Plan& plan, Decode decode);
  /// In memory if `space` has no file.
  Spool(SpoolSpace space, const Plan& plan, Decode decode);

  void read(std::size_t signal, std::size_t first, std::span<std::byte> to);
  /// One that is `in_order` then holds no decoder any more.
  void decode_all();

  /// Whether one of this size is small, or leaves most of a disk's room to others.
  static bool has_room(std::size_t bytes);

 private:
  struct Block {
    std::mutex mutex;
    bool is_decoded = false;
  };

  [[nodiscard]] std::size_t length_of(std::size_t block) const;
  void require(std::size_t block);
  void decode(std::size_t block);

  Plan plan_;
  Decode decode_;
  std::vector<Block> blocks_;
  /// With `in_order`: how many blocks are decoded.
  std::atomic<std::size_t> decoded_ = 0;
  SpoolSpace space_;
  std::unique_ptr<std::byte[]> memory_;
};

}  // namespace planeflow::datasets
