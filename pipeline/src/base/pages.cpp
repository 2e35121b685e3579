#include "base/pages.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/memory.hpp>

#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

std::size_t to_next_huge_page(const std::byte* address) {
  const auto value = reinterpret_cast<std::uintptr_t>(address);
  return round_up(value, huge_page_bytes) - value;
}

}  // namespace

Owned map_pages(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const bool huge = bytes >= huge_page_bytes;
  const std::size_t mapped = huge ? bytes + huge_page_bytes : bytes;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) {
    throw EngineError(Error::Kind::out_of_memory,
                      fmt::format("cannot allocate {} of host memory: {}", rounded_size(bytes),
                                  std::generic_category().message(errno)));
  }
  auto* data = static_cast<std::byte*>(base);
  if (huge) data += to_next_huge_page(data);
  advise_huge_pages(data, bytes);
  return {data, [base, mapped](std::byte* /*data*/) { munmap(base, mapped); }};
}

void advise_huge_pages(std::byte* data, std::size_t bytes) {
  const std::size_t skip = to_next_huge_page(data);
  if (bytes < skip + huge_page_bytes) return;
  madvise(data + skip, round_down(bytes - skip, huge_page_bytes), MADV_HUGEPAGE);
}

bool is_resident(const std::byte* address) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* start = const_cast<std::byte*>(address - reinterpret_cast<std::uintptr_t>(address) % page);
  unsigned char state = 1;
  return mincore(start, 1, &state) != 0 || (state & 1U) != 0;
}

void touch_pages(std::byte* data, std::size_t bytes) {
  volatile std::byte* pages = data;
  for (std::size_t offset = 0; offset < bytes; offset += page_bytes) pages[offset] = std::byte{};
}

}  // namespace planeflow::detail
