// All audio but MPEG, FLAC and the usual WAV file, through libsndfile.

#include "readers/audio/audio_decoder.hpp"

#include <sndfile.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>

#include "readers/audio/audio_container.hpp"
#include "readers/bytes/cursor.hpp"
#include "readers/reader.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// 0 unless each sample has so many bytes of its own.
std::size_t plain_sample_bytes(int format) {
  if ((format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC) return 0;
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
      return 1;
    case SF_FORMAT_PCM_16:
      return 2;
    case SF_FORMAT_PCM_24:
      return 3;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT:
      return 4;
    case SF_FORMAT_DOUBLE:
      return 8;
    default:
      return 0;
  }
}

int integer_bits(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
      return 8;
    case SF_FORMAT_PCM_16:
      return 16;
    case SF_FORMAT_PCM_24:
      return 24;
    case SF_FORMAT_PCM_32:
      return 32;
    default:
      return 0;
  }
}

/// The date and time in the "bext" chunk of a Broadcast Wave file.
std::optional<DateTime> broadcast_start(SNDFILE* sound, double rate) {
  SF_BROADCAST_INFO info{};
  if (sf_command(sound, SFC_GET_BROADCAST_INFO, &info, sizeof info) != SF_TRUE) return std::nullopt;
  std::string date(info.origination_date, sizeof info.origination_date);
  std::string time(info.origination_time, sizeof info.origination_time);
  // The standard allows several separators.
  date[4] = date[7] = '-';
  time[2] = time[5] = ':';
  const std::optional<DateTime> start = parse_date_time(date + 'T' + time);
  if (!start) return std::nullopt;
  // A recorder also counts the samples since midnight, where an editor counts along its timeline.
  const double samples = std::ldexp(info.time_reference_high, 32) + info.time_reference_low;
  const DateTime midnight = std::chrono::floor<std::chrono::days>(*start);
  const bool agrees = std::abs(samples / rate - seconds_between(midnight, *start)) < 1;
  return agrees ? seconds_after(midnight, samples / rate) : start;
}

SNDFILE* open_sound(FileCursor& cursor, SF_INFO& info) {
  static constexpr auto of = [](void* own) { return static_cast<FileCursor*>(own); };
  SF_VIRTUAL_IO calls{
      .get_filelen = [](void* own) { return static_cast<sf_count_t>(of(own)->size()); },
      .seek = [](sf_count_t offset, int whence, void* own) -> sf_count_t {
        return of(own)->seek(offset, whence);
      },
      .read =
          [](void* to, sf_count_t count, void* own) {
            return std::max<sf_count_t>(of(own)->read(to, static_cast<std::size_t>(count)), 0);
          },
      .write = nullptr,
      .tell = [](void* own) -> sf_count_t { return of(own)->position(); }};
  return sf_open_virtual(&calls, SFM_READ, &info, &cursor);
}

class SndfileDecoder final : public AudioDecoder {
 public:
  SndfileDecoder(const OpenFile& file, const AudioContainer& container)
      : path_(file.location()), file_bytes_(file.size()), container_(container) {
    if (container.is_chained) {
      refuse_data(
          "{} holds several streams one after the other, of which only the first could be read; "
          "split it, or {}",
          path_.string(), conversion());
    }
    open();
    start_time = broadcast_start(sound_.get(), info_.samplerate);
    bits = integer_bits(info_.format);
    if (container.samples) fit_to_container();
    channels = static_cast<std::size_t>(info_.channels);
    rate = info_.samplerate;
    is_int16 = (info_.format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_16;
    can_seek = info_.seekable != 0 && !is(SF_FORMAT_OGG) && !is(SF_FORMAT_MPEG);
  }

  [[nodiscard]] bool is(int type) const { return (info_.format & SF_FORMAT_TYPEMASK) == type; }

  std::size_t read(std::span<float> to) override { return decode(sf_readf_float, to); }
  std::size_t read(std::span<std::int16_t> to) override { return decode(sf_readf_short, to); }

  bool seek(std::size_t frame) override {
    return sf_seek(sound_.get(), static_cast<sf_count_t>(frame), SEEK_SET) >= 0;
  }

  // The count of a compressed file is its header's word, or the largest possible if it has none.
  // A count that is doubtful is found by decoding. Any other is proved when the samples are read.
  std::size_t measure(std::vector<std::string>& warnings) override {
    constexpr std::size_t likely_frames_in_a_byte = 256;
    const auto claimed = static_cast<std::size_t>(info_.frames);
    const bool is_doubtful = plain_sample_bytes(info_.format) == 0 &&
                             (container_.is_cut || claimed / likely_frames_in_a_byte > file_bytes_);
    const std::size_t frames = is_doubtful ? count_frames() : claimed;
    if (container_.is_cut) {
      warnings.push_back(fmt::format("{} is cut short; the {} that it holds are read",
                                     path_.string(), counted(frames, "sample")));
    } else if (container_.is_stale) {
      warnings.push_back(
          fmt::format("{} is longer than its header says; all {} that it holds are read",
                      path_.string(), counted(frames, "sample")));
    } else if (frames < claimed && info_.frames != SF_COUNT_MAX) {
      refuse_data("cannot read {}: it is damaged or cut short: it claims {} samples, and holds {}",
                  path_.string(), claimed, frames);
    }
    find_plain_numbers(frames);
    return frames;
  }

 private:
  static const char* conversion() { return "convert it, as with ffmpeg -i IN -rf64 auto OUT.wav"; }

  void open() {
    sound_.reset();
    errno = 0;
    if (path_.is_local()) {
      // With a path, libsndfile also finds a resource fork. To it, "-" is the standard input.
      sound_.reset(sf_open((std::filesystem::path(".") / path_.name()).c_str(), SFM_READ, &info_));
    } else {
      sound_.reset(open_sound(cursor_.emplace(path_), info_));
      cursor_->check();
    }
    if (sound_) return;
    if (errno == EIO) detail::throw_io_error("read", path_, EIO);
    std::string cause = sf_strerror(nullptr);
    if (cause.ends_with('.')) cause.pop_back();
    refuse_data("cannot read {} as audio ({}); if a player opens it, its samples may be sound: {}",
                path_.string(), cause, conversion());
  }

  /// libsndfile stops at the header's size in some containers, and at the file's end in others.
  void fit_to_container() {
    const std::size_t frame_bytes =
        plain_sample_bytes(info_.format) * static_cast<std::size_t>(info_.channels);
    if (frame_bytes == 0) {
      // Where the header leaves the size open, libsndfile goes on to the file's end.
      if (!container_.is_stale && (!container_.is_longer || file_bytes_ < 0x7f00'0000)) return;
      refuse_data(
          "{} is longer than its header says; convert it, as with ffmpeg -ignore_length 1 -i IN "
          "-rf64 auto OUT.wav",
          path_.string());
    }
    const auto frames = static_cast<sf_count_t>(container_.samples->bytes / frame_bytes);
    if (container_.is_longer) open_without_header();
    info_.frames = container_.is_longer ? frames : std::min(frames, info_.frames);
  }

  [[nodiscard]] bool is_swapped() const {
    return sf_command(sound_.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) == SF_TRUE;
  }

  /// Some frames in the middle have to be what libsndfile makes of them, since it knows of
  /// containers that misstate their samples.
  void find_plain_numbers(std::size_t frames) {
    const int type = info_.format & SF_FORMAT_SUBMASK;
    const std::size_t bytes = plain_sample_bytes(info_.format);
    if (!container_.samples || bytes == 0 || type == SF_FORMAT_ULAW || type == SF_FORMAT_ALAW)
      return;
    SampleFormat format{{DType::Kind::floating, bytes}, is_swapped()};
    if (bits > 0)
      format = {{DType::Kind::signed_integer, bytes}, format.swapped, std::ldexp(1.0, 1 - bits)};
    if (type == SF_FORMAT_PCM_U8) format = {dtype_of<std::uint8_t>, false, format.scale, -1};
    const detail::StoredSignal found{0, format, container_.samples->offset, 1, bytes * channels};

    const std::size_t count = std::min<std::size_t>(frames - frames / 2, 16) * channels;
    std::vector<float> decoded(count);
    if (!seek(frames / 2) || read(std::span(decoded)) * channels != count) return;
    std::vector<std::byte> stored(count * bytes);
    std::vector<float> converted(count);
    OpenFile(path_).read(found.offset + frames / 2 * found.pitch, stored);
    SampleConverter(format, dtype_of<float>)(stored.data(), static_cast<std::ptrdiff_t>(bytes),
                                             std::as_writable_bytes(std::span(converted)));
    if (std::ranges::equal(std::as_bytes(std::span(converted)), std::as_bytes(std::span(decoded))))
      plain = found;
  }

  void open_without_header() {
    info_.format = SF_FORMAT_RAW | (is_swapped() ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE) |
                   (info_.format & SF_FORMAT_SUBMASK);
    open();
    auto offset = static_cast<sf_count_t>(container_.samples->offset);
    if (sf_command(sound_.get(), SFC_SET_RAW_START_OFFSET, &offset, sizeof offset) != 0 || !seek(0))
      refuse_data("cannot read {}: {}", path_.string(), sf_strerror(sound_.get()));
  }

  template <class Sample>
  std::size_t decode(sf_count_t (*read_frames)(SNDFILE*, Sample*, sf_count_t),
                     std::span<Sample> to) {
    errno = 0;
    const sf_count_t got =
        read_frames(sound_.get(), to.data(), static_cast<sf_count_t>(to.size() / channels));
    // A block codec fills in what it could not read.
    if (cursor_) cursor_->check();
    if (const int code = errno; code == EIO || sf_error(sound_.get()) == SF_ERR_SYSTEM)
      detail::throw_io_error("read", path_, code);
    return static_cast<std::size_t>(std::max<sf_count_t>(got, 0));
  }

  Location path_;
  std::size_t file_bytes_;
  AudioContainer container_;
  SF_INFO info_{};
  /// Empty for a local file.
  std::optional<FileCursor> cursor_;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
};

}  // namespace

std::unique_ptr<AudioDecoder> open_audio(const Location& path) {
  OpenFile file(path);
  const AudioContainer container = examine_audio(file);
  if (container.plain && container.samples)
    return open_plain(std::move(file), *container.samples, *container.plain);
  if (container.flac_start) return open_flac(path, *container.flac_start);
  if (container.is_mpeg) return open_mpeg(path);
  auto decoder = std::make_unique<SndfileDecoder>(file, container);
  if (decoder->is(SF_FORMAT_MPEG)) return open_mpeg(path);
  return decoder;
}

}  // namespace planeflow::datasets
