#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <planeflow/datasets.hpp>

namespace planeflow::datasets {

/// The columns of a row that hold labels: those of `skip_columns`, and then `label_columns`.
class LabelColumns {
 public:
  LabelColumns() = default;
  explicit LabelColumns(const Inputs& inputs);

  [[nodiscard]] std::size_t skipped() const { return skipped_; }
  [[nodiscard]] std::size_t count() const { return skipped_ + wanted_.size(); }

  /// Places the columns that were given by name. Returns whether this header has any, and all.
  bool find_names(std::span<const std::string_view> header);
  /// A name that is still without a place. Such a column is in no row.
  [[nodiscard]] std::optional<std::string> unplaced() const;

  /// Whether `column` of a row of `width` cells is a label.
  [[nodiscard]] bool has(std::size_t column, std::size_t width) const {
    for (std::size_t label = skipped_; label < count(); ++label) {
      if (this->column(label, width) == column) return true;
    }
    return column < skipped_;
  }
  /// The column of a label in such a row. It is `width` or more if the row lacks it.
  [[nodiscard]] std::size_t column(std::size_t label, std::size_t width) const;

 private:
  struct Wanted {
    std::string text;
    /// Negative ones count from the row's end.
    std::optional<long> place;
  };

  std::size_t skipped_ = 0;
  std::vector<Wanted> wanted_;
};

/// The place that an entry of `Inputs::label_columns` gives, unless it is a name.
std::optional<long> label_place(std::string_view text);

}  // namespace planeflow::datasets
