// Each item starts with a control byte. Below 32, it counts the literal bytes that follow, less
// one. Otherwise the item repeats earlier output: the top 3 bits are its length less two, to which
// a further byte is added if they are all set. The other 5 bits and a last byte are how far back it
// starts, less one.

#include "readers/arrays/lzf.hpp"

#include <algorithm>

namespace planeflow::datasets {

std::optional<std::size_t> decode_lzf(std::span<const std::byte> from, std::span<std::byte> to) {
  std::size_t done = 0;
  const auto take = [&from] {
    const auto value = static_cast<std::size_t>(from.front());
    from = from.subspan(1);
    return value;
  };
  while (!from.empty()) {
    const std::size_t control = take();
    std::size_t length = control >> 5U;
    if (length == 0) {
      length = control + 1;
      if (length > from.size() || length > to.size() - done) return std::nullopt;
      std::copy_n(from.begin(), length, &to[done]);
      from = from.subspan(length);
    } else {
      if (from.size() < (length == 7 ? 2U : 1U)) return std::nullopt;
      length += 2 + (length == 7 ? take() : 0);
      const std::size_t distance = ((control & 31U) << 8U | take()) + 1;
      if (distance > done || length > to.size() - done) return std::nullopt;
      // The repeated bytes may be among those that this very item writes.
      for (std::size_t at = done; at < done + length; ++at) to[at] = to[at - distance];
    }
    done += length;
  }
  return done;
}

}  // namespace planeflow::datasets
