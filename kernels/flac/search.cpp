// Finds the frame that holds a sample, by interpolating between the frames that are known.

#include <algorithm>
#include <cstring>

#include <planeflow/detail/flac.hpp>
#include <planeflow/detail/sizes.hpp>

#include "flac/frame_header.hpp"

namespace planeflow::detail {
namespace {

class FlacSearch {
 public:
  FlacSearch(const FlacStream& stream, Interval frames, std::size_t length, std::size_t sample)
      : stream_(stream),
        file_end_(frames.end()),
        sample_(sample),
        low_{frames.first, {0, 0}},
        high_{frames.end(), {length, 0}},
        from_(frames.first),
        to_(frames.end()) {}

  void run(const ReadAt& read) {
    constexpr int most_steps = 64;
    constexpr std::size_t most_window = 4 * MiB;
    const double frame_bytes = bytes_per_sample() * stream_.most_block;
    auto window = static_cast<std::size_t>(std::clamp<double>(4 * frame_bytes, 4 * KiB, 256 * KiB));
    for (int step = 0; step < most_steps && !is_found() && from_ < to_; ++step) {
      // Interpolation alone creeps where the bit rate is very uneven.
      const std::size_t middle = step > 3 && step % 2 == 0 ? from_ + (to_ - from_) / 2 : guess();
      const std::size_t count = std::min(window, to_ - from_);
      const std::size_t first =
          std::clamp(middle - std::min(middle, count / 2), from_, to_ - count);
      if (narrow({first, count}, read)) continue;
      if (count < window || window >= most_window) return;
      window *= 4;
    }
  }

  /// No later than the frame that holds the sample.
  [[nodiscard]] std::size_t lower_bound() const { return low_.offset; }
  /// No earlier than that frame.
  [[nodiscard]] std::size_t upper_bound() const { return is_found() ? low_.offset : high_.offset; }

 private:
  [[nodiscard]] bool is_found() const { return sample_ < low_.samples.end(); }

  [[nodiscard]] double bytes_per_sample() const {
    return static_cast<double>(high_.offset - low_.offset) /
           static_cast<double>(high_.samples.first - low_.samples.first);
  }

  [[nodiscard]] std::size_t guess() const {
    const std::size_t ahead = sample_ - low_.samples.first;
    const std::size_t to_header = ahead - std::min<std::size_t>(ahead, stream_.most_block / 2);
    return low_.offset +
           static_cast<std::size_t>(static_cast<double>(to_header) * bytes_per_sample());
  }

  /// Takes in the headers that start in `window`. Returns whether any was of use.
  bool narrow(Interval window, const ReadAt& read) {
    bytes_.resize(std::min(window.count + most_flac_header_bytes, file_end_ - window.first));
    read(window.first, bytes_);
    bool has_low = false;
    for (FlacFrameStart frame : flac_frame_starts(stream_, bytes_)) {
      if (frame.offset >= window.count || is_found()) break;
      if (frame.samples.first < low_.samples.end() || frame.samples.first >= high_.samples.first)
        continue;
      frame.offset += window.first;
      if (frame.samples.first > sample_) {
        high_ = frame;
        to_ = has_low ? from_ : window.first;
        return true;
      }
      low_ = frame;
      from_ = window.end();
      has_low = true;
    }
    return has_low;
  }

  FlacStream stream_;
  std::size_t file_end_;
  std::size_t sample_;
  /// The nearest known frames that start no later than the sample, and later.
  FlacFrameStart low_;
  FlacFrameStart high_;
  /// The bytes in which the wanted header may still start.
  std::size_t from_;
  std::size_t to_;
  std::vector<std::byte> bytes_;
};

}  // namespace

std::vector<FlacFrameStart> flac_frame_starts(const FlacStream& stream,
                                              std::span<const std::byte> bytes) {
  std::vector<FlacFrameStart> starts;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const void* const sync = std::memchr(&bytes[at], 0xff, bytes.size() - at);
    if (sync == nullptr) break;
    at = static_cast<std::size_t>(static_cast<const std::byte*>(sync) - bytes.data());
    const flac::Header header = flac::read_header(stream, &bytes[at], bytes.size() - at);
    if (header.bytes > 0) starts.push_back({at, header.samples});
  }
  return starts;
}

Interval find_flac_frames(const FlacStream& stream, Interval frames, std::size_t length,
                          Interval samples, const ReadAt& read) {
  if (samples.count == 0 || samples.first >= length) return {frames.first, 0};
  const auto search_for = [&](std::size_t sample) {
    FlacSearch search(stream, frames, length, sample);
    search.run(read);
    return search;
  };
  const std::size_t first =
      samples.first == 0 ? frames.first : search_for(samples.first).lower_bound();
  // The frame that holds this sample is too short to hold a wanted one as well.
  const std::size_t beyond = samples.end() + std::max<std::size_t>(stream.most_block, 1) - 1;
  const std::size_t end = beyond >= length ? frames.end() : search_for(beyond).upper_bound();
  return {first, std::max(first, end) - first};
}

}  // namespace planeflow::detail
