#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "io/file.hpp"
#include "io/npy_header.hpp"

namespace planeflow::detail {

/// A .npy file whose elements any number of threads write, in any order.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, PendingFile::IfExists if_exists, NpyType type,
            const std::vector<std::size_t>& shape);

  /// `offset` counts bytes from the first element.
  void write(std::size_t offset, std::span<const std::byte> from) const;
  void commit() { pending_.commit(); }

 private:
  std::string header_;
  PendingFile pending_;
};

/// `npy_output`, with a choice of what happens to an earlier file.
BindingSpec npy_output_spec(const std::filesystem::path& path, NpyType type,
                            const std::vector<std::size_t>& shape, PendingFile::IfExists if_exists);

}  // namespace planeflow::detail
