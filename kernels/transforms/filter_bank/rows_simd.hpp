#pragma once

// What the host does to a block before and after its FFTs.

#include <cstddef>

#include <planeflow/coefficients.hpp>

#include "common/edge.hpp"
#include "common/octet.hpp"

namespace planeflow::detail {

/// Some columns of a row, and what to keep there of each coefficient times `gain`.
struct RowPart {
  Coefficients kind = Coefficients::magnitude;
  float gain = 1;
  float* values = nullptr;
  std::size_t columns = 0;
};

/// Fills a block with the extended signal from `start` on, times `factor`.
void load_block(const Samples& samples, std::size_t start, Edge edge, float factor,
                Span<Octet> block);

void store_row(const Octet* coefficients, const RowPart& row);

/// The row's first column lies at the knot `first`. `room` takes a copy of all the knots.
void interpolate_row(Span<const Octet> knots, std::size_t first, std::size_t spacing, float* room,
                     const RowPart& row);

}  // namespace planeflow::detail
