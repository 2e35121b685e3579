// MP3 through libmpg123, which libsndfile uses too. libsndfile itself stops at a length that it has
// only estimated, and lets the decoder print.

#include <mpg123.h>

#include "library.hpp"
#include "readers/audio/audio_decoder.hpp"
#include "readers/bytes/cursor.hpp"
#include "refuse.hpp"

#define MPG123(name) PLANEFLOW_FROM(mpg123_library(), name)

namespace planeflow::datasets {
namespace {

const Library& mpg123_library(const std::filesystem::path& user = {}) {
  static const Library library(PLANEFLOW_MPG123_FILE, PLANEFLOW_MPG123_PACKAGE, user);
  return library;
}

ssize_t read_mpeg_bytes(void* cursor, void* to, std::size_t bytes) {
  return static_cast<FileCursor*>(cursor)->read(to, bytes);
}

off_t seek_mpeg_bytes(void* cursor, off_t offset, int whence) {
  return static_cast<FileCursor*>(cursor)->seek(offset, whence);
}

class MpegDecoder final : public AudioDecoder {
 public:
  explicit MpegDecoder(Location path) : path_(std::move(path)), file_(path_) {
    mpg123_library(path_);
    handle_ = {MPG123(mpg123_new)(nullptr, nullptr), MPG123(mpg123_delete)};
    if (!handle_) throw std::bad_alloc();
    MPG123(mpg123_param)(handle_.get(), MPG123_REMOVE_FLAGS, MPG123_AUTO_RESAMPLE, 0);
    constexpr long flags = MPG123_QUIET | MPG123_GAPLESS | MPG123_FORCE_FLOAT | MPG123_SKIP_ID3V2;
    MPG123(mpg123_param)(handle_.get(), MPG123_ADD_FLAGS, flags, 0);
    MPG123(mpg123_replace_reader_handle)(handle_.get(), read_mpeg_bytes, seek_mpeg_bytes, nullptr);
    if (MPG123(mpg123_open_handle)(handle_.get(), &file_) != MPG123_OK) refuse_start();
    std::tie(rate, channels) = format();
  }

  std::size_t read(std::span<float> to) override {
    std::size_t done = 0;
    for (int status = MPG123_OK; status != MPG123_DONE && done < to.size();) {
      std::size_t bytes = 0;
      status = MPG123(mpg123_read)(handle_.get(), &to[done], to.subspan(done).size_bytes(), &bytes);
      done += bytes / sizeof(float);
      file_.check();
      if (status == MPG123_NEW_FORMAT && format() != std::pair(rate, channels))
        refuse_data("{} changes its sample rate or its channels on the way", path_.string());
      // A last frame that is cut counts as a failed read.
      if (status == MPG123_ERR && file_.has_met_end()) break;
      if (status == MPG123_ERR) {
        refuse_data("cannot read {}: it is damaged ({})", path_.string(),
                    MPG123(mpg123_strerror)(handle_.get()));
      }
    }
    return done / channels;
  }

  // The header's count is taken only if a pass over the frames' own headers bears it out.
  std::size_t measure(std::vector<std::string>& warnings) override {
    const off_t claimed = MPG123(mpg123_length)(handle_.get());
    long delay = -1;
    MPG123(mpg123_getstate)(handle_.get(), MPG123_ENC_DELAY, &delay, nullptr);
    const bool is_right = MPG123(mpg123_scan)(handle_.get()) == MPG123_OK && claimed >= 0 &&
                          MPG123(mpg123_length)(handle_.get()) == claimed;
    file_.check();
    if (is_right) return static_cast<std::size_t>(claimed);
    const std::size_t frames = MpegDecoder(path_).count_frames();
    // Without the encoder's header, which gives the delay too, the claim was only an estimate.
    if (delay >= 0 && static_cast<off_t>(frames) < claimed) {
      warnings.push_back(fmt::format("{} is cut short; the {} that it holds are read",
                                     path_.string(), counted(frames, "sample")));
    }
    return frames;
  }

 private:
  [[noreturn]] void refuse_start() const {
    file_.check();
    refuse_data("cannot read {} as audio: it has no MP3 frames", path_.string());
  }

  [[nodiscard]] std::pair<double, std::size_t> format() const {
    long hz = 0;
    int count = 0;
    int encoding = 0;
    if (MPG123(mpg123_getformat)(handle_.get(), &hz, &count, &encoding) != MPG123_OK ||
        encoding != MPG123_ENC_FLOAT_32)
      refuse_start();
    return {static_cast<double>(hz), static_cast<std::size_t>(count)};
  }

  Location path_;
  FileCursor file_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> handle_{nullptr, nullptr};
};

}  // namespace

std::unique_ptr<AudioDecoder> open_mpeg(const Location& path) {
  return std::make_unique<MpegDecoder>(path);
}

}  // namespace planeflow::datasets
