#pragma once

// Zarr's codec "zstd". Each function names `user`, a store or one of its files, in its errors.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace planeflow::datasets {

/// Floats gain next to nothing from a higher level.
constexpr int zstd_level = 1;

/// Throws unless libzstd can be loaded.
void require_zstd(const std::filesystem::path& user);

/// One frame with a checksum.
std::string zstd_compress(std::string_view bytes, const std::filesystem::path& user);

/// Throws unless the frame is intact and fills `to`.
void zstd_decompress(std::string_view frame, std::span<std::byte> to,
                     const std::filesystem::path& user);

}  // namespace planeflow::datasets
