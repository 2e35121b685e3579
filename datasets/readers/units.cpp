#include "readers/units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <optional>
#include <sstream>

#include <planeflow/detail/text.hpp>

#include "readers/derived.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

struct SiPrefix {
  std::string_view symbol;
  std::string_view word;
  int exponent;
};

constexpr auto si_prefixes = std::to_array<SiPrefix>({{"", "", 0},
                                                      {"f", "femto", -15},
                                                      {"p", "pico", -12},
                                                      {"n", "nano", -9},
                                                      {"u", "micro", -6},
                                                      {"U", "micro", -6},
                                                      {"m", "milli", -3},
                                                      {"c", "centi", -2},
                                                      {"d", "deci", -1},
                                                      {"h", "hecto", 2},
                                                      {"k", "kilo", 3},
                                                      {"M", "mega", 6},
                                                      {"G", "giga", 9}});

/// Only these take a prefix, so that "min" is no thousandth of an inch.
constexpr auto si_symbols = std::to_array<std::string_view>(
    {"V", "A", "T", "Pa", "m", "g",  "s",   "Hz",  "S", "N",   "W",   "J",   "K",   "L",
     "l", "F", "H", "M",  "G", "Wb", "Ohm", "bar", "C", "mol", "rad", "Gal", "mHg", "strain"});

std::string with_ascii_symbols(std::string text) {
  // The micro sign and the Greek mu, the ohm sign and the Greek omega, and ways to write a square.
  constexpr auto spellings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\u00b5", "u"},
                                                                    {"\u03bc", "u"},
                                                                    {"\u2126", "Ohm"},
                                                                    {"\u03a9", "Ohm"},
                                                                    {"\u00b2", "2"},
                                                                    {"**2", "2"},
                                                                    {"^2", "2"}});
  for (const auto& [from, to] : spellings) {
    if (const std::size_t at = text.find(from); at != std::string::npos)
      text.replace(at, from.size(), to);
  }
  // The micro sign of Latin-1.
  if (text.starts_with('\xb5')) text[0] = 'u';
  return text;
}

std::optional<Unit> prefixed_symbol(const std::string& letters) {
  static const std::map<std::string, std::string> words{
      {"v", "V"},     {"volt", "V"},    {"amp", "A"},   {"ampere", "A"}, {"tesla", "T"},
      {"ohm", "Ohm"}, {"pascal", "Pa"}, {"meter", "m"}, {"metre", "m"}};
  std::string singular = detail::lower_case(letters);
  if (singular.size() > 3 && singular.ends_with('s')) singular.pop_back();
  for (const SiPrefix& prefix : si_prefixes) {
    const bool has_symbol = letters.starts_with(prefix.symbol);
    if (has_symbol && std::ranges::count(si_symbols, letters.substr(prefix.symbol.size())) > 0)
      return Unit{letters.substr(prefix.symbol.size()), prefix.exponent};
    const bool has_word = singular.starts_with(prefix.word);
    if (!has_word && !has_symbol) continue;
    const auto word = words.find(singular.substr((has_word ? prefix.word : prefix.symbol).size()));
    if (word != words.end()) return Unit{word->second, prefix.exponent};
  }
  return std::nullopt;
}

class ConvertedUnits final : public DerivedReader {
 public:
  ConvertedUnits(std::unique_ptr<Reader> reader, const std::string& units)
      : DerivedReader(std::move(reader)) {
    std::istringstream list(units);
    for (std::string unit; std::getline(list, unit, ',');)
      targets_.emplace(Unit::parse(unit).base, detail::trimmed(unit));
    for (std::size_t signal = 0; signal < lengths.size(); ++signal) {
      const Unit from = Unit::parse(inner().metadata(signal).unit);
      const auto to = targets_.find(from.base);
      factors_.push_back(from.base.empty() || to == targets_.end()
                             ? 0
                             : std::pow(10.0, from.exponent - Unit::parse(to->second).exponent));
    }
  }

  [[nodiscard]] bool converts(std::size_t signal) const { return factors_[signal] != 0; }

  void read(std::span<const SignalPart> parts) const override {
    inner().read(parts);
    convert<double>(parts);
  }
  void read_wide(std::span<const WidePart> parts) const override {
    inner().read_wide(parts);
    convert<double>(parts);
  }
  void read_complex(std::span<const ComplexPart> parts) const override {
    inner().read_complex(parts);
    convert<float>(parts);
  }

  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override {
    std::optional<detail::StoredSignal> own = inner().stored(signal);
    if (!own || own->flac != nullptr) return std::nullopt;
    own->format.scale *= converts(signal) ? factors_[signal] : 1;
    own->format.offset *= converts(signal) ? factors_[signal] : 1;
    return own;
  }

  [[nodiscard]] bool is_complex(std::size_t signal) const override {
    return inner().is_complex(signal);
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const override {
    Metadata own = inner().metadata(signal);
    if (!converts(signal)) return own;
    own.unit = targets_.at(Unit::parse(own.unit).base);
    own.scale *= factors_[signal];
    own.offset *= factors_[signal];
    return own;
  }

 private:
  template <class Factor, class Sample>
  void convert(std::span<const PartOf<Sample>> parts) const {
    for (const PartOf<Sample>& part : parts) {
      if (!converts(part.signal)) continue;
      const auto factor = static_cast<Factor>(factors_[part.signal]);
      for (Sample& sample : part.to) sample = static_cast<Sample>(sample * factor);
    }
  }

  /// The wanted unit for each base.
  std::map<std::string, std::string> targets_;
  /// For each signal. It is 0 for a signal of another quantity, which stays as it is.
  std::vector<double> factors_;
};

}  // namespace

Unit Unit::parse(std::string_view text) {
  const std::string plain = with_ascii_symbols(std::string(detail::trimmed(text)));
  const auto end =
      std::ranges::find_if_not(plain, [](unsigned char letter) { return std::isalpha(letter); });
  const std::string rest(end, plain.end());
  const std::optional<Unit> first = prefixed_symbol({plain.begin(), end});
  const bool is_squared = rest == "2" || rest.starts_with("2/");
  const bool has_no_power = rest.empty() || rest[0] == '/' || rest[0] == ' ';
  if (!first || !(is_squared || has_no_power)) return {plain};
  return {first->base + rest, first->exponent * (is_squared ? 2 : 1)};
}

bool units_differ(std::string_view a, std::string_view b) {
  if (a == b) return false;
  const Unit first = Unit::parse(a);
  const Unit second = Unit::parse(b);
  return !first.base.empty() && !second.base.empty() &&
         (first.exponent != second.exponent ||
          detail::lower_case(first.base) != detail::lower_case(second.base));
}

std::unique_ptr<Reader> in_units(std::unique_ptr<Reader> reader, const std::filesystem::path& path,
                                 const std::string& units, const std::vector<std::size_t>& picked) {
  const std::string stated = reader->metadata(picked.front()).unit;
  auto converted = std::make_unique<ConvertedUnits>(std::move(reader), units);
  if (std::ranges::none_of(picked, [&](auto signal) { return converted->converts(signal); })) {
    refuse_data("`unit` is {}, but {} {}", units, path.string(),
                stated.empty()
                    ? "states no unit to convert from"
                    : fmt::format("is in {}, which differs by more than an SI prefix", stated));
  }
  return converted;
}

}  // namespace planeflow::datasets
