#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/npy_header.hpp>

namespace planeflow::detail {

/// A .npy file whose elements any number of threads write, in any order. `commit` puts it in the
/// place of an earlier one.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, DType type, const std::vector<std::size_t>& shape);

  /// `offset` counts bytes from the first element.
  void write(std::size_t offset, std::span<const std::byte> from) const;
  void commit() { pending_.commit(); }

 private:
  std::string header_;
  PendingFile pending_;
};

}  // namespace planeflow::detail
