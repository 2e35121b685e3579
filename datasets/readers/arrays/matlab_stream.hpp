#pragma once

#include <zlib.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "readers/bytes/location.hpp"

namespace planeflow::datasets {

/// Where one variable lies in a MATLAB file.
struct MatExtent {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_compressed = false;
};

/// The bytes of one variable from its start on, inflated if need be. For one thread.
class MatStream {
 public:
  MatStream(std::shared_ptr<const OpenFile> file, const MatExtent& extent);
  MatStream(const MatStream&) = delete;
  MatStream& operator=(const MatStream&) = delete;
  ~MatStream();

  /// How many bytes have been read or skipped.
  [[nodiscard]] std::size_t position() const { return position_; }
  /// Throws if the variable ends first.
  void read(std::span<std::byte> to);
  std::string read(std::size_t count);
  void skip_to(std::size_t position);
  /// Inflates what is left, which compares the checksum.
  void finish();
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  /// Returns how many bytes there were.
  std::size_t inflate_into(std::span<std::byte> to);

  std::shared_ptr<const OpenFile> file_;
  MatExtent extent_;
  std::size_t position_ = 0;
  /// Of the compressed bytes that have not been fetched yet.
  std::size_t next_input_;
  bool has_ended_ = false;
  std::string input_;
  z_stream zlib_{};
};

}  // namespace planeflow::datasets
