#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <planeflow/detail/file.hpp>
#include <planeflow/dtype.hpp>

namespace planeflow::detail {

/// Writes an array into a .npy file that the caller has opened. Any number of threads and processes
/// may write its elements, in any order.
class NpyWriter {
 public:
  NpyWriter(DType type, const std::vector<std::size_t>& shape);

  [[nodiscard]] std::size_t header_bytes() const { return header_.size(); }
  [[nodiscard]] std::size_t file_bytes() const { return header_.size() + data_bytes_; }

  void write_header(const File& file) const;
  /// `offset` counts bytes from the first element.
  void write(const File& file, std::size_t offset, std::span<const std::byte> from) const;

 private:
  std::string header_;
  std::size_t data_bytes_;
};

}  // namespace planeflow::detail
