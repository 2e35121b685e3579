// WAV and FLAC: one signal a channel, or their mean.

#include <sndfile.h>

#include <algorithm>

#include <numeric>

#include "cli/failure.hpp"
#include "cli/inputs/source.hpp"
#include "io/file.hpp"

namespace planeflow::cli {
namespace {

/// Integer samples come scaled to -1..1, as libsndfile has it.
class Decoder {
 public:
  explicit Decoder(const std::filesystem::path& path)
      : path_(path), sound_(sf_open(path.c_str(), SFM_READ, &info_), sf_close) {
    if (sound_) return;
    // This gives the system's own words for a file that cannot be opened at all.
    const detail::File readable(path);
    refuse_data("cannot read {} as audio: {}", path.string(), sf_strerror(nullptr));
  }

  [[nodiscard]] std::size_t frames() const { return static_cast<std::size_t>(info_.frames); }
  [[nodiscard]] std::size_t channels() const { return static_cast<std::size_t>(info_.channels); }
  [[nodiscard]] int rate() const { return info_.samplerate; }

  /// Fills `to` with whole frames.
  void read(std::size_t first, std::span<float> to) {
    const auto count = static_cast<sf_count_t>(to.size() / channels());
    const bool there =
        first == position_ || sf_seek(sound_.get(), static_cast<sf_count_t>(first), SEEK_SET) >= 0;
    if (!there || sf_readf_float(sound_.get(), to.data(), count) != count) {
      refuse_data("cannot read {}: it is damaged or cut short", path_.string());
    }
    position_ = first + static_cast<std::size_t>(count);
  }

 private:
  std::filesystem::path path_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_;
  std::size_t position_ = 0;
};

class AudioSource final : public Source {
 public:
  AudioSource(const std::filesystem::path& path, bool mono) : path_(path), mono_(mono) {
    const Decoder decoder(path);
    if (decoder.frames() > longest_signal) {
      refuse_data("{} does not say how long it is, or passes the limit of {} samples",
                  path.string(), longest_signal);
    }
    channels_ = decoder.channels();
    lengths.assign(mono ? 1 : channels_, decoder.frames());
    sample_rate = decoder.rate();
  }

  void read(std::span<const Stretch> stretches) const override {
    Decoder decoder(path_);
    if (decoder.channels() != channels_)
      refuse_data("{} has changed during the run", path_.string());
    for (const Stretch& stretch : stretches) {
      if (channels_ == 1) {
        decoder.read(stretch.first, stretch.to);
      } else {
        read_interleaved(decoder, stretch);
      }
    }
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? fmt::format("channel {}", signal) : "";
  }

 private:
  void read_interleaved(Decoder& decoder, const Stretch& stretch) const {
    const std::size_t batch = 65'536 / channels_ + 1;
    std::vector<float> frames;
    for (std::size_t done = 0; done < stretch.to.size(); done += batch) {
      frames.resize(std::min(batch, stretch.to.size() - done) * channels_);
      decoder.read(stretch.first + done, frames);
      for (std::size_t i = 0; i < frames.size() / channels_; ++i) {
        const float* frame = &frames[i * channels_];
        stretch.to[done + i] =
            mono_ ? static_cast<float>(std::accumulate(frame, frame + channels_, 0.0) /
                                       static_cast<double>(channels_))
                  : frame[stretch.signal];
      }
    }
  }

  std::filesystem::path path_;
  bool mono_;
  std::size_t channels_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_audio(const std::filesystem::path& path, const InputOptions& options) {
  return std::make_unique<AudioSource>(path, options.mono);
}

}  // namespace planeflow::cli
