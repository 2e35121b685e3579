#include <algorithm>
#include <cstdint>

#include "host/pages.hpp"
#include "sizes.hpp"
#include "staging/copy.hpp"
#include "staging/stores.hpp"

namespace planeflow::detail {
namespace {

class MemoryStore final : public Store {
 public:
  MemoryStore(const BoundData& binding, StoreUse use)
      : binding_(&binding),
        buffer_(use.large ? Destination::streamed : Destination::cached),
        memory_(use.fresh ? Destination::fresh : buffer_) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    for_each_run(offset, to.size(), [&](std::span<std::byte> run, std::size_t done) {
      copy_bytes(to.data() + done, run.data(), run.size(), buffer_);
    });
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    for_each_run(offset, from.size(), [&](std::span<std::byte> run, std::size_t done) {
      copy_bytes(run.data(), from.data() + done, run.size(), memory_);
    });
  }

  /// Ends on a huge page's edge where it can: two threads that fault on one page both zero it.
  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    const std::size_t element = binding_->layout.element_bytes();
    if (memory_ == Destination::fresh && limit < binding_->layout.total_bytes()) {
      const std::size_t item = binding_->layout.item_at(limit);
      const std::size_t into_item = limit - binding_->layout.offset(item);
      const std::size_t past_edge =
          reinterpret_cast<std::uintptr_t>(binding_->item_address(item) + into_item) %
          huge_page_bytes;
      if (past_edge < limit - offset && (binding_->is_contiguous() || past_edge <= into_item)) {
        return limit - past_edge;
      }
    }
    return round_down(limit, element) > offset ? round_down(limit, element) : limit;
  }

  [[nodiscard]] std::byte* address(std::size_t offset, std::size_t bytes) const override {
    if (bytes == 0) return nullptr;
    const std::span<std::byte> run = run_at(binding_->layout.item_at(offset), offset);
    return run.size() >= bytes ? run.data() : nullptr;
  }

 private:
  /// From `offset`, which lies in `item`, as far as the memory goes on without a gap.
  [[nodiscard]] std::span<std::byte> run_at(std::size_t item, std::size_t offset) const {
    const Layout& layout = binding_->layout;
    const std::size_t end = layout.offset(binding_->is_contiguous() ? layout.count() : item + 1);
    return {binding_->item_address(item) + (offset - layout.offset(item)), end - offset};
  }

  template <class Copy>
  void for_each_run(std::size_t offset, std::size_t bytes, const Copy& copy) const {
    if (bytes == 0) return;
    std::size_t done = 0;
    for (std::size_t item = binding_->layout.item_at(offset); done < bytes; ++item) {
      const std::span<std::byte> run = run_at(item, offset + done);
      const std::size_t size = std::min(run.size(), bytes - done);
      copy(run.first(size), done);
      done += size;
    }
    finish_copies();
  }

  const BoundData* binding_;
  Destination buffer_;
  Destination memory_;
};

}  // namespace

std::unique_ptr<Store> memory_store(const BoundData& binding, StoreUse use) {
  return std::make_unique<MemoryStore>(binding, use);
}

std::unique_ptr<Store> open_store(const BoundData& binding, StoreUse use) {
  if (binding.spec.open) return binding.spec.open();
  return binding.spec.callback ? callback_store(binding, use) : memory_store(binding, use);
}

bool prepare_fresh_output(const BoundData& binding) {
  const Layout& layout = binding.layout;
  if (binding.spec.role != Role::output || !binding.is_in_memory() ||
      layout.total_bytes() < 2 * huge_page_bytes) {
    return false;
  }
  const std::size_t middle = layout.total_bytes() / 2;
  const std::size_t middle_item = layout.item_at(middle);
  if (is_resident(binding.item_address(middle_item) + (middle - layout.offset(middle_item)))) {
    return false;
  }
  if (binding.is_contiguous()) {
    advise_huge_pages(binding.spec.base, layout.total_bytes());
  } else if (layout.longest_bytes() >= huge_page_bytes) {
    for (std::size_t item = 0; item < layout.count(); ++item) {
      advise_huge_pages(binding.item_address(item), layout.length(item) * layout.element_bytes());
    }
  }
  return true;
}

}  // namespace planeflow::detail
