#pragma once

// The first pass of an FFT of real samples, with any radix, as a product with the matrix of a DFT.
// A sample and its mirror share their cosine and their sine, and only half of the rows are needed.
// That leaves half a multiplication for each sample and each unit of the radix.

#include "fft/radix_passes.cuh"

namespace planeflow::detail {

/// One band of the rows of four columns, which share the loads of the matrix.
using DirectRows = Complex[4][DirectPlan::band];

/// Adds to `rows`. Term `j` of a column lies `j * step` after its first, and has sample `j` and its
/// mirror as its parts. Of term 0 only the first part is read.
__device__ __forceinline__ void direct_dft(const DirectPlan& plan, const Complex* table,
                                           unsigned band, Complex* const (&columns)[4],
                                           unsigned step, DirectRows& rows) {
  const Complex* roots = table + (plan.roots + band * (plan.rows - 1) * DirectPlan::band);
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
#pragma unroll
    for (Complex& row : rows[i]) row.re += columns[i]->re;
  }
#pragma unroll 2
  for (unsigned at = step; at < plan.rows * step; at += step, roots += DirectPlan::band) {
    Complex of_row[DirectPlan::band];
#pragma unroll
    for (unsigned k = 0; k < DirectPlan::band; k += 2) {
      const ComplexPair pair = load_constant_pair(roots + k);
      of_row[k] = pair.first;
      of_row[k + 1] = pair.second;
    }
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const Complex term = columns[i][at];
#pragma unroll
      for (unsigned k = 0; k < DirectPlan::band; ++k) {
        rows[i][k] = {fmaf(term.re + term.im, of_row[k].re, rows[i][k].re),
                      fmaf(term.re - term.im, of_row[k].im, rows[i][k].im)};
      }
    }
  }
}

/// Stores a band of one column with its twiddles. Its rows lie `step` apart from `to` on.
__device__ __forceinline__ void store_direct_rows(const DirectPlan& plan, const Complex* table,
                                                  unsigned band, unsigned column,
                                                  const Complex (&rows)[DirectPlan::band],
                                                  Complex* to, unsigned step) {
#pragma unroll
  for (unsigned k = 0; k < DirectPlan::band; ++k) {
    const unsigned row = band * DirectPlan::band + k;
    const unsigned twiddle = plan.twiddles + min_of(row, plan.rows - 1) * plan.columns + column;
    const Complex value = times(rows[k], load_constant(table + twiddle));
    const unsigned at = row * step;
    if (row < plan.rows) to[at] = value;
  }
}

}  // namespace planeflow::detail
