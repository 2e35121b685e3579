#include "flac/streams.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <string_view>

namespace planeflow::test {
namespace {

using Values = std::vector<std::int64_t>;

class BitWriter {
 public:
  void put(std::uint64_t value, std::size_t bits) {
    for (; bits > 0; --bits, ++count_) {
      if (count_ % 8 == 0) bytes += '\0';
      if (bits <= 64 && (value >> (bits - 1) & 1U) != 0)
        bytes.back() = static_cast<char>(bytes.back() | 0x80 >> count_ % 8);
    }
  }
  void put_signed(std::int64_t value, std::size_t bits) {
    put(static_cast<std::uint64_t>(value), bits);
  }

  std::string bytes;

 private:
  std::size_t count_ = 0;
};

unsigned crc_of(std::string_view bytes, unsigned polynomial, unsigned bits) {
  unsigned crc = 0;
  for (const char byte : bytes) {
    crc ^= unsigned{static_cast<unsigned char>(byte)} << (bits - 8);
    for (int i = 0; i < 8; ++i) crc = crc << 1U ^ (crc >> (bits - 1)) * polynomial;
  }
  return crc;
}

std::uint64_t folded(std::int64_t value) {
  return static_cast<std::uint64_t>(value < 0 ? -2 * value - 1 : 2 * value);
}

class FrameWriter {
 public:
  FrameWriter(std::mt19937& random, const detail::FlacStream& stream)
      : random_(random), stream_(stream) {}

  /// The CRCs are left as zeros.
  void append_to(FlacSample& sample, std::size_t count) {
    const std::size_t layout = stream_.channels == 2 && below(4) > 0 ? 8 + below(3) : 0;
    put_header(stream_.origin + sample.length(), count, layout);
    sample.header_bytes.push_back(out_.bytes.size());
    std::vector<Values> coded;
    for (std::vector<std::int32_t>& channel : sample.channels) {
      coded.push_back(signal(count));
      for (const std::int64_t value : coded.back()) channel.push_back(std::int32_t(value));
    }
    for (std::size_t i = 0; layout != 0 && i < count; ++i) {
      const std::int64_t left = coded[0][i];
      const std::int64_t right = coded[1][i];
      coded[0][i] = layout == 8 ? left : layout == 9 ? left - right : (left + right) >> 1;
      coded[1][i] = layout == 9 ? right : left - right;
    }
    for (std::size_t i = 0; i < coded.size(); ++i)
      put_subframe(coded[i], stream_.bits + (layout != 0 && i == (layout == 9 ? 0 : 1) ? 1 : 0));
    sample.frames.push_back(out_.bytes + std::string(2, '\0'));
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  /// A tone in noise of any strength, which may clip, or a constant.
  Values signal(std::size_t count) {
    const auto half = double(std::int64_t{1} << (stream_.bits - 1));
    const double tone = half * double(below(120)) / 100;
    const double step = below(8) == 0 ? 0 : double(below(1000)) / 3000;
    const std::size_t noise = step == 0 ? 1 : std::size_t{1} << below(stream_.bits + 1);
    const std::size_t wasted = below(4) == 0 ? below(stream_.bits) : 0;
    Values values;
    for (std::size_t i = 0; i < count; ++i) {
      const double value =
          tone * std::cos(step * double(i)) + double(below(noise)) - double(noise) / 2;
      values.push_back(std::int64_t(std::clamp(value, -half, half - 1)) >> wasted << wasted);
    }
    return values;
  }

  template <std::size_t Count>
  std::size_t code_of(const std::array<std::size_t, Count>& table, std::size_t value) {
    const auto code = std::size_t(std::ranges::find(table, value) - table.begin());
    return code < Count && below(4) > 0 ? code : 0;
  }

  void put_header(std::size_t first, std::size_t count, std::size_t layout) {
    const bool is_variable = stream_.least_block != stream_.most_block;
    const std::size_t rate = stream_.sample_rate;
    std::size_t block_code = code_of<16>(
        {0, 192, 576, 1152, 2304, 4608, 0, 0, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768},
        count);
    if (block_code == 0) block_code = count <= 256 && below(2) == 0 ? 6 : 7;
    std::size_t rate_code = code_of<12>(
        {0, 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000}, rate);
    if (rate_code == 0 && below(2) == 0) rate_code = rate % 1000 == 0 ? 12 : rate < 65536 ? 13 : 14;
    out_.put(is_variable ? 0xfff9 : 0xfff8, 16);
    out_.put(block_code << 4U | rate_code, 8);
    out_.put(layout != 0 ? layout : stream_.channels - 1, 4);
    out_.put(code_of<8>({0, 8, 12, 0, 16, 20, 24, 32}, stream_.bits) << 1U, 4);
    const std::size_t number = is_variable ? first : first / stream_.most_block;
    std::size_t more = number < 128 ? 0 : (std::size_t(std::bit_width(number)) - 2) / 5;
    out_.put((more == 0 ? 0 : 0xff80U >> more) | number >> 6 * more, 8);
    while (more-- > 0) out_.put(0x80U | (number >> 6 * more & 0x3fU), 8);
    if (block_code == 6 || block_code == 7) out_.put(count - 1, 8 * (block_code - 5));
    if (rate_code == 12) out_.put(rate / 1000, 8);
    if (rate_code > 12) out_.put(rate_code == 13 ? rate : rate / 10, 16);
    out_.put(0, 8);
  }

  struct Predictor {
    Values taps;
    /// 0 for a fixed one.
    std::size_t precision = 0;
    std::size_t shift = 0;
  };

  Predictor predictor() {
    if (below(3) == 0)
      return {std::array<Values, 5>{{{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}}}[below(5)]};
    Predictor made{Values(1 + below(most_order_)), 1 + below(15)};
    made.shift = std::min<std::size_t>(made.precision - 1 + below(3), 15);
    const std::size_t range = std::size_t{1} << made.precision;
    for (std::int64_t& tap : made.taps) tap = std::int64_t(below(range)) - std::int64_t(range / 2);
    return made;
  }

  void put_subframe(Values values, std::size_t bits) {
    std::uint64_t all = std::uint64_t{1} << (bits - 1);
    for (const std::int64_t value : values) all |= static_cast<std::uint64_t>(value);
    const auto wasted = std::size_t(std::countr_zero(all));
    for (std::int64_t& value : values) value >>= static_cast<int>(wasted);
    bits -= wasted;
    const auto put_start = [&](std::size_t type, std::size_t plain_values) {
      out_.put(type << 1U | (wasted > 0 ? 1 : 0), 8);
      out_.put(1, wasted);
      for (std::size_t i = 0; i < plain_values; ++i) out_.put_signed(values[i], bits);
    };
    if (std::ranges::min(values) == std::ranges::max(values) && below(4) > 0)
      return put_start(0, 1);
    const auto [taps, precision, shift] = predictor();
    const std::size_t order = taps.size();
    if (order >= values.size() || below(10) == 0) return put_start(1, values.size());
    put_start(precision == 0 ? 8 + order : 31 + order, order);
    if (precision > 0) {
      out_.put((precision - 1) << 5U | shift, 9);
      for (const std::int64_t tap : taps) out_.put_signed(tap, precision);
    }
    Values residuals = values;
    for (std::size_t i = order; i < values.size(); ++i) {
      std::int64_t sum = 0;
      for (std::size_t k = 0; k < order; ++k) sum += taps[k] * values[i - 1 - k];
      residuals[i] -= sum >> shift;
    }
    put_residuals(residuals, order, bits > 10 || below(2) == 0 ? 5 : 4);
  }

  void put_residuals(const Values& residuals, std::size_t order, std::size_t parameter_bits) {
    std::size_t splits = below(std::size_t(std::countr_zero(residuals.size())) + 1);
    while (residuals.size() >> splits < order) --splits;
    out_.put((parameter_bits - 4) << 4U | splits, 6);
    const std::size_t size = residuals.size() >> splits;
    const std::size_t escape = (std::size_t{1} << parameter_bits) - 1;
    for (std::size_t end = size; end <= residuals.size(); end += size) {
      const auto part = std::span(residuals).first(end).subspan(std::max(end - size, order));
      std::uint64_t all = 0;
      for (const std::int64_t value : part) all |= folded(value);
      const auto width = std::size_t(std::bit_width(all));
      if (below(6) == 0) {
        out_.put(escape << 5U | width, parameter_bits + 5);
        for (const std::int64_t value : part) out_.put_signed(value, width);
        continue;
      }
      // Now and then the parameter is so small that codes span several words.
      const std::size_t spare = below(below(16) == 0 ? 8 : 4);
      const std::size_t parameter = std::min(width - std::min(width, spare), escape - 1);
      out_.put(parameter, parameter_bits);
      for (const std::int64_t value : part) {
        out_.put(1, (folded(value) >> parameter) + 1);
        out_.put(folded(value), parameter);
      }
    }
  }

  std::mt19937& random_;
  detail::FlacStream stream_;
  /// The same in a whole stream, so that a GPU's warps take each form of the predictor.
  std::size_t most_order_ = std::array<std::size_t, 3>{8, 12, 32}[stream_.most_block % 3];
  BitWriter out_;
};

}  // namespace

std::string FlacSample::file() const {
  std::string bytes = metadata;
  for (const std::string& frame : frames) bytes += frame;
  return bytes;
}

void FlacSample::repair(std::size_t frame) {
  std::string& bytes = frames[frame];
  const std::size_t header = header_bytes[frame];
  if (bytes.size() < header + 2) return;
  bytes[header - 1] = static_cast<char>(crc_of(bytes.substr(0, header - 1), 0x107, 8));
  bytes.resize(bytes.size() - 2);
  const unsigned crc = crc_of(bytes, 0x18005, 16);
  bytes += {static_cast<char>(crc >> 8U), static_cast<char>(crc)};
}

void FlacSample::claim(std::size_t samples) {
  BitWriter out;
  out.put(0x664c6143'80000022, 64);
  out.put(stream.least_block << 16U | stream.most_block, 32);
  const auto least = std::ranges::min_element(frames, {}, &std::string::size);
  out.put(least == frames.end() ? 0 : least->size(), 24);
  out.put(0, 24);
  out.put(stream.sample_rate << 8U | (stream.channels - 1) << 5U | (stream.bits - 1), 28);
  out.put(samples, 36);
  out.put(0, 128);
  metadata = out.bytes;
}

detail::FlacStream random_stream(std::mt19937& random, std::uint32_t most_block) {
  const auto below = [&](std::size_t end) { return std::uint32_t(random() % end); };
  constexpr std::array<std::uint32_t, 15> rates{88200, 176400, 192000, 8000,   16000,
                                                22050, 24000,  32000,  44100,  48000,
                                                96000, 11025,  12000,  352800, 1};
  detail::FlacStream stream;
  stream.channels = 1 + below(below(3) == 0 ? 8 : 2);
  stream.bits = below(2) == 0 ? 4 + below(21) : 8 + 4 * below(5);
  stream.sample_rate = rates[below(rates.size())];
  stream.most_block = 16 + below(most_block - 15);
  if (below(2) == 0) stream.most_block = std::bit_floor(stream.most_block);
  if (below(3) == 0 && stream.most_block >= 576)
    stream.most_block = 576 * std::bit_floor(stream.most_block / 576);
  stream.least_block = below(3) == 0 ? 16 + below(stream.most_block - 15) : stream.most_block;
  if (below(5) == 0) stream.origin = std::uint64_t{stream.most_block} << below(20);
  return stream;
}

FlacSample random_flac(std::mt19937& random, const detail::FlacStream& stream, std::size_t length) {
  FlacSample sample{.stream = stream};
  sample.channels.resize(stream.channels);
  sample.claim(length);
  while (sample.length() < length) {
    const std::size_t block =
        stream.least_block + random() % (stream.most_block - stream.least_block + 1);
    FrameWriter(random, stream).append_to(sample, std::min(block, length - sample.length()));
    sample.repair(sample.frames.size() - 1);
  }
  return sample;
}

}  // namespace planeflow::test
