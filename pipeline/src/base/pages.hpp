#pragma once

#include <cstddef>

namespace planeflow::detail {

/// Asks for huge pages on the aligned interior of a range. A refusal only costs speed.
void advise_huge_pages(std::byte* data, std::size_t bytes);

/// Whether the page at this address has been touched, and is in memory.
bool is_resident(const std::byte* address);

/// Faults in every page of memory whose contents do not matter.
void touch_pages(std::byte* data, std::size_t bytes);

}  // namespace planeflow::detail
