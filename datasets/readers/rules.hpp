#pragma once

// Under which rate a chain takes a signal, and which signals may share a job. The command line, C++
// and Python all go by these rules. `chosen` holds numbers of the catalog's signals.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "readers/catalog.hpp"

namespace planeflow::datasets {

using Rates = std::vector<std::optional<double>>;
using Chosen = std::span<const std::size_t>;

/// Whether the chain has parameters in Hz or seconds, or in cycles per sample for want of a rate.
bool depends_on_rate(const Chain& chain);

/// The message for a signal without a rate, with the reader's reason if it has one.
std::string lacks_rate(const InputFile& file, std::size_t row);

/// The chain's own rate if it has one, and else the file's. Throws if they contradict each other,
/// or if a rate that is needed is missing.
std::optional<double> rate_under(const Chain& chain, const InputFile& file, std::size_t row);
Rates rates_under(const Chain& chain, const Catalog& catalog, Chosen chosen);

/// Whether they differ only by rounding, or by measurement if `rate` was measured.
bool is_same_rate(double rate, double other, bool is_measured);

/// `rates`, in which those that differ only by rounding or by measurement have become one. Throws
/// if others remain, unless the chain resamples or each plane is right in a file of its own.
Rates agreed_rates(Rates rates, const Chain& chain, const Catalog& catalog, Chosen chosen,
                   bool in_one_array);

/// Throws if one quantity comes in two units.
void require_one_unit(const Chain& chain, const Catalog& catalog, Chosen chosen);
/// Throws if the chain would mix a recording's channels that differ in unit.
void require_one_unit_to_mix(const Chain& chain, const Catalog& catalog, Chosen chosen);
/// Throws if PCM would lie beside integers that are taken as their values.
void require_one_full_scale(const Chain& chain, const Catalog& catalog, Chosen chosen);
/// Throws if some signals are complex and some real. A real signal does not give the plane that it
/// would with an imaginary part of 0.
void require_real_or_complex(const Catalog& catalog, Chosen chosen);

}  // namespace planeflow::datasets
