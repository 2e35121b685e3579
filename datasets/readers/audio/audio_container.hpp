#pragma once

// What an audio file's container says of its length, which libsndfile does not pass on.

#include <cstddef>
#include <optional>

#include <planeflow/strided.hpp>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

struct AudioContainer {
  struct Extent {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };
  struct PlainSamples {
    std::size_t channels = 0;
    double rate = 0;
    DType type{};
  };

  /// Whether the frames are MPEG audio, bare, after tags or in a WAV file.
  bool is_mpeg = false;
  /// Where a native FLAC stream starts, after any tags.
  std::optional<std::size_t> flac_start{};
  /// Whether the file ends before its header or its last Ogg page says.
  bool is_cut = false;
  /// Whether another Ogg stream or another WAV file follows the first.
  bool is_chained = false;
  /// Whether there are more samples than the header counts, as in a WAV of over 4 GiB or from a
  /// pipe, or in a file whose header was never finished.
  bool is_longer = false;
  /// Whether the header of such a file gives a size that is simply wrong.
  bool is_stale = false;
  /// Where the samples really lie, without any metadata after them.
  std::optional<Extent> samples{};
  /// Set for a sound WAV file of the usual kinds, of which libsndfile has nothing more to say.
  std::optional<PlainSamples> plain{};
};

/// Says nothing of a format that it does not know, and throws only if the file cannot be read.
AudioContainer examine_audio(const OpenFile& file);

}  // namespace planeflow::datasets
