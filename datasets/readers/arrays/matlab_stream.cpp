#include "readers/arrays/matlab_stream.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t mat_batch = 32 * detail::KiB;
constexpr const char* mat_ends_early = "a variable ends before its contents do";

}  // namespace

MatStream::MatStream(std::shared_ptr<const OpenFile> file, const MatExtent& extent)
    : file_(std::move(file)), extent_(extent), next_input_(extent.begin) {
  if (extent.is_compressed && inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
}

MatStream::~MatStream() { inflateEnd(&zlib_); }

void MatStream::read(std::span<std::byte> to) {
  if (extent_.is_compressed) {
    if (inflate_into(to) < to.size()) refuse(mat_ends_early);
    return;
  }
  skip_to(position_ + to.size());
  file_->read(extent_.begin + position_ - to.size(), to);
}

std::string MatStream::read(std::size_t count) {
  std::string bytes(count, '\0');
  read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void MatStream::skip_to(std::size_t position) {
  if (!extent_.is_compressed) {
    if (position > extent_.end - extent_.begin) refuse(mat_ends_early);
    position_ = std::max(position_, position);
  }
  while (position_ < position) read(std::min(mat_batch, position - position_));
}

void MatStream::finish() {
  std::array<std::byte, 1024> rest{};
  while (extent_.is_compressed && !has_ended_) inflate_into(rest);
}

void MatStream::refuse(const std::string& cause) const {
  refuse_data("cannot read {}: it is damaged ({})", file_->name().string(), cause);
}

std::size_t MatStream::inflate_into(std::span<std::byte> to) {
  zlib_.next_out = reinterpret_cast<Bytef*>(to.data());
  zlib_.avail_out = static_cast<uInt>(to.size());
  while (zlib_.avail_out > 0 && !has_ended_) {
    if (zlib_.avail_in == 0) {
      input_ = bytes_at(*file_, next_input_, std::min(mat_batch, extent_.end - next_input_));
      next_input_ += input_.size();
      zlib_.next_in = reinterpret_cast<Bytef*>(input_.data());
      zlib_.avail_in = static_cast<uInt>(input_.size());
    }
    // Some writers leave out the stream's end, and Z_BUF_ERROR says no more than that.
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    has_ended_ = status == Z_STREAM_END || status == Z_BUF_ERROR;
    if (status != Z_OK && !has_ended_) refuse(zlib_.msg != nullptr ? zlib_.msg : zError(status));
  }
  position_ += to.size() - zlib_.avail_out;
  return to.size() - zlib_.avail_out;
}

}  // namespace planeflow::datasets
