#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <utility>
#include <vector>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// A buffered position in a file, for the callbacks of a C library and for one thread. No exception
/// may pass through such a library, so a failure is kept until `check` throws it.
class FileCursor {
 public:
  explicit FileCursor(const Location& location) : file_(location), size_(file_.size()) {}

  [[nodiscard]] const OpenFile& file() const { return file_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::int64_t position() const { return static_cast<std::int64_t>(position_); }
  /// As `feof`: whether a read has met the end since the last seek.
  [[nodiscard]] bool has_met_end() const { return has_met_end_; }

  /// As the system's `read` and `lseek`. They return -1 after a failure.
  std::int64_t read(void* to, std::size_t count) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;

  /// Throws a kept failure once. The next read tries again.
  void check() const {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void fill(std::span<std::byte> to);

  OpenFile file_;
  std::size_t size_;
  std::size_t position_ = 0;
  bool has_met_end_ = false;
  std::vector<std::byte> buffer_;
  std::size_t buffer_offset_ = 0;
  mutable std::exception_ptr failure_;
};

}  // namespace planeflow::datasets
