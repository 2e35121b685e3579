#include <algorithm>
#include <utility>

#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

/// So little that the source is still in the cache after its copy, which has bypassed the cache.
constexpr std::size_t inspected_at_once = 128 * KiB;

class InspectedStore final : public Store {
 public:
  InspectedStore(const BoundData& binding, std::unique_ptr<Store> inner)
      : binding_(&binding), inner_(std::move(inner)) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    const std::byte* source = inner_->address(offset, to.size());
    if (source == nullptr) {
      inner_->read(offset, to);
      return show(offset, to);
    }
    for (std::size_t done = 0, size = 0; done < to.size(); done += size) {
      const std::size_t at = offset + done;
      size = std::min(cut(at, at + inspected_at_once) - at, to.size() - done);
      inner_->read(at, to.subspan(done, size));
      show(at, {source + done, size});
    }
  }

  void inspect(std::size_t offset, std::size_t bytes) override {
    inner_->inspect(offset, bytes);
    inner_->for_each_run(offset, bytes, [&](const Runs& runs) {
      for (std::size_t row = 0; row < runs.rows; ++row, offset += runs.width) {
        show(offset, {runs.data + row * runs.pitch, runs.width});
      }
    });
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return cut_between(binding_->spec.dtype.bytes, offset, inner_->cut(offset, limit));
  }
  [[nodiscard]] std::byte* address(std::size_t offset, std::size_t bytes) const override {
    return inner_->address(offset, bytes);
  }
  void for_each_run(std::size_t offset, std::size_t bytes,
                    const std::function<void(const Runs&)>& visit) const override {
    inner_->for_each_run(offset, bytes, visit);
  }
  void forget_before(std::size_t offset) override { inner_->forget_before(offset); }
  [[nodiscard]] Store* whole() override { return inner_->whole(); }
  void commit() override { inner_->commit(); }

 private:
  void show(std::size_t offset, std::span<const std::byte> bytes) const {
    binding_->layout.walk(
        offset, bytes.size(),
        [&](std::size_t item, std::size_t at, std::size_t done, std::size_t size) {
          binding_->spec.inspect(item, at / binding_->spec.dtype.bytes, bytes.subspan(done, size));
        });
  }

  const BoundData* binding_;
  std::unique_ptr<Store> inner_;
};

}  // namespace

std::unique_ptr<Store> inspected_store(const BoundData& binding, std::unique_ptr<Store> inner) {
  return std::make_unique<InspectedStore>(binding, std::move(inner));
}

}  // namespace planeflow::detail
