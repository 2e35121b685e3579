#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace planeflow::datasets {

/// Gathers the items that arrive in very short rows, as spectra of long spans do, so that each
/// becomes one write to its file. Any thread may call `add`.
class ShortWrites {
 public:
  /// Returns nothing if the caller should write these bytes of an item of `size` bytes as they are.
  /// Otherwise it keeps them, and returns all of the item's bytes with the last, and else none.
  std::optional<std::vector<std::byte>> add(std::size_t item, std::size_t size, std::size_t offset,
                                            std::span<const std::byte> bytes) {
    if (bytes.size() == size) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = unfinished_.try_emplace(item, Item{size});
    Item& own = entry->second;
    if (is_new && bytes.size() <= longest_short_write && held_bytes_ + size <= most_held_bytes) {
      own.bytes.resize(size);
      held_bytes_ += size;
    }
    std::optional<std::vector<std::byte>> result;
    if (!own.bytes.empty()) {
      std::ranges::copy(bytes, own.bytes.data() + offset);
      result.emplace();
    }
    own.missing -= bytes.size();
    if (own.missing > 0) return result;
    held_bytes_ -= own.bytes.size();
    if (result) result = std::move(own.bytes);
    unfinished_.erase(entry);
    return result;
  }

 private:
  static constexpr std::size_t longest_short_write = 256;
  static constexpr std::size_t most_held_bytes = std::size_t{64} << 20U;

  struct Item {
    std::size_t missing = 0;
    /// Empty if the item is not gathered.
    std::vector<std::byte> bytes{};
  };

  std::mutex mutex_;
  std::map<std::size_t, Item> unfinished_;
  std::size_t held_bytes_ = 0;
};

}  // namespace planeflow::datasets
