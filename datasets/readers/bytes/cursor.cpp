#include "readers/bytes/cursor.hpp"

#include <algorithm>
#include <cstdio>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::datasets {
namespace {

/// A header needs the first size. The buffer grows to the second while reads follow one another.
constexpr std::size_t smallest_cursor_buffer = 4 * detail::KiB;
constexpr std::size_t largest_cursor_buffer = 64 * detail::KiB;

}  // namespace

std::int64_t FileCursor::read(void* to, std::size_t count) noexcept {
  if (failure_) return -1;
  const std::size_t held = std::min(count, size_ - std::min(size_, position_));
  has_met_end_ = has_met_end_ || held < count;
  try {
    fill({static_cast<std::byte*>(to), held});
  } catch (const std::exception&) {
    buffer_.clear();
    failure_ = std::current_exception();
    return -1;
  }
  return static_cast<std::int64_t>(held);
}

void FileCursor::fill(std::span<std::byte> to) {
  while (!to.empty()) {
    const std::size_t buffer_end = buffer_offset_ + buffer_.size();
    if (position_ < buffer_offset_ || position_ >= buffer_end) {
      const std::size_t wanted = std::clamp(position_ == buffer_end ? 2 * buffer_.size() : 0,
                                            smallest_cursor_buffer, largest_cursor_buffer);
      if (to.size() >= largest_cursor_buffer) {
        file_.read(position_, to);
        position_ += to.size();
        return;
      }
      buffer_.resize(std::min(std::max(wanted, to.size()), size_ - position_));
      buffer_offset_ = position_;
      file_.read(position_, buffer_);
    }
    const std::span held = std::span(buffer_).subspan(position_ - buffer_offset_);
    const std::size_t count = std::min(held.size(), to.size());
    std::ranges::copy(held.first(count), to.begin());
    position_ += count;
    to = to.subspan(count);
  }
}

std::int64_t FileCursor::seek(std::int64_t offset, int whence) noexcept {
  std::size_t from = whence == SEEK_CUR ? position_ : 0;
  if (whence == SEEK_END) from = size_;
  std::int64_t target = 0;
  if (failure_ || __builtin_add_overflow(from, offset, &target) || target < 0) return -1;
  position_ = static_cast<std::size_t>(target);
  has_met_end_ = false;
  return target;
}

}  // namespace planeflow::datasets
