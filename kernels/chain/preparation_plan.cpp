#include "chain/preparation_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

Treatment treat(const Chain& chain, std::size_t length) {
  Treatment treatment{.chain = &BuiltChain::of(chain)};
  require_samples(length);
  for (const auto& step : treatment.chain->signal_steps) {
    treatment.lengths.push_back(length);
    treatment.count =
        checked_product(treatment.count, treatment.counts.emplace_back(step->count(length)));
    length = step->apply(unread_signal(length), 0).length;
  }
  treatment.length = length;
  if (treatment.count > 0) static_cast<void>(treatment.chain->shapes(length));
  return treatment;
}

/// The position of the chain's one window among its links.
std::size_t find_window(const Chain& chain) {
  const auto& links = chain.links();
  if (std::ranges::count(links, "window", &Link::name) != 1) {
    refuse_parameter("events need a chain with one window, which gives their length");
  }
  return static_cast<std::size_t>(std::ranges::find(links, "window", &Link::name) - links.begin());
}

/// With a step of 1, a window's index is its start.
Chain with_a_window_at_each_sample(const Chain& chain, std::size_t window) {
  std::vector<Link> links = chain.links();
  links[window] = links[window].with_values({{"step", Duration(1)}});
  return Chain(std::move(links), chain.sample_rate(), chain.is_complex());
}

}  // namespace

PreparationPlan::PreparationPlan(const Chain& whole, const Lengths& all,
                                 const std::vector<Rate>& rates,
                                 const std::optional<std::vector<Event>>& wanted)
    : recordings(all) {
  if (!rates.empty() && rates.size() != all.count()) {
    refuse_parameter(
        fmt::format("there are {} recordings, but {} sample rates", all.count(), rates.size()));
  }
  if (wanted) window = find_window(whole);
  const Chain chain = wanted ? with_a_window_at_each_sample(whole, *window) : whole;
  std::vector<std::size_t> counts;
  for (std::size_t recording = 0; recording < all.count(); ++recording) {
    try {
      const Rate rate = !rates.empty() && rates[recording] ? rates[recording] : chain.sample_rate();
      counts.push_back(treatment_of.emplace_back(&treatment(chain, rate, all[recording]))->count);
    } catch (const Error& error) {
      throw SignalError(error.kind(), recording, error.what());
    }
  }
  signals_of_recordings = Lengths(counts);
  if (wanted) {
    for (const Event& event : *wanted) events.push_back(place(chain, event));
  }
  list_lengths();
  keep_rest(chain);
}

const Treatment& PreparationPlan::treatment(const Chain& chain, Rate rate, std::size_t length) {
  const std::pair key(rate, length);
  if (const auto known = treatments.find(key); known != treatments.end()) return known->second;
  if (!chains.contains(rate)) chains[rate] = rate ? chain.with_sample_rate(*rate) : chain;
  return treatments[key] = treat(chains[rate], length);
}

Choice PreparationPlan::place(const Chain& chain, const Event& event) const {
  if (event.recording >= recordings.count()) {
    refuse_parameter(fmt::format("an event is in recording {}, and there are {}", event.recording,
                                 recordings.count()));
  }
  const Treatment& own = *treatment_of[event.recording];
  const auto refuse = [&](const std::string& problem) {
    throw SignalError(Error::Kind::invalid_argument, event.recording,
                      fmt::format("the window at {}{} {}", event.start.amount,
                                  event.start.in_seconds ? "s" : "", problem));
  };
  Rate rate = own.chain->sample_rate;
  for (std::size_t step = 0; step < *window; ++step) {
    if (const Rate changed = own.chain->signal_steps[step]->new_sample_rate()) rate = changed;
  }
  if (event.start.in_seconds && !rate) refuse("needs a sample_rate");
  const double factor =
      event.start.in_seconds ? *rate : rate.value_or(1) / own.chain->sample_rate.value_or(1);
  const double start = std::round(event.start.amount * factor);
  const std::size_t length = own.lengths[*window];
  if (!(start >= 0 && start < static_cast<double>(length))) {
    refuse(fmt::format("starts outside its {} samples", length));
  }
  const bool pads = std::get<bool>(chain.links()[*window].values().at("pad_last"));
  if (!pads && start >= static_cast<double>(own.counts[*window])) {
    refuse(
        fmt::format("reaches past its {} samples; `Window.pad_last` fills it with zeros", length));
  }
  Choice choice{event.recording, std::vector<std::size_t>(own.counts.size())};
  choice.indices[*window] = static_cast<std::size_t>(start);
  return choice;
}

void PreparationPlan::list_lengths() {
  const std::size_t count = window ? events.size() : signals_of_recordings.total();
  const auto is_usual = [&](const auto& entry) {
    return entry.second.length == treatment_of[0]->length;
  };
  if (count > 0 && std::ranges::all_of(treatments, is_usual)) {
    lengths = Lengths(count, treatment_of[0]->length);
    return;
  }
  std::vector<std::size_t> each(count);
  for (std::size_t i = 0; i < count; ++i) each[i] = treatment_of[recording_of(i)]->length;
  lengths = Lengths(each);
}

void PreparationPlan::keep_rest(const Chain& chain) {
  std::set<Rate> rates;
  for (const auto& [rate, each] : chains) rates.insert(BuiltChain::of(each).prepared_rate);
  if (chains.empty() && !chain.needs_sample_rate())
    rates.insert(BuiltChain::of(chain).prepared_rate);
  std::vector<Link> links = chain.links();
  std::erase_if(links, [](const Link& link) {
    return link.declaration().kind == Declaration::Kind::signal_step &&
           link.name() != "standardize";
  });
  rest = Chain(std::move(links), rates.size() == 1 ? *rates.begin() : std::nullopt,
               chain.is_complex());
  if (!rest.needs_sample_rate()) rest = with_one_set_of_rows(rest, lengths);
  rates.erase(std::nullopt);
  if (rates.size() < 2) return;
  mixed_rates = fmt::format(
      "the inputs have sample rates from {} to {} Hz, so their planes' rows and "
      "columns mean different things; `Resample` gives them one rate",
      **rates.begin(), **rates.rbegin());
  if (rest.needs_sample_rate()) throw Error(Error::Kind::invalid_data, *mixed_rates);
}

std::size_t PreparationPlan::recording_of(std::size_t signal) const {
  return window ? events[signal].recording : signals_of_recordings.item_at(signal);
}

Choice PreparationPlan::choice(std::size_t signal) const {
  if (window) return events[signal];
  const std::size_t recording = recording_of(signal);
  return {recording,
          treatment_of[recording]->indices(signal - signals_of_recordings.start(recording))};
}

}  // namespace planeflow::detail
