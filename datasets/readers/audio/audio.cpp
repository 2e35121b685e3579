// Audio: one signal a channel.

#include <algorithm>
#include <cmath>
#include <mutex>

#include "readers/audio/audio_decoder.hpp"
#include "readers/reader.hpp"
#include "readers/spool_cache.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// The most samples in a buffer of this file's own, and in a block of a spool.
constexpr std::size_t audio_batch = 16'384;
constexpr std::size_t audio_block = 262'144;
/// So many passes over a file cost less than a temporary copy of it.
constexpr std::size_t most_audio_passes = 2;

/// Gives any stretch of a file's frames, to one thread.
class Frames {
 public:
  Frames(Location path, std::size_t channels) : path_(std::move(path)), channels_(channels) {}

  [[nodiscard]] std::size_t per_batch() const { return audio_batch / channels_ + 1; }

  /// Fills `to` with whole frames.
  template <class Sample>
  void read(std::size_t first, std::span<Sample> to) {
    try {
      if (!decoder_ || first != position_) move_to(first);
      read_on(to);
    } catch (const Error&) {
      decoder_.reset();
      throw;
    }
  }

 private:
  void open() {
    decoder_ = open_audio(path_);
    position_ = 0;
    if (decoder_->channels != channels_)
      refuse_data("{} has changed during the run", path_.string());
  }

  /// After a failed seek the file is decoded from its start, which gets there or finds the damage.
  void move_to(std::size_t frame) {
    if (!decoder_ || frame < position_) open();
    if (frame > position_ && decoder_->can_seek) {
      position_ = frame;
      if (!decoder_->seek(frame)) open();
    }
    for (std::vector<float> skipped; position_ < frame; read_on(std::span(skipped)))
      skipped.resize(std::min(per_batch(), frame - position_) * channels_);
  }

  template <class Sample>
  void read_on(std::span<Sample> to) {
    const std::size_t count = to.size() / channels_;
    if (decoder_->read(to) != count)
      refuse_data("cannot read {}: it is damaged or cut short", path_.string());
    position_ += count;
  }

  Location path_;
  std::size_t channels_;
  std::unique_ptr<AudioDecoder> decoder_;
  std::size_t position_ = 0;
};

class AudioReader final : public Reader {
 public:
  AudioReader(const Location& path, const Inputs& /*inputs*/) : path_(path) {
    const std::unique_ptr<AudioDecoder> decoder = open_audio(path);
    const std::size_t frames = decoder->measure(warnings);
    facts_ = static_cast<const AudioFacts&>(*decoder);
    if (frames > longest_signal)
      refuse_data("{} passes the limit of {} samples in a signal", path.string(), longest_signal);
    if (facts_.flac) facts_.flac->before_search = [this] { require_one_stream(); };
    is_pcm = true;
    lengths.assign(facts_.channels, frames);
    has_channels = lengths.size() > 1;
    is_int16 = facts_.is_int16;
    is_spooled_ = !facts_.can_seek || (lengths.size() > most_audio_passes &&
                                       Spool::has_room(lengths.size() * frames * sizeof(float)));
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_int16(std::span<const Int16Part> parts) const override { read_parts(parts); }

  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override {
    if (facts_.flac) return detail::StoredSignal{.flac = &*facts_.flac, .channel = signal};
    std::optional<detail::StoredSignal> own = facts_.plain;
    if (own) own->offset += signal * own->format.dtype.bytes;
    return own;
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return lengths.size() > 1 ? fmt::format("channel {}", signal) : "";
  }

  [[nodiscard]] std::optional<double> sample_rate(std::size_t /*signal*/) const override {
    return facts_.rate;
  }

  [[nodiscard]] Metadata metadata(std::size_t /*signal*/) const override {
    return {.start_time = facts_.start_time,
            .rate_source = "the header",
            .scale = facts_.bits > 0 ? std::ldexp(1.0, 1 - facts_.bits) : 1};
  }

 private:
  /// It waits for the first read of a part, since it may take a pass over the file.
  void require_one_stream() const {
    if (!facts_.may_have_streams) return;
    const std::lock_guard lock(streams_mutex_);
    if (!has_one_stream_) open_audio(path_)->require_one_stream();
    has_one_stream_ = true;
  }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const bool are_whole = std::ranges::all_of(
        parts, [this](const PartOf<Sample>& part) { return part.to.size() == lengths[0]; });
    if (!are_whole) require_one_stream();
    const bool is_everything = are_whole && parts.size() == lengths.size();
    if (!is_spooled_ || is_everything) {
      Frames frames(path_, facts_.channels);
      return decode(frames, parts);
    }
    const std::shared_ptr<Spool> all = spool<Sample>({parts[0].first, parts[0].to.size()});
    for (const PartOf<Sample>& part : parts)
      all->read(part.signal, part.first, std::as_writable_bytes(part.to));
  }

  template <class Sample>
  [[nodiscard]] std::shared_ptr<Spool> spool(Interval wanted) const {
    const Spool::Plan plan{lengths.size(), lengths[0], sizeof(Sample),
                           std::max<std::size_t>(audio_block / lengths.size(), 4096),
                           !facts_.can_seek};
    const SpoolCache& cache = std::is_same_v<Sample, float> ? float_spool_ : int16_spool_;
    return cache.get(path_, plan, wanted, [&]() -> Spool::Decode {
      const auto shared =
          plan.in_order ? std::make_shared<Frames>(path_, facts_.channels) : nullptr;
      return [this, shared](std::size_t first, std::size_t count, auto bytes) {
        auto* const to = reinterpret_cast<Sample*>(bytes.data());
        std::vector<PartOf<Sample>> parts;
        for (std::size_t signal = 0; signal < lengths.size(); ++signal)
          parts.push_back({signal, first, {to + signal * count, count}});
        Frames own(path_, facts_.channels);
        decode<Sample>(shared ? *shared : own, parts);
      };
    });
  }

  /// In one pass for all parts.
  template <class Sample>
  void decode(Frames& frames, std::span<const PartOf<Sample>> parts) const {
    if (facts_.channels == 1) return frames.read(parts[0].first, parts[0].to);
    std::size_t first = lengths[0];
    std::size_t end = 0;
    for (const PartOf<Sample>& part : parts) {
      first = std::min(first, part.first);
      end = std::max(end, part.first + part.to.size());
    }
    std::vector<Sample> batch;
    for (; first < end; first += frames.per_batch()) {
      const std::size_t stop = std::min(end, first + frames.per_batch());
      batch.resize((stop - first) * facts_.channels);
      frames.read(first, std::span(batch));
      for (const PartOf<Sample>& part : parts) {
        const std::size_t own_stop = std::min(stop, part.first + part.to.size());
        for (std::size_t at = std::max(first, part.first); at < own_stop; ++at)
          part.to[at - part.first] = batch[(at - first) * facts_.channels + part.signal];
      }
    }
  }

  Location path_;
  AudioFacts facts_;
  bool is_spooled_ = false;
  mutable std::mutex streams_mutex_;
  mutable bool has_one_stream_ = false;
  SpoolCache float_spool_;
  SpoolCache int16_spool_;
};

}  // namespace

Format audio_format() {
  return {.extensions = {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aiff", ".aif", ".aifc",
                         ".caf", ".w64", ".rf64", ".sph", ".nist", ".au"},
          .open = open_with<AudioReader>,
          .named_extensions = {".wave", ".bwf", ".snd",   ".mp2",  ".mp1", ".m1a", ".avr",
                               ".htk",  ".iff", ".svx",   ".8svx", ".paf", ".pvf", ".sd2",
                               ".sds",  ".sf",  ".ircam", ".voc",  ".wve", ".xi",  ".mpc"}};
}

}  // namespace planeflow::datasets
