#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/npy_header.hpp>

namespace planeflow::detail {

/// Reads any stretch of a .npy file as if it were little-endian and in C order.
/// Any number of threads may read at once.
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& path);

  [[nodiscard]] const NpyHeader& header() const { return header_; }

  /// Reads elements from `first` on. `type` is one that `SampleConverter` makes of the file's.
  void read(std::size_t first, DType type, std::span<std::byte> to) const;

 private:
  void read_raw(std::size_t first, std::span<std::byte> to) const;
  void gather_transposed(std::size_t first, std::span<std::byte> to) const;

  File file_;
  NpyHeader header_;
};

}  // namespace planeflow::detail
