#pragma once

// What the decoder's passes hand to each other, and where that lies in the scratch.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "flac/decode.hpp"
#include "flac/frame_header.hpp"

namespace planeflow::detail::flac {

constexpr std::uint32_t most_order = 32;
/// The values of a subframe are aligned and padded to a multiple of this.
constexpr std::uint32_t value_group = 16;
/// A work's bytes are searched for headers in pieces of so many quads.
constexpr std::uint32_t piece_quads = 1024;

/// A work, with its places in the tables and its verdict.
struct Task {
  FlacWork work;
  std::size_t first_piece = 0;
  std::size_t first_bucket = 0;
  std::size_t first_subframe = 0;
  std::size_t first_value = 0;
  /// From the values of one channel to those of the next.
  std::size_t channel_stride = 0;
  /// No two frames of a sound stream start within so many samples.
  std::uint32_t bucket_samples = 0;

  /// Set by any pass that has a doubt.
  std::uint32_t is_refused = 0;
  /// The wanted samples in all linked frames. A stray frame makes them too many.
  Counter linked_samples = 0;
};

struct Frame {
  Header header;
  std::size_t task = 0;
  /// In the work's bytes. Until the frame has been read, `end` is where the next frame starts, or
  /// for the last frame the end of the bytes.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Of channel 0.
  std::size_t subframe = 0;
  std::size_t first_value = 0;
  bool is_last = false;
  /// Whether its subframes and `end` have been read, and are sound.
  bool is_read = false;
};

/// Every kind of subframe, as a linear predictor.
struct Subframe {
  /// The first is for the latest sample. Only `order` of them are set.
  std::int16_t taps[most_order];
  std::uint8_t order;
  std::uint8_t shift;
  /// Of a sample, without the wasted ones.
  std::uint8_t bits;
  std::uint8_t wasted_bits;
};

enum class Output : std::uint8_t { int16, float32, float64 };

struct Tables {
  Task* tasks = nullptr;
  std::size_t task_count = 0;
  /// 1 more than the offset of the header whose first sample falls into each, or 0.
  Counter* buckets = nullptr;
  std::size_t bucket_count = 0;
  /// It directly follows the buckets, and starts at 0 as they do.
  Counter* frame_count = nullptr;
  /// In any order. There is room for one in each bucket.
  Frame* frames = nullptr;
  Subframe* subframes = nullptr;
  /// Residuals, and then samples.
  std::int32_t* values = nullptr;
  std::size_t piece_count = 0;
  std::uint32_t most_channels = 0;
  Output output = Output::int16;

  /// The task that owns a piece or a bucket. `first` is `&Task::first_piece` or `first_bucket`.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t owner(std::size_t Task::* first,
                                                        std::size_t index) const {
    std::size_t low = 0;
    for (std::size_t high = task_count; high - low > 1;) {
      const std::size_t middle = (low + high) / 2;
      (tasks[middle].*first <= index ? low : high) = middle;
    }
    return low;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::int32_t* values_of(const Frame& frame,
                                                              std::uint32_t channel) const {
    return values + frame.first_value + channel * tasks[frame.task].channel_stride;
  }
};

struct Layout {
  /// To be copied to `tables.tasks`, and back after the passes.
  std::vector<Task> tasks;
  Tables tables;
};

/// Touches neither the scratch nor the works' memory.
Layout lay_out(std::span<const FlacWork> works, DType type, Span<std::byte> scratch);

std::vector<std::size_t> refused_works(std::span<const Task> tasks);

}  // namespace planeflow::detail::flac
