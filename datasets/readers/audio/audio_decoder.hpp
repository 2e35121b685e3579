#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/detail/storage.hpp>

#include "readers/audio/audio_container.hpp"
#include "readers/bytes/location.hpp"
#include "readers/date_time.hpp"

namespace planeflow::datasets {

using detail::FlacFrames;

struct AudioFacts {
  std::size_t channels = 0;
  double rate = 0;
  bool is_int16 = false;
  /// Set for native FLAC of up to 24 bits.
  std::optional<FlacFrames> flac{};
  /// The first channel, if it is stored as plain numbers.
  std::optional<detail::StoredSignal> plain{};
  /// Of a stored integer. 0 if the samples are floats, or come out of a lossy codec.
  int bits = 0;
  std::optional<DateTime> start_time{};
  /// Whether a seek gives the very samples that decoding from the start does.
  bool can_seek = false;
  /// Whether `AudioDecoder::require_one_stream` has anything to find.
  bool may_have_streams = false;
};

/// An open audio file, for one thread. Integer samples come scaled to -1..1 if read as floats.
class AudioDecoder : public AudioFacts {
 public:
  virtual ~AudioDecoder() = default;

  /// Fills `to` with whole frames, and returns how many. That is fewer only at the end.
  virtual std::size_t read(std::span<float> to) = 0;
  /// Called only if `is_int16`.
  virtual std::size_t read(std::span<std::int16_t> /*to*/) { return 0; }
  /// Called only if `can_seek`. After a failure the decoder is of no more use.
  virtual bool seek(std::size_t /*frame*/) { return false; }
  /// How many frames the file really has. Appends what the user should know. The decoder is of no
  /// more use afterwards.
  virtual std::size_t measure(std::vector<std::string>& warnings) = 0;
  /// Throws if another stream follows that `measure` has missed. Reading all frames shows it too.
  virtual void require_one_stream() const {}

 protected:
  /// Decodes all that is left, and returns its frames.
  std::size_t count_frames() {
    std::vector<float> buffer(4096 * channels);
    std::size_t frames = 0;
    while (const std::size_t got = read(std::span(buffer))) frames += got;
    return frames;
  }
};

/// The contents decide the format, whatever the extension.
std::unique_ptr<AudioDecoder> open_audio(const Location& path);
/// The usual WAV file, which libsndfile would take several times as long to open.
std::unique_ptr<AudioDecoder> open_plain(OpenFile file, AudioContainer::Extent samples,
                                         const AudioContainer::PlainSamples& stored);
/// Native FLAC, whose marker stands at `start`.
std::unique_ptr<AudioDecoder> open_flac(const Location& path, std::size_t start);
/// MP3, and the first two layers of MPEG audio.
std::unique_ptr<AudioDecoder> open_mpeg(const Location& path);

}  // namespace planeflow::datasets
