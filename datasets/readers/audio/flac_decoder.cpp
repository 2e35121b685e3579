// Native FLAC through libFLAC. libsndfile, which uses it too, lacks some depths, stops at the
// header's count, and passes on the silence that libFLAC puts in place of a lost frame.

#include <FLAC/stream_decoder.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "library.hpp"
#include "readers/audio/audio_decoder.hpp"
#include "readers/audio/flac_file.hpp"
#include "refuse.hpp"

#define LIBFLAC(name) PLANEFLOW_FROM(flac_library(), FLAC__stream_decoder_##name)

namespace planeflow::datasets {
namespace {

const Library& flac_library(const std::filesystem::path& user = {}) {
  static const Library library(PLANEFLOW_FLAC_FILE, PLANEFLOW_FLAC_PACKAGE, user);
  return library;
}

/// The marker and a STREAMINFO block, which leaves the count of samples open.
std::vector<FLAC__byte> flac_metadata(const detail::FlacStream& stream) {
  std::vector<FLAC__byte> bytes{'f', 'L', 'a', 'C', 0x80, 0, 0, 34};
  const auto append = [&](std::uint64_t value, unsigned count) {
    while (count-- > 0) bytes.push_back(static_cast<FLAC__byte>(value >> 8 * count));
  };
  append(stream.least_block, 2);
  append(stream.most_block, 2);
  append(0, 6);
  append(stream.sample_rate << 12U | (stream.channels - 1) << 9U | (stream.bits - 1) << 4U, 4);
  bytes.resize(8 + 34);
  return bytes;
}

/// Decodes the frames from some offset on, one at a time. libFLAC sees them as a stream of their
/// own, so it reads no pictures or tags, and never seeks.
class FlacCursor {
 public:
  struct Frame {
    /// As the headers number them.
    Interval samples;
    /// Channel by channel.
    std::vector<std::int32_t> values;
    /// Whether it has the stream's channels, bits and rate.
    bool has_format = false;
    /// Whether libFLAC has reported a wrong CRC, or made up a frame, on the way to this one.
    bool follows_damage = false;
  };

  FlacCursor(const FlacFile& file, std::size_t offset)
      : file_(file), metadata_(flac_metadata(file.stream())), offset_(offset) {
    flac_library(file.file().name());
    decoder_ = {LIBFLAC(new)(), LIBFLAC(delete)};
    if (!decoder_ ||
        LIBFLAC(init_stream)(decoder_.get(), on_read, nullptr, on_tell, nullptr, nullptr, on_write,
                             nullptr, on_error, this) != FLAC__STREAM_DECODER_INIT_STATUS_OK)
      throw std::bad_alloc();
  }
  FlacCursor(const FlacCursor&) = delete;
  FlacCursor& operator=(const FlacCursor&) = delete;

  /// Skips bytes that are no frame. Returns false at the file's end.
  bool advance() {
    frame_.follows_damage = has_frame_ = false;
    while (!has_frame_) {
      const bool goes_on = LIBFLAC(process_single)(decoder_.get()) != 0;
      if (failure_) std::rethrow_exception(failure_);
      const FLAC__StreamDecoderState state = LIBFLAC(get_state)(decoder_.get());
      if (state == FLAC__STREAM_DECODER_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
      if (!goes_on || state >= FLAC__STREAM_DECODER_END_OF_STREAM) break;
    }
    return has_frame_;
  }

  [[nodiscard]] const Frame& frame() const { return frame_; }

  /// The offset in the file at which the frame ends.
  [[nodiscard]] std::size_t frame_end() const {
    FLAC__uint64 end = offset_;
    LIBFLAC(get_decode_position)(decoder_.get(), &end);
    return end;
  }

 private:
  static FlacCursor& self(void* own) { return *static_cast<FlacCursor*>(own); }

  /// No exception may pass through libFLAC.
  template <class Action>
  bool succeeds(const Action& action) {
    try {
      action();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  static FLAC__StreamDecoderReadStatus on_read(const FLAC__StreamDecoder* /*decoder*/,
                                               FLAC__byte* to, std::size_t* bytes, void* own) {
    if (!self(own).succeeds([&] { *bytes = self(own).read({to, *bytes}); }))
      return FLAC__STREAM_DECODER_READ_STATUS_ABORT;
    return *bytes > 0 ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                      : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
  }

  static FLAC__StreamDecoderTellStatus on_tell(const FLAC__StreamDecoder* /*decoder*/,
                                               FLAC__uint64* offset, void* own) {
    *offset = self(own).offset_;
    return FLAC__STREAM_DECODER_TELL_STATUS_OK;
  }

  static FLAC__StreamDecoderWriteStatus on_write(const FLAC__StreamDecoder* /*decoder*/,
                                                 const FLAC__Frame* frame,
                                                 const FLAC__int32* const* channels, void* own) {
    return self(own).succeeds([&] { self(own).keep(frame->header, channels); })
               ? FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE
               : FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
  }

  // After any other error no frame is written, and the next frame's number shows if one was lost.
  static void on_error(const FLAC__StreamDecoder* /*decoder*/,
                       FLAC__StreamDecoderErrorStatus status, void* own) {
    if (status == FLAC__STREAM_DECODER_ERROR_STATUS_FRAME_CRC_MISMATCH)
      self(own).frame_.follows_damage = true;
  }

  std::size_t read(std::span<FLAC__byte> to) {
    if (!metadata_.empty()) {
      const auto count = static_cast<std::ptrdiff_t>(std::min(to.size(), metadata_.size()));
      std::copy_n(metadata_.begin(), count, to.begin());
      metadata_.erase(metadata_.begin(), metadata_.begin() + count);
      return static_cast<std::size_t>(count);
    }
    to = to.first(std::min(to.size(), file_.frames().end() - offset_));
    file_.file().read(offset_, std::as_writable_bytes(to));
    offset_ += to.size();
    return to.size();
  }

  void keep(const FLAC__FrameHeader& header, const FLAC__int32* const* channels) {
    const detail::FlacStream& stream = file_.stream();
    if (std::exchange(has_frame_, true)) frame_.follows_damage = true;
    frame_.samples = {header.number.sample_number, header.blocksize};
    frame_.has_format = header.channels == stream.channels &&
                        header.bits_per_sample == stream.bits &&
                        header.sample_rate == stream.sample_rate;
    frame_.values.clear();
    for (const FLAC__int32* channel : std::span(channels, header.channels))
      frame_.values.insert(frame_.values.end(), channel, channel + header.blocksize);
    // Not every version of libFLAC checks that the samples fit their bits.
    const std::uint32_t half = 1U << (stream.bits - 1);
    std::uint32_t seen = 0;
    for (const std::int32_t value : frame_.values) seen |= static_cast<std::uint32_t>(value) + half;
    if (frame_.has_format && seen / 2 >= half) frame_.follows_damage = true;
  }

  const FlacFile& file_;
  /// What libFLAC has yet to read before the frames.
  std::vector<FLAC__byte> metadata_;
  std::size_t offset_;
  Frame frame_;
  bool has_frame_ = false;
  std::exception_ptr failure_;
  std::unique_ptr<FLAC__StreamDecoder, void (*)(FLAC__StreamDecoder*)> decoder_{nullptr, nullptr};
};

class FlacDecoder final : public AudioDecoder {
 public:
  FlacDecoder(const Location& path, std::size_t start) : file_(path, start) {
    const detail::FlacStream& stream = file_.stream();
    channels = stream.channels;
    rate = stream.sample_rate;
    bits = static_cast<int>(stream.bits);
    is_int16 = bits <= 16;
    can_seek = true;
    if (bits <= 24) flac = {stream, file_.frames()};
  }

  std::size_t read(std::span<float> to) override {
    const float scale = std::ldexp(1.0F, 1 - bits);
    return read_as(to, [scale](std::int32_t value) { return static_cast<float>(value) * scale; });
  }

  std::size_t read(std::span<std::int16_t> to) override {
    const int shift = 16 - bits;
    return read_as(
        to, [shift](std::int32_t value) { return static_cast<std::int16_t>(value << shift); });
  }

  bool seek(std::size_t sample) override {
    const std::optional<std::size_t> offset = file_.find_frame(sample);
    if (!offset || !cursor_.emplace(file_, *offset).advance()) return false;
    const FlacCursor::Frame& frame = cursor_->frame();
    const std::size_t number = file_.stream().origin + sample;
    if (frame.samples.first > number || frame.samples.end() <= number || frame.follows_damage ||
        !frame.has_format)
      return false;
    position_ = sample;
    enter_frame();
    return true;
  }

  // A count that the last frame's header does not bear out is found by decoding, unless the file is
  // plainly cut. Any other is proved when the samples are read.
  std::size_t measure(std::vector<std::string>& warnings) override {
    constexpr std::size_t likely_samples_in_a_byte = 256;
    const std::size_t claimed = file_.claimed();
    const detail::FlacFrameStart last = file_.last_frame();
    const std::size_t end = last.samples.end();
    const bool is_borne_out = claimed != 0 && end == claimed && file_.numbers_rise();
    refuse_stream_after(is_borne_out ? last.offset : file_.frames().first);
    may_have_streams = is_borne_out;
    if (is_borne_out) return claimed;
    const bool is_doubtful = claimed == 0 || end > claimed || file_.stream().origin != 0 ||
                             claimed / likely_samples_in_a_byte > file_.frames().end();
    if (!is_doubtful) return claimed;

    std::size_t last_end = file_.frames().first;
    for (; next_frame(); position_ = frame_end_) last_end = cursor_->frame_end();
    if (position_ < claimed) {
      refuse_data("cannot read {}: it is damaged or cut short: it claims {} samples, and holds {}",
                  name(), claimed, position_);
    }
    if (claimed == 0 && cursor_->frame().follows_damage) file_.refuse_as_damaged();
    if (claimed == 0 && file_.has_frame_at(last_end)) {
      warnings.push_back(fmt::format("{} is cut short; the {} that it holds are read", name(),
                                     counted(position_, "sample")));
    } else if (claimed != 0 && position_ > claimed) {
      warnings.push_back(
          fmt::format("{} is longer than its header says; all {} that it holds are read", name(),
                      counted(position_, "sample")));
    }
    return position_;
  }

  void require_one_stream() const override { refuse_stream_after(file_.surely_own_bytes()); }

 private:
  [[nodiscard]] std::string name() const { return file_.file().name().string(); }

  void refuse_stream_after(std::size_t offset) const {
    if (!file_.has_stream_after(offset)) return;
    refuse_data(
        "{} holds several streams one after the other, of which only the first could be read; "
        "split it where each starts with \"fLaC\"",
        name());
  }

  void enter_frame() {
    frame_end_ = cursor_->frame().samples.end() - file_.stream().origin;
    // Streams of one length can pass the probes of `measure`.
    if (frame_end_ == file_.claimed()) refuse_stream_after(cursor_->frame_end());
  }

  /// Moves to the frame that starts at `position_`. Returns false if no frame is left.
  bool next_frame() {
    if (!cursor_) cursor_.emplace(file_, file_.find_frame(0).value_or(file_.frames().first));
    if (!cursor_->advance()) return false;
    const FlacCursor::Frame& frame = cursor_->frame();
    if (frame.follows_damage || frame.samples.first != file_.stream().origin + position_) {
      refuse_data("cannot read {}: it is damaged or cut short at sample {}", name(), position_);
    }
    if (!frame.has_format)
      refuse_data("{} changes its sample rate, its channels or its bits on the way", name());
    enter_frame();
    return true;
  }

  template <class Sample, class Convert>
  std::size_t read_as(std::span<Sample> to, const Convert& convert) {
    const std::size_t stride = channels;
    const std::size_t wanted = to.size() / stride;
    std::size_t done = 0;
    while (done < wanted && (position_ < frame_end_ || next_frame())) {
      const FlacCursor::Frame& frame = cursor_->frame();
      const std::size_t left = frame_end_ - position_;
      const std::size_t count = std::min(wanted - done, left);
      for (std::size_t channel = 0; channel < stride; ++channel) {
        const std::int32_t* const from = &frame.values[(channel + 1) * frame.samples.count - left];
        Sample* const first = &to[done * stride + channel];
        if (stride == 1) {
          std::transform(from, from + count, first, convert);
        } else {
          for (std::size_t i = 0; i < count; ++i) first[i * stride] = convert(from[i]);
        }
      }
      done += count;
      position_ += count;
    }
    return done;
  }

  FlacFile file_;
  /// Made when the first sample is read, so that opening needs no libFLAC.
  std::optional<FlacCursor> cursor_;
  /// The next sample, and the one after the cursor's frame.
  std::size_t position_ = 0;
  std::size_t frame_end_ = 0;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_flac(const Location& path, std::size_t start) {
  return std::make_unique<FlacDecoder>(path, start);
}

}  // namespace planeflow::datasets
