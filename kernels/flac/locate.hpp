#pragma once

// Finds the frames that hold a work's samples. A header says which samples its frame holds, so each
// goes straight into a bucket, and nothing has to be sorted. Bytes that only look like the header
// of a wanted frame get the work refused; random bytes do that about once in 100 GB.

#include "common/intervals.hpp"
#include "flac/tables.hpp"

namespace planeflow::detail::flac {

/// Of the frame that starts at sample `first`, and holds wanted samples.
PLANEFLOW_HOST_DEVICE inline std::size_t bucket_of(const Task& task, std::size_t first) {
  const std::size_t wanted = task.work.samples.first;
  return task.first_bucket + (first <= wanted ? 0 : 1 + (first - wanted - 1) / task.bucket_samples);
}

PLANEFLOW_HOST_DEVICE inline Header header_at(const FlacWork& work, std::size_t offset) {
  return read_header(work.stream, work.bytes + offset, work.byte_count - offset);
}

/// Bit 31 - i is set if byte i may start a sync code, which is 0xfff8 or 0xfff9.
PLANEFLOW_HOST_DEVICE inline std::uint32_t possible_syncs(const Quad<std::uint32_t>& quad) {
  std::uint32_t found = 0;
  PLANEFLOW_FLAC_UNROLL
  for (std::uint32_t i = 0; i < 4; ++i) {
    const std::uint32_t following = funnel(i < 3 ? quad.words[i + 1] : 0xf8, quad.words[i], 24);
    const std::uint32_t mismatch = ~quad.words[i] | ((following & 0xfefefefeU) ^ 0xf8f8f8f8U);
    const std::uint32_t zero_bytes = (mismatch - 0x01010101U) & ~mismatch & 0x80808080U;
    // The product gathers a bit of each byte in its top four bits.
    found |= ((zero_bytes >> 7U) * 0x80402010U & 0xf0000000U) >> 4 * i;
  }
  return found;
}

/// Puts the headers that start in one quad of a task's bytes into their buckets.
PLANEFLOW_HOST_DEVICE inline void find_headers(const Tables& tables, Task& task, std::size_t quad) {
  const FlacWork& work = task.work;
  if (quad * quad_bytes >= work.byte_count) return;
  for (std::uint32_t syncs = possible_syncs(load_quad(work.bytes, quad)); syncs != 0;) {
    const std::uint32_t byte = leading_zeros(syncs);
    syncs ^= 0x80000000U >> byte;
    const std::size_t offset = quad * quad_bytes + byte;
    if (offset >= work.byte_count) return;
    const Interval samples = header_at(work, offset).samples;
    if (overlap(samples, work.samples).count == 0) continue;
    if (!claim(tables.buckets[bucket_of(task, samples.first)], offset + 1)) task.is_refused = 1;
  }
}

/// Lists a bucket's frame, if it is the last or the frame with the next samples comes after it.
PLANEFLOW_HOST_DEVICE inline void link_frame(const Tables& tables, std::size_t bucket) {
  const std::size_t owner = tables.owner(&Task::first_bucket, bucket);
  Task& task = tables.tasks[owner];
  const FlacWork& work = task.work;
  const std::size_t ordinal = bucket - task.first_bucket;
  if (tables.buckets[bucket] == 0) {
    if (ordinal == 0) task.is_refused = 1;
    return;
  }
  Frame frame;
  frame.task = owner;
  frame.begin = tables.buckets[bucket] - 1;
  frame.header = header_at(work, frame.begin);
  const Interval samples = frame.header.samples;
  frame.is_last = samples.end() >= work.samples.end();
  frame.end = work.byte_count;
  if (!frame.is_last) {
    const Counter next = tables.buckets[bucket_of(task, samples.end())];
    if (next <= frame.begin + 1 || header_at(work, next - 1).samples.first != samples.end()) {
      task.is_refused = 1;
      return;
    }
    frame.end = next - 1;
  }
  frame.subframe = task.first_subframe + ordinal * work.stream.channels;
  const std::size_t place = samples.first + work.stream.most_block - work.samples.first;
  frame.first_value = task.first_value + (place / value_group + ordinal) * value_group;
  fetch_add(task.linked_samples, overlap(samples, work.samples).count);
  tables.frames[fetch_add(*tables.frame_count, 1)] = frame;
}

}  // namespace planeflow::detail::flac
