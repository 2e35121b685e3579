#pragma once

// The header of a frame: RFC 9639, section 9.1.

#include <cstddef>
#include <cstdint>

#include <planeflow/detail/flac.hpp>

#include "flac/intrinsics.hpp"

namespace planeflow::detail::flac {

enum class Stereo : std::uint8_t { independent, left_side, side_right, mid_side };

struct Header {
  Interval samples;
  /// 0 if there is no header.
  std::uint32_t bytes = 0;
  Stereo stereo = Stereo::independent;
};

/// Gives zeros past its end.
class HeaderReader {
 public:
  PLANEFLOW_HOST_DEVICE HeaderReader(const std::byte* bytes, std::size_t size)
      : bytes_(bytes), size_(size) {}

  PLANEFLOW_HOST_DEVICE std::uint32_t take(std::uint32_t bytes = 1) {
    std::uint32_t value = 0;
    for (; bytes > 0; --bytes, ++taken_)
      value = value << 8U | (taken_ < size_ ? static_cast<std::uint32_t>(bytes_[taken_]) : 0);
    return value;
  }

  /// A number that is coded as a character is in UTF-8. Returns whether it is well formed.
  PLANEFLOW_HOST_DEVICE bool take_number(std::uint32_t most_bytes, std::uint64_t& number) {
    const std::uint32_t lead = take();
    const std::uint32_t ones = leading_zeros(~(lead << 24U));
    if (ones == 1 || ones > most_bytes) return false;
    number = lead & 0x7fU >> ones;
    for (std::uint32_t i = 1; i < ones; ++i) {
      const std::uint32_t byte = take();
      if (byte >> 6U != 2) return false;
      number = number << 6U | (byte & 0x3fU);
    }
    return true;
  }

  /// 0 for the reserved code.
  PLANEFLOW_HOST_DEVICE std::uint32_t take_block(std::uint32_t code) {
    if (code == 6 || code == 7) return take(code - 5) + 1;
    if (code < 2) return 192 * code;
    return (code < 6 ? 144U : 1U) << code;
  }

  /// Returns whether it is the stream's rate.
  PLANEFLOW_HOST_DEVICE bool take_rate(std::uint32_t code, std::uint32_t rate) {
    if (code == 0 || code == 15) return code == 0;
    if (code == 12) return take() * 1000 == rate;
    if (code > 12) return take(2) * (code == 13 ? 1 : 10) == rate;
    const std::uint32_t in_50_hz[] = {1764, 3528, 3840, 160, 320, 441, 480, 640, 882, 960, 1920};
    return in_50_hz[code - 1] * 50 == rate;
  }

  /// Returns whether it is that of all the bytes before it.
  PLANEFLOW_HOST_DEVICE bool take_crc() {
    if (++taken_ > size_) return false;
    std::uint32_t crc = 0;
    for (std::uint32_t i = 0; i < taken_; ++i) {
      crc ^= static_cast<std::uint32_t>(bytes_[i]);
      for (int bit = 0; bit < 8; ++bit) crc = crc << 1U ^ (crc >> 7U) * 0x107U;
    }
    return crc == 0;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint32_t taken() const { return taken_; }

 private:
  const std::byte* bytes_;
  std::size_t size_;
  std::uint32_t taken_ = 0;
};

/// The header with which `size` bytes start, if it is sound and fits the stream.
PLANEFLOW_HOST_DEVICE inline Header read_header(const FlacStream& stream, const std::byte* bytes,
                                                std::size_t size) {
  HeaderReader in(bytes, size);
  const std::uint32_t sync = in.take(2);
  if (sync >> 1U != 0x7ffc) return {};
  const std::uint32_t codes = in.take(2);
  const std::uint32_t layout = codes >> 4U & 15U;
  if (layout > 10 || (layout < 8 ? layout + 1 : 2) != stream.channels) return {};
  const std::uint32_t depth = codes >> 1U & 7U;
  // A byte for each code. Code 0 stands for the stream's bits, and code 3 is reserved.
  constexpr std::uint64_t bits_of_code = 0x20'18'14'10'00'0c'08'00;
  if ((codes & 1U) != 0 || (depth != 0 && (bits_of_code >> 8 * depth & 0xffU) != stream.bits))
    return {};

  // Streams from before the flag existed show their variable blocks only in STREAMINFO.
  const bool counts_samples = (sync & 1U) != 0 || stream.least_block != stream.most_block;
  std::uint64_t number = 0;
  if (!in.take_number(counts_samples ? 7 : 6, number)) return {};
  const std::uint64_t first = counts_samples ? number : number * stream.most_block;
  const std::uint32_t block = in.take_block(codes >> 12U);
  if (first < stream.origin || block == 0 || block > stream.most_block) return {};
  if (!in.take_rate(codes >> 8U & 15U, stream.sample_rate) || !in.take_crc()) return {};
  return {{first - stream.origin, block},
          in.taken(),
          layout < 8 ? Stereo::independent : static_cast<Stereo>(layout - 7)};
}

}  // namespace planeflow::detail::flac
