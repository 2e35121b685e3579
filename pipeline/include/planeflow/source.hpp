#pragma once

// Data that lies anywhere: in a file, behind a decoder, in a database. `input(source)` and
// `output(sink)` bind it. What their functions throw stops the job, and comes through unchanged.

#include <cstddef>
#include <span>
#include <utility>

#include <planeflow/dtype.hpp>
#include <planeflow/lengths.hpp>

namespace planeflow {

/// The calls that a `Source` or a `Sink` can take. The engine buffers whatever that needs.
enum class Access {
  /// Any part of any item, from many threads at once. A source may be asked for a part again.
  any_part,
  /// Whole items only and each once, from many threads at once and in any order.
  whole_items,
  /// Whole items only and each once, in one call after another, from item 0 up.
  in_order,
};

namespace detail {

class Storage;

/// What `Source` and `Sink` share.
class Described {
 public:
  Described(DType dtype, Lengths lengths, Access access = Access::any_part)
      : dtype_(dtype), lengths_(std::move(lengths)), access_(access) {}
  virtual ~Described() = default;

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  [[nodiscard]] Access access() const { return access_; }

 private:
  DType dtype_;
  Lengths lengths_;
  Access access_;
};

}  // namespace detail

/// Items to read. Its constructor takes their `DType`, their `Lengths` and optionally an `Access`.
class Source : public detail::Described {
 public:
  using Described::Described;

  /// Fills `to` with whole elements of `item`, from its element `first` on.
  virtual void read(std::size_t item, std::size_t first, std::span<std::byte> to) = 0;

  /// Fills `to` with `count` whole items. It calls `read` for each, unless you know a quicker way.
  virtual void read_items(std::size_t first_item, std::size_t count, std::span<std::byte> to);

  /// Says that this job will read no item before `item` again, so that a cache can drop them. It
  /// must not block, and is not called for every item.
  virtual void forget_before(std::size_t /*item*/) noexcept {}

  /// For the sources of `planeflow::datasets`, whose files `generate` can take as they are stored.
  [[nodiscard]] virtual const detail::Storage* storage() const { return nullptr; }
};

/// Items to write. Its constructor takes their `DType`, their `Lengths` and optionally an `Access`.
/// Each element is written once.
class Sink : public detail::Described {
 public:
  using Described::Described;

  /// Takes whole elements of `item`, from its element `first` on.
  virtual void write(std::size_t item, std::size_t first, std::span<const std::byte> from) = 0;

  /// Takes `count` whole items. It calls `write` for each, unless you know a quicker way.
  virtual void write_items(std::size_t first_item, std::size_t count,
                           std::span<const std::byte> from);

  /// Called once after the last write, and only if the whole job has succeeded.
  virtual void commit() {}
};

}  // namespace planeflow
