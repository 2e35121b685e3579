#pragma once

// The parts of `planeflow._core`. It is private to the package, which keeps all memory alive that
// it names by an address. python/planeflow/_core.pyi lists its names.

#include <nanobind/nanobind.h>

#include <cstddef>
#include <string_view>
#include <vector>

#include <planeflow/chain.hpp>

#include "gil.hpp"

namespace planeflow::python {

namespace nb = nanobind;
using ReleaseGil = nb::call_guard<WithoutGil>;

void add_bindings(nb::module_& core);
void add_chains(nb::module_& core);
void add_files(nb::module_& core);
void add_jobs(nb::module_& core);
void add_plans(nb::module_& core);
void add_runs(nb::module_& core);
void add_streams(nb::module_& core);

/// The axes of an array of real numbers that holds one of the chain's planes or signals.
std::vector<std::size_t> array_shape(const Chain& chain, const Shape& shape);

/// For a text that may quote a file, and so need not be UTF-8.
inline nb::str lenient(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

}  // namespace planeflow::python
