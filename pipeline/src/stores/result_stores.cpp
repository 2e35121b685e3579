#include "stores/result_stores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

/// A sink of very many equal items, which passes each run of them to a function, in order.
class OrderedSink final : public Sink {
 public:
  using Take = std::function<void(const std::byte* items, std::size_t count)>;

  OrderedSink(DType dtype, std::size_t length, Take take)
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
  Take take_;
};

class AccumulateStore final : public Store {
 public:
  AccumulateStore(const BoundData& binding, StoreUse use)
      : place_(binding.place<place::Accumulated>()),
        total_(binding.layout.total_bytes()),
        result_(open_store(*binding.whole, use)) {
    const auto combine = [this](const std::byte* parts, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i)
        place_->combine(total_.data(), parts + i * total_.size());
    };
    partials_ = sink_store(std::make_shared<OrderedSink>(binding.spec.dtype,
                                                         binding.layout.lengths().total(), combine),
                           use);
    read(0, total_);
  }

  void read(std::size_t offset, std::span<std::byte> to) override {
    const std::vector<std::byte>& identity = place_->identity;
    std::size_t done = std::min(identity.size(), to.size());
    for (std::size_t i = 0; i < done; ++i) to[i] = identity[(offset + i) % identity.size()];
    for (; done < to.size(); done *= 2) {
      std::memcpy(&to[done], to.data(), std::min(done, to.size() - done));
    }
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    partials_->write(offset, from);
  }
  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return partials_->cut(offset, limit);
  }
  void commit() override { result_->write(0, total_); }

 private:
  const place::Accumulated* place_;
  HostArray<std::byte> total_;
  std::unique_ptr<Store> result_;
  std::unique_ptr<Store> partials_;
};

std::unique_ptr<Store> open_target(const BoundData& binding, const StoreUse& use) {
  const auto* vector = binding.place<place::AppendedToVector>();
  if (vector == nullptr) return open_store(*binding.whole, use);
  return sink_store(std::make_shared<OrderedSink>(binding.spec.dtype, 1, vector->add), use);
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

std::unique_ptr<Store> accumulate_store(const BoundData& binding, StoreUse use) {
  return std::make_unique<AccumulateStore>(binding, use);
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
