#pragma once

// Images of 8 bits a channel, in grey or in red, green and blue.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <planeflow/tile.hpp>

namespace planeflow::datasets {

/// libpng, and so most programs, open no image with more rows or columns.
constexpr std::size_t longest_png_side = 1'000'000;

/// If `rows_rise`, the image has the first row of `pixels` at the bottom.
std::string encode_png(std::span<const std::byte> pixels, const Shape& shape, bool rows_rise);
/// The pixels that `encode_png` was given. Throws unless the image has this shape.
std::vector<std::byte> decode_png(const std::filesystem::path& path, const Shape& shape,
                                  bool rows_rise);
/// Whether the file is there, and ends as an image does.
bool is_whole_png(const std::filesystem::path& path);

}  // namespace planeflow::datasets
