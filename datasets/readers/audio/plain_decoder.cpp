// Audio whose frames are plain numbers, one after another.

#include <algorithm>
#include <cmath>
#include <utility>

#include "readers/audio/audio_decoder.hpp"

namespace planeflow::datasets {
namespace {

class PlainDecoder final : public AudioDecoder {
 public:
  PlainDecoder(OpenFile file, AudioContainer::Extent samples,
               const AudioContainer::PlainSamples& stored)
      : file_(std::move(file)) {
    const auto& [count, hertz, type] = stored;
    channels = count;
    rate = hertz;
    bits = type.kind == DType::Kind::floating ? 0 : 8 * static_cast<int>(type.bytes);
    is_int16 = bits == 16;
    can_seek = true;
    const SampleFormat format{type, false, bits > 0 ? std::ldexp(1.0, 1 - bits) : 1};
    plain = first_ = {0, format, samples.offset, 1, type.bytes * channels};
    frames_ = samples.bytes / first_.pitch;
  }

  std::size_t read(std::span<std::int16_t> to) override {
    return read_stored(std::as_writable_bytes(to));
  }

  std::size_t read(std::span<float> to) override {
    constexpr std::size_t batch = 16'384;
    const std::size_t bytes = first_.format.dtype.bytes;
    const SampleConverter convert(first_.format, dtype_of<float>);
    const std::size_t wanted = std::min(to.size() / channels, frames_ - position_);
    std::vector<std::byte> stored;
    for (std::size_t done = 0, count = 0; done < wanted; done += count) {
      stored.resize(std::min(wanted - done, batch / channels + 1) * first_.pitch);
      count = read_stored(stored);
      convert(stored.data(), static_cast<std::ptrdiff_t>(bytes),
              std::as_writable_bytes(to.subspan(done * channels, count * channels)));
    }
    return wanted;
  }

  bool seek(std::size_t frame) override { return (position_ = frame) <= frames_; }
  std::size_t measure(std::vector<std::string>& /*warnings*/) override { return frames_; }

 private:
  /// Returns the number of frames.
  std::size_t read_stored(std::span<std::byte> to) {
    const std::size_t count = std::min(to.size() / first_.pitch, frames_ - position_);
    file_.read(first_.offset + position_ * first_.pitch, to.first(count * first_.pitch));
    position_ += count;
    return count;
  }

  OpenFile file_;
  /// The first channel.
  detail::StoredSignal first_;
  std::size_t frames_ = 0;
  std::size_t position_ = 0;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_plain(OpenFile file, AudioContainer::Extent samples,
                                         const AudioContainer::PlainSamples& stored) {
  return std::make_unique<PlainDecoder>(std::move(file), samples, stored);
}

}  // namespace planeflow::datasets
