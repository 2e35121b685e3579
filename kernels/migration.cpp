#include <planeflow/detail/migration.hpp>

#include <variant>

#include "steps/arithmetic.hpp"
#include "transforms/scalogram/filters.hpp"

namespace planeflow::detail {
namespace {

/// What reaches a step after these links. A transform that lacks its sample rate cannot be asked,
/// so there its parameters decide.
Meaning::Quantity quantity_after(const std::vector<Link>& links) {
  const auto transform =
      std::ranges::find(links, Declaration::Kind::transform,
                        [](const Link& link) { return link.declaration().kind; });
  if (transform == links.end()) return Meaning::Quantity::power;
  const auto is = [&](const char* name, const Value& value) {
    return transform->values().contains(name) && transform->values().at(name) == value;
  };
  const Chain rest(std::vector<Link>(transform, links.end()));
  if (!rest.needs_sample_rate()) return rest.meaning().quantity;
  const bool is_power = is("power", std::size_t{2}) || is("coefficients", std::string("power"));
  const bool is_signed =
      is("coefficients", std::string("real")) || is("coefficients", std::string("complex"));
  const bool is_kept = std::all_of(transform + 1, links.end(), [](const Link& link) {
    return link.name() == "resize" || link.name() == "range";
  });
  if (is_signed || !is_kept) return Meaning::Quantity::other;
  return is_power ? Meaning::Quantity::power : Meaning::Quantity::magnitude;
}

}  // namespace

Chain with_defaults_of_format_1(const Chain& chain) {
  std::vector<Link> links;
  for (const Link& link : chain.links()) {
    Values values = link.values();
    const auto fill_in = [&](const char* name, const Value& value) {
      if (std::holds_alternative<std::monostate>(values.at(name))) values[name] = value;
    };
    if (link.name() == "db" || (link.name() == "mfcc" && is_linear(quantity_after(links))))
      fill_in("floor", usual_floor(quantity_after(links)));
    if (link.name() == "mtf") fill_in("tolerance", 1e-8);
    if (link.name() == "scalogram") fill_in("precision", usual_precision);
    if (link.name() == "length") values["refuse_longer"] = false;
    if (link.name() == "standardize") values["center_first"] = false;
    links.push_back(link.with_values(values).without_unused_values());
  }
  return Chain(std::move(links), chain.sample_rate(), chain.is_complex()).with_pcm(false);
}

Chain chain_of_format_1(std::vector<Link> links, std::optional<double> sample_rate) {
  for (Link& link : links) link = link.without_unused_values();
  return with_defaults_of_format_1(Chain(std::move(links), sample_rate));
}

}  // namespace planeflow::detail
