// Items that are regions or windows of another store's items.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

class RegionStore : public Store {
 public:
  RegionStore(const BoundData& binding, std::shared_ptr<Store> whole, const StoreUse& use)
      : whole_layout_(&binding.whole->layout),
        regions_(binding.place<place::Regions>()),
        windows_(binding.place<place::Windows>()),
        layout_(regions_ != nullptr ? regions_->sizes : binding.layout.lengths(),
                binding.layout.element_bytes()),
        whole_(std::move(whole)),
        unit_(use.unit(layout_.element_bytes())) {
    if (regions_ == nullptr || !binding.is_read() || binding.memory() != nullptr) return;
    needed_from_.assign(layout_.count() + 1, whole_layout_->total_bytes());
    for (std::size_t item = layout_.count(); item-- > 0;) {
      const std::size_t own = layout_.item_bytes(item) > 0 ? start_of(item) : SIZE_MAX;
      needed_from_[item] = std::min(own, needed_from_[item + 1]);
    }
  }

  void read(std::size_t offset, std::span<std::byte> to) override {
    for_each_row(offset, to.size(), [&](std::size_t at, std::size_t done, std::size_t size) {
      whole_->read(at, to.subspan(done, size));
    });
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    for_each_row(offset, from.size(), [&](std::size_t at, std::size_t done, std::size_t size) {
      whole_->write(at, from.subspan(done, size));
    });
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return cut_between(unit_, offset, limit);
  }

  [[nodiscard]] std::byte* address(std::size_t offset, std::size_t bytes) const override {
    std::byte* data = nullptr;
    if (bytes == 0) return data;
    const std::size_t item = layout_.item_at(offset);
    if (offset == layout_.offset(item) && bytes >= layout_.item_bytes(item) && runs_of(item))
      return data;
    for_each_row(offset, bytes, [&](std::size_t at, std::size_t /*done*/, std::size_t size) {
      if (size == bytes) data = whole_->address(at, size);
    });
    return data;
  }

  void for_each_run(std::size_t offset, std::size_t bytes,
                    const std::function<void(const Runs&)>& visit) const override {
    // Rows at even distances become one copy.
    Runs rows;
    const auto add = [&](const Runs& next) {
      const bool alike = rows.width == next.width && next.rows == 1 && next.data > rows.data;
      const auto distance = alike ? static_cast<std::size_t>(next.data - rows.data) : 0;
      if (distance > rows.width && (rows.rows == 1 || distance == rows.rows * rows.pitch)) {
        rows.pitch = distance / rows.rows++;
      } else if (const Runs done = std::exchange(rows, next); done.width > 0) {
        visit(done);
      }
    };
    const auto add_rows = [&](std::size_t first, std::size_t size) {
      for_each_row(first, size, [&](std::size_t at, std::size_t /*done*/, std::size_t width) {
        whole_->for_each_run(at, width, add);
      });
    };
    // A tall region is not walked row by row.
    std::size_t next = offset;
    layout_.walk(offset, bytes, [&](std::size_t item, auto, std::size_t done, std::size_t size) {
      const std::optional<Runs> all =
          size == layout_.item_bytes(item) ? runs_of(item) : std::nullopt;
      if (!all) return;
      add_rows(next, offset + done - next);
      add(*all);
      next = offset + done + size;
    });
    add_rows(next, offset + bytes - next);
    if (rows.width > 0) visit(rows);
  }

  void inspect(std::size_t offset, std::size_t bytes) override {
    for_each_row(offset, bytes, [&](std::size_t at, std::size_t /*done*/, std::size_t size) {
      whole_->inspect(at, size);
    });
  }

  void forget_before(std::size_t offset) override {
    if (offset >= layout_.total_bytes()) return;
    if (windows_ != nullptr) whole_->forget_before(start_of(layout_.item_at(offset)));
    if (!needed_from_.empty()) whole_->forget_before(needed_from_[layout_.item_at(offset)]);
  }

  [[nodiscard]] Store* whole() override { return whole_.get(); }
  void commit() override { whole_->commit(); }

 private:
  [[nodiscard]] Region region_of(std::size_t item) const {
    if (regions_ != nullptr) return (*regions_->list)[item];
    return {.first = windows_->start(item), .length = layout_.lengths()[item]};
  }

  /// Of a region whose rows have gaps between them, if it lies in one piece of memory.
  [[nodiscard]] std::optional<Runs> runs_of(std::size_t item) const {
    const Region region = region_of(item);
    if (region.rows < 2 || region.length == 0 || region.pitch <= region.length) return std::nullopt;
    const std::size_t width = region.length * layout_.element_bytes();
    const std::size_t pitch = region.pitch * layout_.element_bytes();
    std::byte* data = whole_->address(start_of(region), (region.rows - 1) * pitch + width);
    if (data == nullptr) return std::nullopt;
    return Runs{data, width, region.rows, pitch};
  }

  [[nodiscard]] std::size_t start_of(std::size_t item) const { return start_of(region_of(item)); }
  [[nodiscard]] std::size_t start_of(const Region& region) const {
    return whole_layout_->offset(region.item) + region.first * layout_.element_bytes();
  }

  /// Calls `visit(offset in the whole, done, size)` for each stretch that is unbroken there.
  template <class Visit>
  void for_each_row(std::size_t offset, std::size_t bytes, const Visit& visit) const {
    std::size_t begin = 0;
    std::size_t length = 0;
    std::size_t visited = 0;
    const auto add = [&](std::size_t at, std::size_t size) {
      if (length > 0 && at != begin + length) {
        visit(begin, visited, length);
        visited += std::exchange(length, 0);
      }
      if (length == 0) begin = at;
      length += size;
    };
    layout_.walk(offset, bytes, [&](std::size_t item, std::size_t at, auto, std::size_t size) {
      const Region region = region_of(item);
      const std::size_t width = region.length * layout_.element_bytes();
      const std::size_t pitch = region.pitch * layout_.element_bytes();
      for (const std::size_t end = at + size; at < end;) {
        const std::size_t in_row = std::min(width - at % width, end - at);
        add(start_of(region) + at / width * pitch + at % width, in_row);
        at += in_row;
      }
    });
    if (length > 0) visit(begin, visited, length);
  }

  const Layout* whole_layout_;
  /// One of these two is null.
  const place::Regions* regions_;
  const place::Windows* windows_;
  /// It has an item for each region or window.
  Layout layout_;
  std::shared_ptr<Store> whole_;
  std::size_t unit_;
  /// For each region, the first byte of the whole that it or a later one reads.
  std::vector<std::size_t> needed_from_;
};

/// The items that stand beyond the ends of `binding`, as regions of it.
BoundData edges_of(const BoundData& binding) {
  const auto& [before, after, edge] = binding.spec.halo;
  const Lengths& own = binding.layout.lengths();
  const auto regions = std::make_shared<std::vector<Region>>();
  std::vector<std::size_t> lengths;
  for (std::size_t entry = 0; entry < before + after && own.count() > 0; ++entry) {
    const std::size_t index = entry - before + (entry < before ? 0 : own.count());
    const std::size_t item = edge_item(edge, static_cast<std::ptrdiff_t>(index), own.count());
    regions->push_back({.item = item, .length = lengths.emplace_back(own[item])});
  }
  return {{.place = place::Regions{nullptr, regions, Lengths(lengths)}},
          Layout(Lengths(lengths), binding.spec.dtype.bytes),
          {std::shared_ptr<void>(), &binding}};
}

/// The regions are a base, so that they are made before the store that refers to them.
struct EdgeStore final : private BoundData, RegionStore {
  EdgeStore(const BoundData& binding, Store& own, const StoreUse& use)
      : BoundData(edges_of(binding)), RegionStore(*this, {std::shared_ptr<void>(), &own}, use) {}
};

}  // namespace

std::unique_ptr<Store> edge_store(const BoundData& binding, Store& own, StoreUse use) {
  return std::make_unique<EdgeStore>(binding, own, use);
}

std::unique_ptr<Store> region_store(const BoundData& binding, std::shared_ptr<Store> whole,
                                    StoreUse use) {
  return std::make_unique<RegionStore>(binding, std::move(whole), use);
}

}  // namespace planeflow::detail
