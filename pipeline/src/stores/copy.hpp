#pragma once

#include <cstddef>
#include <span>

namespace planeflow::detail {

/// What is known of a copy's destination.
enum class Destination {
  cached,    ///< Small enough to stay in the caches.
  streamed,  ///< Too large for them: reading its old contents first would be wasted.
  recycled,  ///< Used again and again, so that it stays in the last-level cache, but not in a
             ///< core's.
  fresh,     ///< Never touched: the kernel zeroes each page at the first store.
};

/// Copies in the quickest way for the destination. Call `finish_copies` before telling another
/// thread or a device about the result. `next` is what the following copy will read, if that lies
/// elsewhere.
void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, Destination destination,
                std::span<const std::byte> next = {});

/// Makes this thread's streaming stores visible.
void finish_copies();

}  // namespace planeflow::detail
