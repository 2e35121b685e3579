#include "readers/rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <variant>

#include "readers/derived.hpp"
#include "readers/units.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// Shares by which two rates may differ and be one: a rate that was given and one that was measured
/// from time stamps, two of which one was measured, and two that were rounded as float32 is.
constexpr double given_rate_tolerance = 0.05;
constexpr double measured_rate_tolerance = 1e-3;
constexpr double stated_rate_tolerance = 1e-6;

bool is_within(double tolerance, double rate, double other) {
  return std::abs(rate - other) <= tolerance * other;
}

/// Without a rate, such a list counts in cycles per sample.
bool lists_frequencies(const Chain& chain) {
  return std::ranges::any_of(chain.links(), [](const Link& link) {
    const auto value = link.values().find("frequencies");
    const auto* list =
        value == link.values().end() ? nullptr : std::get_if<std::vector<double>>(&value->second);
    return list != nullptr && !list->empty();
  });
}

bool has_frequency_axis(const Chain& chain, std::size_t length) {
  try {
    const Axes axes = chain.axes(length);
    const std::string unit = Axis::frequency(std::nullopt, 0, 1).unit;
    return axes.rows.unit == unit || axes.columns.unit == unit;
  } catch (const Error&) {
    // The job is refused for this length, with its own cause.
    return false;
  }
}

void refuse_missing_rates(const Rates& rates, const Chain& chain, const Catalog& catalog,
                          Chosen chosen, bool in_one_array) {
  const auto without = std::ranges::find(rates, std::optional<double>());
  const auto with = std::ranges::find_if(rates, [](auto rate) { return rate.has_value(); });
  if (without == rates.end() || with == rates.end()) return;
  std::size_t longest = 0;
  for (const std::size_t signal : chosen) longest = std::max(longest, catalog.length(signal));
  if (!lists_frequencies(chain) && !(in_one_array && has_frequency_axis(chain, longest))) return;
  const std::size_t signal = chosen[static_cast<std::size_t>(without - rates.begin())];
  refuse_data("{} has {} Hz, but {}",
              catalog.describe(chosen[static_cast<std::size_t>(with - rates.begin())]), **with,
              lacks_rate(catalog.file_of(signal), catalog.signals()[signal].row));
}

/// Nothing picks one of a file's recordings.
std::string_view advice_on_picking(const Catalog& catalog, std::size_t signal, std::size_t other) {
  if (&catalog.file_of(signal) != &catalog.file_of(other)) return ", and `include` picks files";
  if (catalog.metadata(signal).recording != catalog.metadata(other).recording) return "";
  return ", and `channels` picks signals";
}

}  // namespace

bool depends_on_rate(const Chain& chain) {
  return lists_frequencies(chain) || Chain(chain.links()).needs_sample_rate();
}

std::string lacks_rate(const InputFile& file, std::size_t row) {
  const std::string reason = file.reader->metadata(row).rate_source;
  if (reason.empty())
    return file.path.string() + " carries no sample rate; give it with `sample_rate`";
  return fmt::format("{} carries no sample rate: {}; or give the rate itself with `sample_rate`",
                     file.path.string(), reason);
}

std::optional<double> rate_under(const Chain& chain, const InputFile& file, std::size_t row) {
  const std::optional<double> own = file.reader->sample_rate(row);
  const std::optional<double> given = chain.sample_rate();
  if (own && given) {
    const bool is_measured = file.reader->has_measured_rate;
    if (is_within(is_measured ? given_rate_tolerance : stated_rate_tolerance, *own, *given))
      return given;
    refuse_data("`sample_rate` is {}, but {} has {} Hz; a recipe's own rate counts as given too",
                *given, file.describe(row), *own);
  }
  if (own || given) return own ? own : given;
  // Frequencies for a file that has times, but no unit for them, are meant in Hz.
  if (chain.needs_sample_rate() ||
      (lists_frequencies(chain) && !file.reader->metadata(row).rate_source.empty()))
    refuse_usage("{}", lacks_rate(file, row));
  return std::nullopt;
}

Rates rates_under(const Chain& chain, const Catalog& catalog, Chosen chosen) {
  Rates rates;
  rates.reserve(chosen.size());
  for (const std::size_t signal : chosen)
    rates.push_back(rate_under(chain, catalog.file_of(signal), catalog.signals()[signal].row));
  return rates;
}

bool is_same_rate(double rate, double other, bool is_measured) {
  return is_within(is_measured ? measured_rate_tolerance : stated_rate_tolerance, rate, other);
}

Rates agreed_rates(Rates rates, const Chain& chain, const Catalog& catalog, Chosen chosen,
                   bool in_one_array) {
  if (chain.has(Declaration::Effect::resamples)) return rates;
  refuse_missing_rates(rates, chain, catalog, chosen, in_one_array);
  const auto is_measured = [&](std::size_t i) {
    return catalog.file_of(chosen[i]).reader->has_measured_rate;
  };
  // The first stated rate is the measure for the others, or else the first measured one.
  std::optional<std::size_t> first;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (rates[i] && (!first || (is_measured(*first) && !is_measured(i)))) first = i;
  }
  if (!first) return rates;
  const double common = rates[*first].value_or(0);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const double rate = rates[i].value_or(common);
    if (is_same_rate(rate, common, is_measured(i))) {
      if (rates[i]) rates[i] = common;
    } else if (in_one_array || lists_frequencies(chain)) {
      const bool is_near = is_measured(i) && is_within(given_rate_tolerance, rate, common);
      refuse_data(
          "{} has {:.10g} Hz, but {} has {:.10g} Hz, so their planes' rows and columns would mean "
          "different things; `Resample={:.10g}` gives them one rate{}{}",
          catalog.describe(chosen[*first]), common, catalog.describe(chosen[i]), rate,
          std::min(common, rate),
          is_near ? ", `sample_rate` stands for measured rates near it" : "",
          advice_on_picking(catalog, chosen[*first], chosen[i]));
    }
  }
  return rates;
}

void require_one_unit(const Chain& chain, const Catalog& catalog, Chosen chosen) {
  if (chain.has(Declaration::Effect::standardizes)) return;
  struct Stated {
    std::size_t signal;
    std::string unit;
  };
  // A quantity shows in its unit without the prefix, or in the name of its channel.
  std::map<std::string, Stated> by_base;
  std::map<std::string, Stated> by_name;
  for (const std::size_t signal : chosen) {
    const Stated own{signal, catalog.metadata(signal).unit};
    if (own.unit.empty()) continue;
    const auto compare = [&](const Stated& first, bool converts) {
      if (!units_differ(first.unit, own.unit)) return;
      refuse_data("{} is in {}, but {} is in {}, so their planes would differ in scale; {}",
                  catalog.describe(first.signal), first.unit, catalog.describe(signal), own.unit,
                  converts ? fmt::format("`unit={}` converts them", first.unit)
                           : "`include` picks files, and `Standardize` removes the scale");
    };
    compare(by_base.try_emplace(Unit::parse(own.unit).base, own).first->second, true);
    if (const std::string name = catalog.channel_name(signal); !name.empty())
      compare(by_name.try_emplace(name, own).first->second, false);
  }
}

void require_one_unit_to_mix(const Chain& chain, const Catalog& catalog, Chosen chosen) {
  if (!chain.has(Declaration::Effect::mixes_channels)) return;
  const Lengths recordings(catalog.channels());
  std::map<std::size_t, std::size_t> first_with_unit;
  for (const std::size_t signal : chosen) {
    const std::string unit = catalog.metadata(signal).unit;
    if (unit.empty()) continue;
    const std::size_t first =
        first_with_unit.try_emplace(recordings.item_at(signal), signal).first->second;
    const std::string other = catalog.metadata(first).unit;
    if (!units_differ(other, unit)) continue;
    refuse_data("`Reference` needs channels of one unit, but {} is in {} and {} in {}; {}",
                catalog.describe(first), other, catalog.describe(signal), unit,
                advice_on_units(other, unit));
  }
}

void require_one_full_scale(const Chain& chain, const Catalog& catalog, Chosen chosen) {
  const auto integers = [&](std::size_t signal) {
    return catalog.file_of(signal).reader->unscaled_integers(catalog.signals()[signal].row);
  };
  if (chain.takes_pcm()) {
    for (const std::size_t signal : chosen) {
      const std::optional<DType> type = integers(signal);
      if (!type || type->bytes <= sizeof(std::int32_t)) continue;
      refuse_data(
          "{} holds {}, which is no type of PCM, so its full scale is unknown; save it as int16 or "
          "as floats, or give `pcm=false` for the values as they are",
          catalog.describe(signal), type->name());
    }
    return;
  }
  if (chain.has(Declaration::Effect::standardizes)) return;
  const auto pcm = std::ranges::find_if(chosen, [&](std::size_t signal) {
    return catalog.file_of(signal).reader->is_pcm && !integers(signal);
  });
  if (pcm == chosen.end()) return;
  for (const std::size_t signal : chosen) {
    const std::optional<DType> type = integers(signal);
    if (!type) continue;
    refuse_data(
        "{} holds PCM, with a full scale of 1, but {} holds {} without a scale; `pcm` takes such "
        "integers as PCM too, and `include` picks one kind",
        catalog.describe(*pcm), catalog.describe(signal), type->name());
  }
}

void require_real_or_complex(const Catalog& catalog, Chosen chosen) {
  for (const std::size_t signal : chosen) {
    const bool is_complex = catalog.is_complex(signal);
    if (is_complex == catalog.is_complex(chosen[0])) continue;
    refuse_data(
        "{} holds complex samples, but {} real ones; `include` or `variables` picks one kind",
        catalog.describe(is_complex ? signal : chosen[0]),
        catalog.describe(is_complex ? chosen[0] : signal));
  }
}

}  // namespace planeflow::datasets
