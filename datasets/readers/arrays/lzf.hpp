#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace planeflow::datasets {

/// Decodes LZF, with which h5py compresses chunks. Returns how many bytes of `to` it has filled, or
/// nothing if the data is damaged or does not fit.
std::optional<std::size_t> decode_lzf(std::span<const std::byte> from, std::span<std::byte> to);

/// No byte of LZF stands for more.
constexpr std::size_t most_lzf_expansion = 88;

}  // namespace planeflow::datasets
