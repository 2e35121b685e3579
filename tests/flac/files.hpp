#pragma once

#include <string>
#include <vector>

#include "flac/streams.hpp"
#include "readers/audio/audio_decoder.hpp"
#include "support/rig.hpp"

namespace planeflow::test {

/// Some samples of all channels, one after the other, each over 2^(bits-1).
using Rows = std::vector<std::vector<float>>;

inline std::mt19937 seeded() {
  return std::mt19937(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
}

inline Rows rows_of(const FlacSample& sample, Interval samples) {
  Rows rows;
  for (const std::vector<std::int32_t>& channel : sample.channels) {
    rows.emplace_back();
    for (std::size_t i = samples.first; i < samples.end(); ++i)
      rows.back().push_back(float(channel[i]) / float(1U << (sample.stream.bits - 1)));
  }
  return rows;
}

/// Through libFLAC, as the audio reader does it. Throws if the file does not give them.
inline Rows read_rows(const std::filesystem::path& path, Interval samples) {
  auto decoder = datasets::open_audio(datasets::Location(path));
  const std::size_t channels = decoder->channels;
  std::size_t skipped = 0;
  if (samples.first > 0 && !decoder->seek(samples.first)) {
    decoder = datasets::open_audio(datasets::Location(path));
    skipped = samples.first;
  }
  std::vector<float> frames((skipped + samples.count) * channels);
  if (decoder->read(std::span(frames)) != skipped + samples.count)
    throw Error(Kind::invalid_data, path.string() + " is damaged or cut short");
  Rows rows(channels, std::vector<float>(samples.count));
  for (std::size_t i = 0; i < samples.count * channels; ++i)
    rows[i % channels][i / channels] = frames[skipped * channels + i];
  return rows;
}

/// The whole, or any part that is not empty.
inline Interval random_part(std::mt19937& random, std::size_t length) {
  const std::size_t first = random() % 3 == 0 ? 0 : random() % length;
  return {first, random() % 3 == 0 ? length - first : 1 + random() % (length - first)};
}

}  // namespace planeflow::test
