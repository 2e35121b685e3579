#pragma once

// Where the columns of a chunk lie in their matrix.

#include <cstddef>
#include <optional>

#include "plan/bindings.hpp"

namespace planeflow::detail {

/// A halo may take it beyond either end of the matrix.
struct ColumnRange {
  std::ptrdiff_t first = 0;
  std::size_t count = 0;
};

struct StoredColumns {
  /// Empty for an edge of zeros.
  std::optional<std::size_t> first;
  std::size_t count = 0;
};

/// The longest start of `columns` that is one run of the matrix's columns, or all zeros.
StoredColumns stored_columns(const BoundData& binding, const ColumnRange& columns);

/// The address of the first of `columns` in row 0, if a stage can use them where they lie: within
/// the matrix, and with `row_pitch()` between the rows. Else null.
std::byte* address_of(const BoundData& binding, const ColumnRange& columns);

}  // namespace planeflow::detail
