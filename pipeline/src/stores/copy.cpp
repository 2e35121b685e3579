#include "stores/copy.hpp"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

// Sanitizers cannot see streaming stores.
#if defined(__SSE2__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)

constexpr std::size_t line_bytes = 64;
/// One core copies no faster than it can keep loads in flight, and the hardware's prefetcher stops
/// at each page's end. So four pages are copied side by side, while the next four are fetched.
constexpr std::size_t batch_bytes = 4 * page_bytes;

void fetch(const std::byte* address) { __builtin_prefetch(address, 0, 2); }

/// SSE2 is part of every x86-64.
void stream_line(std::byte* to, const std::byte* from) {
  for (std::size_t i = 0; i < line_bytes; i += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
  }
}

[[gnu::target("avx512f")]] void stream_wide_line(std::byte* to, const std::byte* from) {
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
}

template <auto copy_line>
void stream_batch(std::byte* to, const std::byte* from) {
  for (std::size_t line = 0; line < page_bytes; line += line_bytes) {
    for (std::size_t at = line; at < batch_bytes; at += page_bytes) {
      fetch(from + batch_bytes + at);
      copy_line(to + at, from + at);
    }
  }
}

[[gnu::target("avx512f"), gnu::flatten]] void stream_wide_batch(std::byte* to,
                                                                const std::byte* from) {
  stream_batch<stream_wide_line>(to, from);
}

/// Returns how many bytes it has copied, after which the destination is aligned.
std::size_t copy_up_to_line(std::byte* to, const std::byte* from, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(to);
  const std::size_t head = std::min(bytes, round_up(address, line_bytes) - address);
  std::memcpy(to, from, head);
  return head;
}

/// A shorter copy would mostly wait for its first loads, so it fetches the next copy's bytes.
constexpr std::size_t shortest_batched = 128 * KiB;

void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes,
                  std::span<const std::byte> next) {
  std::size_t done = copy_up_to_line(to, from, bytes);
  if (bytes < shortest_batched && !next.empty()) {
    fetch(next.data());
    fetch(&next.back());
    for (; done + line_bytes <= bytes && done < next.size(); done += line_bytes) {
      fetch(&next[done]);
      stream_line(to + done, from + done);
    }
  }
  const auto copy_batch =
      __builtin_cpu_supports("avx512f") ? stream_wide_batch : stream_batch<stream_line>;
  for (; done + batch_bytes <= bytes; done += batch_bytes) copy_batch(to + done, from + done);
  for (; done + line_bytes <= bytes; done += line_bytes) {
    fetch(from + done + page_bytes);
    stream_line(to + done, from + done);
  }
  std::memcpy(to + done, from + done, bytes - done);
}

[[gnu::target("avx512f,prfchw")]] void recycle_wide(std::byte* to, const std::byte* from,
                                                    std::size_t bytes,
                                                    std::span<const std::byte> next) {
  std::size_t done = copy_up_to_line(to, from, bytes);
  const std::size_t with_next = bytes < shortest_batched ? next.size() : 0;
  for (; done + line_bytes <= bytes; done += line_bytes) {
    fetch(done < with_next ? &next[done] : from + done + page_bytes);
    __builtin_prefetch(to + done + page_bytes / 2, 1);
    _mm512_store_si512(to + done, _mm512_loadu_si512(from + done));
  }
  std::memcpy(to + done, from + done, bytes - done);
}

/// Ordinary stores, whose lines are asked for early as well.
void recycle_bytes(std::byte* to, const std::byte* from, std::size_t bytes,
                   std::span<const std::byte> next) {
  if (__builtin_cpu_supports("avx512f")) return recycle_wide(to, from, bytes, next);
  std::memcpy(to, from, bytes);
}

#else

void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes,
                  std::span<const std::byte> /*next*/) {
  std::memcpy(to, from, bytes);
}

constexpr auto recycle_bytes = stream_bytes;

#endif

/// The kernel zeroes a huge page towards the address that faulted, so this much of its start is
/// still in the core's cache. Ordinary stores overwrite those zeros before they cost a trip to
/// memory, whereas streaming stores would have to evict them first.
constexpr std::size_t still_cached_bytes = 512 * KiB;

}  // namespace

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, Destination destination,
                std::span<const std::byte> next) {
  if (bytes == 0) return;
  if (destination == Destination::recycled) return recycle_bytes(to, from, bytes, next);
  std::size_t plain = destination == Destination::cached ? bytes : 0;
  if (destination == Destination::fresh) plain = std::min(bytes, still_cached_bytes);
  if (plain > 0) std::memcpy(to, from, plain);
  if (plain < bytes) stream_bytes(to + plain, from + plain, bytes - plain, next);
}

void finish_copies() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace planeflow::detail
