// Some columns of all rows of another store.

#include <algorithm>
#include <cstring>

#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

class ColumnStore final : public Store {
 public:
  ColumnStore(const BoundData& binding, Store& matrix, const ColumnRange& columns,
              const StoreUse& use, std::size_t gap)
      : binding_(&binding),
        matrix_(&matrix),
        columns_(columns),
        element_(binding.spec.dtype.bytes),
        width_(columns.count * element_),
        unit_(use.unit(element_)),
        gap_(gap) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    for_each_part(offset, to.size(),
                  [&](std::optional<std::size_t> at, std::size_t done, std::size_t size) {
                    if (at) return matrix_->read(*at, to.subspan(done, size));
                    std::memset(&to[done], 0, size);
                  });
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    for_each_part(offset, from.size(),
                  [&](std::optional<std::size_t> at, std::size_t done, std::size_t size) {
                    matrix_->write(at.value(), from.subspan(done, size));
                  });
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return cut_between(unit_, offset, limit);
  }

  /// Only for all of its bytes.
  void for_each_run(std::size_t /*offset*/, std::size_t /*bytes*/,
                    const std::function<void(const Runs&)>& visit) const override {
    const BoundData& rows = *binding_->whole;
    const std::size_t at = static_cast<std::size_t>(columns_.first) * element_;
    if (const std::size_t pitch = binding_->row_pitch() * element_) {
      return visit({rows.item_address(0) + at, width_, rows.layout.count(), pitch, gap_});
    }
    for (std::size_t row = 0; row < rows.layout.count(); ++row) {
      visit({.data = rows.item_address(row) + at, .width = width_, .gap = gap_});
    }
  }

 private:
  /// Calls `visit(offset in the matrix, done, size)` for each stretch that is unbroken there. An
  /// edge of zeros has no offset.
  template <class Visit>
  void for_each_part(std::size_t offset, std::size_t bytes, const Visit& visit) const {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t row = (offset + done) / width_;
      const std::size_t in_row = (offset + done) % width_;
      const std::size_t skipped = in_row / element_;
      const auto [stored, count] = stored_columns(
          *binding_,
          {columns_.first + static_cast<std::ptrdiff_t>(skipped), columns_.count - skipped});
      const std::size_t size = std::min(count * element_ - in_row % element_, bytes - done);
      std::optional<std::size_t> at;
      if (stored) at = binding_->whole->layout.offset(row) + *stored * element_ + in_row % element_;
      visit(at, done, size);
      done += size;
    }
  }

  const BoundData* binding_;
  Store* matrix_;
  ColumnRange columns_;
  /// In bytes.
  std::size_t element_;
  std::size_t width_;
  std::size_t unit_;
  std::size_t gap_;
};

}  // namespace

std::unique_ptr<Store> column_store(const BoundData& binding, Store& matrix,
                                    const ColumnRange& columns, const StoreUse& use,
                                    std::size_t gap) {
  return std::make_unique<ColumnStore>(binding, matrix, columns, use, gap);
}

}  // namespace planeflow::detail
