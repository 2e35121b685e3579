#pragma once

// Rows of words in any kind of memory, between guards that must stay as they are.

#include <algorithm>
#include <optional>
#include <vector>

#include "support/mix.hpp"
#include "support/rig.hpp"

namespace planeflow::test {

class Matrix {
 public:
  enum class Memory { pageable, pinned, device, resident };
  /// `store` is a `Source` or a `Sink` of any `Access`, in front of pageable memory.
  enum class Rows { packed, strided, separate, store };

  /// Element `column` of row `row` starts as `pattern(seed + row, column)`.
  Matrix(Rig& rig, Memory memory, Rows form, std::size_t rows, std::size_t length, Word seed)
      : form_(form),
        access_(Access(seed % 3)),
        rows_(rows),
        length_(length),
        pitch_(form == Rows::packed ? length : length + 3),
        words_(rows * pitch_ + 1, guard) {
    for (std::size_t i = 0; i < rows * length; ++i) {
      words_[i / length * pitch_ + i % length] = pattern(seed + i / length, i % length);
    }
    if (memory == Memory::pinned) pin_ = rig.pin(words_.data(), words_.size() * sizeof(Word));
    if (memory == Memory::device) on_device_.emplace(rig, words_);
    if (memory == Memory::resident) resident_ = rig->resident(words_);
  }

  /// Each binding's items are the rows.
  [[nodiscard]] AnyBinding input() {
    if (resident_) return planeflow::input(*resident_, length_).stride(pitch_, rows_);
    if (form_ == Rows::store) return planeflow::input(std::make_shared<Reader>(*this));
    return bind([](auto&&... all) { return planeflow::input(all...); });
  }
  [[nodiscard]] AnyBinding output() {
    if (form_ == Rows::store) return planeflow::output(std::make_shared<Writer>(*this));
    return bind([](auto&&... all) { return planeflow::output(all...); });
  }
  [[nodiscard]] AnyBinding inout() {
    return bind([](auto&&... all) { return planeflow::inout(all...); });
  }
  [[nodiscard]] auto constant() {
    return planeflow::constant(data(), rows_, length_).stride(pitch_, rows_);
  }

  /// The rows, packed; or empty if a guard has changed.
  [[nodiscard]] std::optional<std::vector<Word>> values() const {
    const std::vector<Word> words = on_device_ ? on_device_->values() : words_;
    std::vector<Word> packed;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (i + 1 < words.size() && i % pitch_ < length_) {
        packed.push_back(words[i]);
      } else if (words[i] != guard) {
        return std::nullopt;
      }
    }
    return packed;
  }

 private:
  static constexpr Word guard = 0x5afe5afe;

  template <class Base>
  struct Store : Base {
    explicit Store(Matrix& own)
        : Base(dtype_of<Word>, Lengths(own.rows_, own.length_), own.access_), matrix(&own) {}
    [[nodiscard]] Word* at(std::size_t row, std::size_t column) const {
      return matrix->words_.data() + row * matrix->pitch_ + column;
    }
    Matrix* matrix;
  };
  struct Reader final : Store<Source> {
    using Store::Store;
    void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
      std::copy_n(detail::as_bytes(at(item, first)), to.size(), to.data());
    }
  };
  struct Writer final : Store<Sink> {
    using Store::Store;
    void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override {
      std::ranges::copy(from, detail::as_bytes(at(item, first)));
    }
  };

  Word* data() { return on_device_ ? on_device_->data() : words_.data(); }

  template <class Bind>
  AnyBinding bind(const Bind& as) {
    if (form_ == Rows::separate) {
      std::vector<std::span<Word>> rows;
      for (std::size_t row = 0; row < rows_; ++row)
        rows.emplace_back(data() + row * pitch_, length_);
      return as(rows);
    }
    return as(data(), rows_, length_).stride(pitch_, rows_);
  }

  Rows form_;
  Access access_;
  std::size_t rows_;
  std::size_t length_;
  std::size_t pitch_;
  std::vector<Word> words_;
  detail::Owned pin_;
  std::optional<OnDevice<Word>> on_device_;
  std::optional<Resident<Word>> resident_;
};

}  // namespace planeflow::test
