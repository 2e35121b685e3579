#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/memory.hpp>

#include "base/pages.hpp"
#include "stores/copy.hpp"
#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

class MemoryStore final : public Store {
 public:
  MemoryStore(const BoundData& binding, StoreUse use)
      : binding_(&binding),
        buffer_(use.slots()),
        memory_(use.fresh ? Destination::fresh : use.memory()) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    copy_runs(offset, to.size(), [&](std::span<std::byte> run, std::size_t done, std::size_t next) {
      copy_bytes(to.data() + done, run.data(), run.size(), buffer_, bytes_of(next));
    });
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    copy_runs(offset, from.size(), [&](std::span<std::byte> run, std::size_t done, auto) {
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
    const Layout& layout = binding_->layout;
    const std::size_t item = layout.item_at(offset);
    if (!binding_->is_contiguous() && offset + bytes > layout.offset(item + 1)) return nullptr;
    return binding_->item_address(item) + (offset - layout.offset(item));
  }

  void for_each_run(std::size_t offset, std::size_t bytes,
                    const std::function<void(const Runs&)>& visit) const override {
    const auto part = [&](std::size_t item, std::size_t at, std::size_t /*done*/,
                          std::size_t size) { visit({binding_->item_address(item) + at, size}); };
    const Layout& layout = binding_->layout;
    const std::size_t pitch = binding_->spec.stride.value_or(0) * layout.element_bytes();
    if (std::byte* data = address(offset, bytes)) {
      visit({data, bytes});
    } else if (pitch < layout.longest_bytes()) {
      layout.walk(offset, bytes, part);
    } else {
      layout.walk(offset, bytes, part, [&](std::size_t first, std::size_t count, auto, auto) {
        visit({binding_->item_address(first), layout.longest_bytes(), count, pitch});
      });
    }
  }

 private:
  /// Empty beyond the last item.
  [[nodiscard]] std::span<const std::byte> bytes_of(std::size_t item) const {
    if (item >= binding_->layout.count()) return {};
    return {binding_->item_address(item), binding_->layout.item_bytes(item)};
  }

  /// Calls `copy(run, done, the item that is copied next)`.
  template <class Copy>
  void copy_runs(std::size_t offset, std::size_t bytes, const Copy& copy) const {
    if (std::byte* data = address(offset, bytes)) {
      copy(std::span(data, bytes), 0, SIZE_MAX);
    } else {
      binding_->layout.walk(
          offset, bytes, [&](std::size_t item, std::size_t at, std::size_t done, std::size_t size) {
            copy(std::span(binding_->item_address(item) + at, size), done, item + 1);
          });
    }
    finish_copies();
  }

  const BoundData* binding_;
  Destination buffer_;
  Destination memory_;
};

class PackedStore final : public Store {
 public:
  PackedStore(std::unique_ptr<Store> inner, std::size_t bytes)
      : inner_(std::move(inner)), bytes_(bytes) {}

  [[nodiscard]] std::byte* address(std::size_t offset, std::size_t /*bytes*/) const override {
    const std::scoped_lock lock(mutex_);
    if (copy_.empty()) {
      HostArray<std::byte> copy(bytes_);
      inner_->read(0, copy);
      copy_ = std::move(copy);
    }
    return copy_.data() + offset;
  }

 private:
  std::unique_ptr<Store> inner_;
  std::size_t bytes_;
  mutable std::mutex mutex_;
  mutable HostArray<std::byte> copy_;
};

}  // namespace

std::unique_ptr<Store> packed_store(std::unique_ptr<Store> inner, std::size_t bytes) {
  return std::make_unique<PackedStore>(std::move(inner), bytes);
}

std::unique_ptr<Store> memory_store(const BoundData& binding, StoreUse use) {
  return std::make_unique<MemoryStore>(binding, use);
}

bool prepare_fresh_output(const BoundData& output) {
  if (output.spec.role != Role::output || output.memory() == nullptr) return false;
  const BoundData& binding = *output.memory();
  const Layout& layout = binding.layout;
  if (layout.total_bytes() < 2 * huge_page_bytes) return false;
  const std::size_t middle = layout.total_bytes() / 2;
  const std::size_t middle_item = layout.item_at(middle);
  if (is_resident(binding.item_address(middle_item) + (middle - layout.offset(middle_item)))) {
    return false;
  }
  if (binding.is_contiguous()) {
    advise_huge_pages(binding.item_address(0), layout.total_bytes());
  } else if (layout.longest_bytes() >= huge_page_bytes) {
    for (std::size_t item = 0; item < layout.count(); ++item) {
      advise_huge_pages(binding.item_address(item), layout.item_bytes(item));
    }
  }
  return true;
}

}  // namespace planeflow::detail
