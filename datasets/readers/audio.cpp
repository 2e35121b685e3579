// WAV and FLAC: one signal a channel, or their mean.

#include <sndfile.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include <planeflow/detail/file.hpp>
#include "readers/reader.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// The most samples in a buffer of this file's own.
constexpr std::size_t audio_batch = 65'536;

/// Integer samples come scaled to -1..1, as libsndfile has it, if they are read as floats.
class Decoder {
 public:
  explicit Decoder(std::filesystem::path path) : path_(std::move(path)) { open(); }

  [[nodiscard]] std::size_t frames() const { return static_cast<std::size_t>(info_.frames); }
  [[nodiscard]] std::size_t channels() const { return static_cast<std::size_t>(info_.channels); }
  [[nodiscard]] std::size_t frames_per_batch() const { return audio_batch / channels() + 1; }
  [[nodiscard]] int rate() const { return info_.samplerate; }
  [[nodiscard]] bool is_int16() const {
    return (info_.format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_16;
  }

  /// Fills `to` with whole frames.
  template <class Sample>
  void read(std::size_t first, std::span<Sample> to) {
    if (first != position_) seek(first);
    read_on(to);
  }

 private:
  void open() {
    info_ = {};
    position_ = 0;
    errno = 0;
    sound_.reset(sf_open(path_.c_str(), SFM_READ, &info_));
    if (sound_) return;
    if (errno == EIO) detail::throw_io_error("read", path_, EIO);
    // This gives the system's own words for a file that cannot be opened at all.
    const detail::File readable(path_);
    refuse_data("cannot read {} as audio: {}", path_.string(), sf_strerror(nullptr));
  }

  /// Some codecs, such as GSM, cannot seek, and libFLAC 1.4.0 to 1.4.2 fails some valid seeks. Such
  /// a file is decoded from its start, by a new decoder, since a failed seek spoils the old one.
  void seek(std::size_t frame) {
    if (sf_seek(sound_.get(), static_cast<sf_count_t>(frame), SEEK_SET) >= 0) {
      position_ = frame;
      return;
    }
    const std::size_t earlier_channels = channels();
    open();
    if (channels() != earlier_channels)
      refuse_data("{} has changed during the run", path_.string());
    for (std::vector<float> skipped; position_ < frame; read_on(std::span(skipped)))
      skipped.resize(std::min(frames_per_batch(), frame - position_) * channels());
  }

  sf_count_t decode(float* to, sf_count_t count) { return sf_readf_float(sound_.get(), to, count); }
  sf_count_t decode(std::int16_t* to, sf_count_t count) {
    return sf_readf_short(sound_.get(), to, count);
  }

  template <class Sample>
  void read_on(std::span<Sample> to) {
    const auto count = static_cast<sf_count_t>(to.size() / channels());
    errno = 0;
    const sf_count_t got = decode(to.data(), count);
    // A block codec fills in what it could not read, and a FLAC decoder takes it for the end.
    if (const int code = errno; code == EIO || sf_error(sound_.get()) == SF_ERR_SYSTEM)
      detail::throw_io_error("read", path_, code);
    if (got != count) refuse_data("cannot read {}: it is damaged or cut short", path_.string());
    position_ += static_cast<std::size_t>(count);
  }

  std::filesystem::path path_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
  std::size_t position_ = 0;
};

class AudioReader final : public Reader {
 public:
  AudioReader(const std::filesystem::path& path, const Inputs& inputs)
      : path_(path), mono_(inputs.mono) {
    const Decoder decoder(path);
    if (decoder.frames() > longest_signal) {
      refuse_data("{} does not say how long it is, or passes the limit of {} samples",
                  path.string(), longest_signal);
    }
    channels_ = decoder.channels();
    lengths.assign(mono_ ? 1 : channels_, decoder.frames());
    rate_ = decoder.rate();
    // A mean of channels has more bits.
    is_int16 = decoder.is_int16() && (channels_ == 1 || !mono_);
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_int16(std::span<const Int16Part> parts) const override { read_parts(parts); }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    Decoder decoder(path_);
    if (decoder.channels() != channels_)
      refuse_data("{} has changed during the run", path_.string());
    for (const PartOf<Sample>& part : parts) {
      if (channels_ == 1) {
        decoder.read(part.first, part.to);
      } else {
        read_interleaved(decoder, part);
      }
    }
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? fmt::format("channel {}", signal) : "";
  }

  [[nodiscard]] std::optional<double> sample_rate(std::size_t /*signal*/) const override {
    return rate_;
  }

 private:
  template <class Sample>
  void read_interleaved(Decoder& decoder, const PartOf<Sample>& part) const {
    const std::size_t batch = decoder.frames_per_batch();
    std::vector<Sample> frames;
    for (std::size_t done = 0; done < part.to.size(); done += batch) {
      frames.resize(std::min(batch, part.to.size() - done) * channels_);
      decoder.read(part.first + done, std::span(frames));
      for (std::size_t i = 0; i < frames.size() / channels_; ++i) {
        const Sample* frame = &frames[i * channels_];
        part.to[done + i] =
            mono_ ? static_cast<Sample>(std::accumulate(frame, frame + channels_, 0.0) /
                                        static_cast<double>(channels_))
                  : frame[part.signal];
      }
    }
  }

  std::filesystem::path path_;
  bool mono_;
  std::size_t channels_ = 0;
  double rate_ = 0;
};

}  // namespace

Format audio_format() { return {.extensions = {".wav", ".flac"}, .open = open_with<AudioReader>}; }

}  // namespace planeflow::datasets
