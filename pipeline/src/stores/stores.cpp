#include "stores/stores.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/machine.hpp>

#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

/// One task copies so much, so no thread has to wait for another's item.
constexpr std::size_t largest_small_item = MiB;
/// Of the ring, each as large as the largest copy.
constexpr std::size_t usual_slots = 8;
/// One store's errands may hold one in so many of the machine's bytes.
constexpr std::size_t memory_per_errand_byte = 16;

/// The function of `produce` or `consume`, as a source or a sink of whole items.
template <class Base>
class FunctionAs : public Base {
 public:
  explicit FunctionAs(const BoundData& binding)
      : Base(binding.spec.dtype, binding.layout.lengths(),
             binding.spec.in_order ? Access::in_order : Access::whole_items),
        binding_(&binding) {}

 protected:
  void call(std::size_t first, std::size_t count, const std::byte* data) const {
    binding_->place<place::Function>()->call(
        first, binding_->layout.items(first, count, const_cast<std::byte*>(data)));
  }

 private:
  const BoundData* binding_;
};

struct Producer final : FunctionAs<Source> {
  using FunctionAs::FunctionAs;
  void read(std::size_t item, std::size_t /*first*/, std::span<std::byte> to) override {
    call(item, 1, to.data());
  }
  void read_items(std::size_t first, std::size_t count, std::span<std::byte> to) override {
    call(first, count, to.data());
  }
};

struct Consumer final : FunctionAs<Sink> {
  using FunctionAs::FunctionAs;
  void write(std::size_t item, std::size_t /*first*/, std::span<const std::byte> from) override {
    call(item, 1, from.data());
  }
  void write_items(std::size_t first, std::size_t count, std::span<const std::byte> from) override {
    call(first, count, from.data());
  }
};

std::unique_ptr<Store> open_place(const BoundData& binding, StoreUse use) {
  if (const auto* from = binding.place<place::FromSource>()) return source_store(from->source, use);
  if (const auto* to = binding.place<place::ToSink>()) {
    return sink_store(to->open(), use);
  }
  if (binding.place<place::Function>() != nullptr) {
    if (binding.is_read()) return source_store(std::make_shared<Producer>(binding), use);
    return sink_store(std::make_shared<Consumer>(binding), use);
  }
  if (!binding.whole) {
    auto memory = memory_store(binding, use);
    return use.device != nullptr ? device_store(std::move(memory), *use.device) : std::move(memory);
  }
  use.each_item_once = false;
  use.has_errands = false;
  if (binding.is_columns()) return open_store(*binding.whole, use);
  return region_store(binding, open_store(*binding.whole, use), use);
}

}  // namespace

bool StoreUse::slots_suit(std::size_t item_bytes) const {
  if (item_bytes > largest_copy) return false;
  return !has_errands || item_bytes <= largest_small_item ||
         2 * usual_slots * (largest_copy / item_bytes) >= threads;
}

std::size_t StoreUse::errand_items(std::size_t item_bytes) const {
  if (!has_errands || threads == 1 || item_bytes <= largest_small_item) return 0;
  return std::min(threads, planeflow::usable_memory() / memory_per_errand_byte / item_bytes);
}

std::unique_ptr<Store> open_store(const BoundData& binding, StoreUse use) {
  if (!binding.spec.inspect) return open_place(binding, use);
  if (binding.spec.dtype.bytes > use.largest_copy) {
    refuse_argument("an inspected element is larger than a slot; raise pinned_budget");
  }
  return inspected_store(binding, open_place(binding, use));
}

std::size_t cut_between(const Layout& layout, std::size_t offset, std::size_t limit) {
  if (limit >= layout.total_bytes()) return limit;
  const std::size_t item = layout.item_at(limit);
  return layout.offset(layout.offset(item) > offset ? item : item + 1);
}

}  // namespace planeflow::detail
