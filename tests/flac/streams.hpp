#pragma once

// Writes FLAC streams that use every part of the format, which no real encoder does.

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <planeflow/detail/flac.hpp>

namespace planeflow::test {

struct FlacSample {
  detail::FlacStream stream;
  std::vector<std::vector<std::int32_t>> channels;
  /// The marker and STREAMINFO.
  std::string metadata;
  std::vector<std::string> frames;
  /// Of each frame, with the CRC-8.
  std::vector<std::size_t> header_bytes;

  [[nodiscard]] std::size_t length() const { return channels[0].size(); }
  [[nodiscard]] std::string file() const;
  /// Makes both CRCs of a frame right again.
  void repair(std::size_t frame);
  /// Sets STREAMINFO's count of samples.
  void claim(std::size_t samples);
};

/// Any format of up to 24 bits, with blocks of up to `most_block` samples.
detail::FlacStream random_stream(std::mt19937& random, std::uint32_t most_block);

/// Draws the signal, and how each frame codes it.
FlacSample random_flac(std::mt19937& random, const detail::FlacStream& stream, std::size_t length);

}  // namespace planeflow::test
