#include "stores/result_stores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

class OrderedSink final : public Sink {
 public:
  OrderedSink(DType dtype, std::size_t length, TakeItems take)
      : Sink(dtype,
             {(std::size_t{1} << 60U) / std::max<std::size_t>(length * dtype.bytes, 1), length},
             Access::in_order),
        take_(std::move(take)) {}

  void write(std::size_t /*item*/, std::size_t /*first*/,
             std::span<const std::byte> from) override {
    take_(from.data(), 1);
  }
  void write_items(std::size_t /*first*/, std::size_t count,
                   std::span<const std::byte> from) override {
    take_(from.data(), count);
  }

 private:
  TakeItems take_;
};

std::unique_ptr<Store> open_target(const BoundData& binding, const StoreUse& use) {
  const auto* vector = binding.place<place::AppendedToVector>();
  if (vector == nullptr) return open_store(*binding.whole, use);
  return ordered_store(binding.spec.dtype, 1, vector->add, use);
}

void require_room(std::size_t count, std::size_t capacity) {
  if (count <= capacity) return;
  throw EngineError(
      Error::Kind::invalid_argument,
      fmt::format("the stage has appended {} elements, but its chunk has room for {}; "
                  "raise most_per_item",
                  count, capacity));
}

}  // namespace

std::unique_ptr<Store> ordered_store(DType dtype, std::size_t length, TakeItems take,
                                     const StoreUse& use) {
  return sink_store(std::make_shared<OrderedSink>(dtype, length, std::move(take)), use);
}

AppendStore::AppendStore(const BoundData& binding, StoreUse use)
    : binding_(&binding),
      target_(open_target(binding, use)),
      by_chunk_(true, [this](std::size_t /*chunk*/, const Delivery::Parcel& parcel) {
        const std::size_t count = parcel.bytes.size() / binding_->spec.dtype.bytes;
        write(claim(count, count), parcel.bytes);
      }) {}

std::size_t AppendStore::claim(std::size_t count, std::size_t capacity) {
  require_room(count, capacity);
  const std::size_t bytes = count * binding_->spec.dtype.bytes;
  if (binding_->whole && bytes > binding_->whole->layout.total_bytes() - claimed_) {
    throw EngineError(Error::Kind::invalid_argument,
                      fmt::format("the job appends more than the {} elements that its range holds",
                                  binding_->whole->layout.lengths().total()));
  }
  return std::exchange(claimed_, claimed_ + bytes);
}

void AppendStore::add(std::size_t chunk, const std::byte* elements, std::size_t count,
                      std::size_t capacity) {
  require_room(count, capacity);
  by_chunk_.deliver(chunk, {1, {elements, count * binding_->spec.dtype.bytes}});
}

void AppendStore::commit() {
  if (const auto* range = binding_->place<place::AppendedToRange>()) {
    *range->count = claimed_ / binding_->spec.dtype.bytes;
  }
}

}  // namespace planeflow::detail
