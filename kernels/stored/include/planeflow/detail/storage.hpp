#pragma once

// How a source's signals lie in files. A job can then read the files' bytes straight into pinned
// slots, and leave it to its back end to make samples of them.

#include <cstddef>
#include <functional>
#include <optional>

#include <planeflow/bytes.hpp>
#include <planeflow/config.hpp>
#include <planeflow/detail/flac.hpp>
#include <planeflow/strided.hpp>

namespace planeflow::detail {

/// The frames of a FLAC file of up to 24 bits.
struct FlacFrames {
  FlacStream stream;
  /// From the first frame to the file's end.
  Interval bytes;
  /// Unless it is empty, it throws if a search could land in another stream with the same numbers.
  std::function<void()> before_search{};
};

/// A mean with less than this share of its channels' power, 30 dB below them, has cancelled.
constexpr double least_power_of_mean = 1e-3;

struct StoredSignal {
  /// Signals with one number share a file.
  std::size_t file = 0;

  /// Plain numbers, of which a complex sample has two, come in runs of `run`. The first run starts
  /// at the byte `offset`, and each other one `pitch` bytes after the one before.
  SampleFormat format{};
  std::size_t offset = 0;
  std::size_t run = 1;
  std::size_t pitch = 0;

  /// Or the signal is this channel of a FLAC stream, which lasts as long as the `Storage`.
  const FlacFrames* flac = nullptr;
  std::size_t channel = 0;

  /// The signal is the mean of so many channels that follow one another, from that one on.
  std::size_t terms = 1;

  [[nodiscard]] std::size_t run_bytes() const { return run * format.dtype.bytes; }
  /// The channel so many after the first.
  [[nodiscard]] StoredSignal term(std::size_t number) const {
    StoredSignal own = *this;
    if (flac != nullptr) own.channel += number;
    if (flac == nullptr) own.offset += number * run_bytes();
    own.terms = 1;
    return own;
  }

  friend bool operator==(const StoredSignal&, const StoredSignal&) = default;
};

/// What one file has of an item, which may run through several.
struct StoredPart {
  StoredSignal signal;
  /// The item's samples that it has. The first is the signal's sample 0.
  Interval held;
  /// Of the file's signal, which may go on beyond those.
  std::size_t length = 0;
};

/// Any number of threads may use it at once.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Empty if only the source's `read` is to give this item to such a back end.
  [[nodiscard]] virtual std::optional<StoredSignal> of(std::size_t item, Backend backend) const = 0;
  /// The same for the file that has this sample of an item of this length. `of` tells of the first.
  [[nodiscard]] virtual std::optional<StoredPart> part(std::size_t item, std::size_t length,
                                                       std::size_t /*sample*/,
                                                       Backend backend) const {
    const std::optional<StoredSignal> all = of(item, backend);
    return all ? std::optional(StoredPart{*all, {0, length}, length}) : std::nullopt;
  }
  /// Calls `read` with the open file. Throws if the file has changed.
  virtual void with_file(std::size_t file, const std::function<void(const Bytes&)>& read) const = 0;
};

}  // namespace planeflow::detail
