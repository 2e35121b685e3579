// Some columns of all rows of another store.

#include <algorithm>
#include <cstring>

#include "stores/copy.hpp"
#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

class ColumnStore final : public Store {
 public:
  ColumnStore(const BoundData& binding, Store& matrix, const ColumnRange& columns,
              const StoreUse& use, std::size_t gap)
      : binding_(&binding),
        rows_(binding.whole.get()),
        matrix_(&matrix),
        is_on_host_(binding.memory() != nullptr && use.device == nullptr),
        slots_(use.slots()),
        memory_(use.memory()),
        columns_(columns),
        element_(binding.spec.dtype.bytes),
        width_(columns.count * element_),
        unit_(use.unit(element_)),
        gap_(gap) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    for_each_part(offset, to.size(), [&](const Part& part) {
      std::byte* own = &to[part.done];
      if (!part.at) {
        std::memset(own, 0, part.size);
      } else if (!is_on_host_) {
        matrix_->read(offset_of(part), {own, part.size});
      } else {
        const bool is_last = part.row + 1 == rows_->layout.count();
        copy_bytes(
            own, start_in(part.row, part), part.size, slots_,
            is_last ? std::span<std::byte>() : std::span(start_in(part.row + 1, part), part.size));
      }
    });
    finish_copies();
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    for_each_part(offset, from.size(), [&](const Part& part) {
      if (!is_on_host_) return matrix_->write(offset_of(part), from.subspan(part.done, part.size));
      copy_bytes(start_in(part.row, part), &from[part.done], part.size, memory_);
    });
    finish_copies();
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return cut_between(unit_, offset, limit);
  }

  /// Only for all of its bytes.
  void for_each_run(std::size_t /*offset*/, std::size_t /*bytes*/,
                    const std::function<void(const Runs&)>& visit) const override {
    const std::size_t at = static_cast<std::size_t>(columns_.first) * element_;
    if (const std::size_t pitch = binding_->row_pitch() * element_) {
      return visit({rows_->item_address(0) + at, width_, rows_->layout.count(), pitch, gap_});
    }
    for (std::size_t row = 0; row < rows_->layout.count(); ++row) {
      visit({.data = rows_->item_address(row) + at, .width = width_, .gap = gap_});
    }
  }

 private:
  /// A stretch that is unbroken in the matrix.
  struct Part {
    std::size_t row = 0;
    /// Its first byte in that row. Empty for an edge of zeros.
    std::optional<std::size_t> at;
    /// The bytes of the read or write before it, and its own.
    std::size_t done = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] std::size_t offset_of(const Part& part) const {
    return rows_->layout.offset(part.row) + part.at.value();
  }
  [[nodiscard]] std::byte* start_in(std::size_t row, const Part& part) const {
    return rows_->item_address(row) + part.at.value();
  }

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
      if (stored) at = *stored * element_ + in_row % element_;
      visit(Part{row, at, done, size});
      done += size;
    }
  }

  const BoundData* binding_;
  const BoundData* rows_;
  Store* matrix_;
  /// Such rows are copied here, where each copy can fetch the bytes of the next.
  bool is_on_host_;
  /// Never `fresh`: a page holds the columns of many chunks.
  Destination slots_;
  Destination memory_;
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
