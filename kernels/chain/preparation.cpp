#include <planeflow/preparation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include <planeflow/any_binding.hpp>

#include "chain/built_chain.hpp"
#include "chain/samples.hpp"
#include "common/refuse.hpp"

namespace planeflow {
namespace {

using detail::BuiltChain;
using detail::refuse_parameter;
using Rate = std::optional<double>;

/// What the steps make of the recordings of one rate and length.
struct Treatment {
  const BuiltChain* chain = nullptr;
  /// For each step: the length that reaches it, and how many signals it makes of one.
  std::vector<std::size_t> lengths{};
  std::vector<std::size_t> counts{};
  std::size_t count = 1;
  std::size_t length = 0;

  /// The index at each step of the signal `index`, with the last step's changing fastest.
  [[nodiscard]] std::vector<std::size_t> indices(std::size_t index) const {
    std::vector<std::size_t> all(counts.size());
    for (std::size_t step = counts.size(); step-- > 0; index /= counts[step]) {
      all[step] = index % counts[step];
    }
    return all;
  }
};

Treatment treat(const Chain& chain, std::size_t length) {
  Treatment treatment{.chain = &BuiltChain::of(chain)};
  detail::require_samples(length);
  for (const auto& step : treatment.chain->signal_steps) {
    treatment.lengths.push_back(length);
    treatment.count = detail::checked_product(treatment.count,
                                              treatment.counts.emplace_back(step->count(length)));
    length = step->apply(detail::unread_signal(length), 0).length;
  }
  treatment.length = length;
  if (treatment.count > 0) static_cast<void>(treatment.chain->shapes(length));
  return treatment;
}

/// One prepared signal: its recording, and its index at each step.
struct Choice {
  std::size_t recording = 0;
  std::vector<std::size_t> indices{};
};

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
  Values values = links[window].values();
  values["step"] = Duration(1);
  links[window] = Link(links[window].declaration(), values);
  return Chain(std::move(links), chain.sample_rate());
}

}  // namespace

struct Preparation::Plan {
  class PreparedSource;

  Plan(const Chain& whole, const Lengths& all, const std::vector<Rate>& rates,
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
        const Rate rate =
            !rates.empty() && rates[recording] ? rates[recording] : chain.sample_rate();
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

  const Treatment& treatment(const Chain& chain, Rate rate, std::size_t length) {
    const std::pair key(rate, length);
    if (const auto known = treatments.find(key); known != treatments.end()) return known->second;
    if (!chains.contains(rate)) chains[rate] = rate ? chain.with_sample_rate(*rate) : chain;
    return treatments[key] = treat(chains[rate], length);
  }

  [[nodiscard]] Choice place(const Chain& chain, const Event& event) const {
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
      refuse(fmt::format("reaches past its {} samples; --pad-last fills it with zeros", length));
    }
    Choice choice{event.recording, std::vector<std::size_t>(own.counts.size())};
    choice.indices[*window] = static_cast<std::size_t>(start);
    return choice;
  }

  void list_lengths() {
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

  void keep_rest(const Chain& chain) {
    std::set<Rate> rates;
    for (const auto& [rate, each] : chains) rates.insert(BuiltChain::of(each).prepared_rate);
    if (chains.empty() && !chain.needs_sample_rate())
      rates.insert(BuiltChain::of(chain).prepared_rate);
    std::vector<Link> links = chain.links();
    std::erase_if(links, [](const Link& link) {
      return link.declaration().kind == Declaration::Kind::signal_step &&
             link.name() != "standardize";
    });
    rest = Chain(std::move(links), rates.size() == 1 ? *rates.begin() : std::nullopt);
    rates.erase(std::nullopt);
    if (rates.size() < 2) return;
    mixed_rates = fmt::format(
        "the inputs have sample rates from {} to {} Hz, so their planes' rows and "
        "columns mean different things; --resample gives them one rate",
        **rates.begin(), **rates.rbegin());
    if (rest.needs_sample_rate()) throw Error(Error::Kind::invalid_data, *mixed_rates);
  }

  [[nodiscard]] std::size_t recording_of(std::size_t signal) const {
    return window ? events[signal].recording : signals_of_recordings.item_at(signal);
  }

  [[nodiscard]] Choice choice(std::size_t signal) const {
    if (window) return events[signal];
    const std::size_t recording = recording_of(signal);
    return {recording,
            treatment_of[recording]->indices(signal - signals_of_recordings.start(recording))};
  }

  Lengths recordings;
  std::map<Rate, Chain> chains;
  std::map<std::pair<Rate, std::size_t>, Treatment> treatments;
  std::vector<const Treatment*> treatment_of;
  /// With events, the step that they are for, and they. Else the number of signals of each
  /// recording.
  std::optional<std::size_t> window;
  std::vector<Choice> events;
  Lengths signals_of_recordings;

  Lengths lengths;
  Chain rest;
  std::optional<std::string> mixed_rates;
};

class Preparation::Plan::PreparedSource final : public Source {
 public:
  using Chosen = std::optional<std::vector<std::size_t>>;

  PreparedSource(std::shared_ptr<const Plan> plan, std::shared_ptr<Source> recordings,
                 Chosen chosen)
      : Source(common_dtype(*plan, recordings->dtype()), lengths_of(*plan, chosen)),
        plan_(std::move(plan)),
        recordings_(std::move(recordings)),
        chosen_(std::move(chosen)),
        ascends_((!chosen_ || std::ranges::is_sorted(*chosen_)) &&
                 std::ranges::is_sorted(plan_->events, {}, &Choice::recording)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    Applied applied;
    read_as_own_type(signal(item, applied), first, to);
  }

  void read_items(std::size_t first_item, std::size_t count, std::span<std::byte> to) override {
    if (count == 0) return;
    const std::size_t first = number(first_item);
    if (plan_->treatment_of[0]->counts.empty() && follow_one_another(first_item, count)) {
      return recordings_->read_items(first, count, to);
    }
    Applied applied;
    for (std::size_t item = first_item; item < first_item + count; ++item) {
      const std::size_t bytes = lengths()[item] * dtype().bytes;
      read_as_own_type(signal(item, applied), 0, to.first(bytes));
      to = to.subspan(bytes);
    }
  }

  void forget_before(std::size_t item) noexcept override {
    if (!ascends_) return;
    recordings_->forget_before(item < lengths().count() ? plan_->recording_of(number(item))
                                                        : plan_->recordings.count());
  }

 private:
  /// The last signal that was made: its recording, and then each step's result. The next window of
  /// the recording shares what came before the window, and so what a resampler has cached.
  struct Applied {
    Choice choice;
    std::vector<Signal> signals;
  };

  static DType common_dtype(const Plan& plan, DType stored) {
    detail::with_sample_type(stored, [](auto /*type*/) {});
    std::optional<DType> common;
    for (const auto& [key, treatment] : plan.treatments) {
      Signal signal = detail::unread_signal(key.second, stored);
      for (const auto& step : treatment.chain->signal_steps) signal = step->apply(signal, 0);
      if (common && *common != signal.dtype) return dtype_of<float>;
      common = signal.dtype;
    }
    return common.value_or(stored);
  }

  static Lengths lengths_of(const Plan& plan, const Chosen& chosen) {
    if (!chosen) return plan.lengths;
    std::vector<std::size_t> each;
    for (const std::size_t signal : *chosen) {
      if (signal >= plan.lengths.count()) {
        refuse_parameter(
            fmt::format("signal {} is chosen, and there are {}", signal, plan.lengths.count()));
      }
      each.push_back(plan.lengths[signal]);
    }
    return Lengths(each);
  }

  [[nodiscard]] std::size_t number(std::size_t item) const {
    return chosen_ ? (*chosen_)[item] : item;
  }

  [[nodiscard]] bool follow_one_another(std::size_t first_item, std::size_t count) const {
    for (std::size_t i = 1; i < count; ++i) {
      if (number(first_item + i) != number(first_item) + i) return false;
    }
    return true;
  }

  const Signal& signal(std::size_t item, Applied& applied) const {
    Choice choice = plan_->choice(number(item));
    const std::size_t recording = choice.recording;
    if (applied.signals.empty() || applied.choice.recording != recording) {
      applied.signals = {{recordings_->dtype(), plan_->recordings[recording],
                          [this, recording](std::size_t first, std::span<std::byte> bytes) {
                            recordings_->read(recording, first, bytes);
                          }}};
    } else {
      const auto differs = std::ranges::mismatch(choice.indices, applied.choice.indices).in1;
      applied.signals.resize(1 + static_cast<std::size_t>(differs - choice.indices.begin()));
    }
    const auto& steps = plan_->treatment_of[recording]->chain->signal_steps;
    for (std::size_t step = applied.signals.size() - 1; step < steps.size(); ++step) {
      applied.signals.push_back(steps[step]->apply(applied.signals.back(), choice.indices[step]));
    }
    applied.choice = std::move(choice);
    return applied.signals.back();
  }

  void read_as_own_type(const Signal& signal, std::size_t first, std::span<std::byte> to) const {
    if (signal.dtype == dtype()) return signal.read_bytes(first, to);
    std::vector<double> exact(to.size() / sizeof(float));
    signal.read(first, exact);
    const std::vector<float> rounded(exact.begin(), exact.end());
    std::memcpy(to.data(), rounded.data(), to.size());
  }

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Source> recordings_;
  Chosen chosen_;
  /// Whether no item is of an earlier recording than the item before it.
  bool ascends_;
};

Preparation::Preparation(const Chain& chain, const Lengths& recordings,
                         const std::vector<std::optional<double>>& sample_rates,
                         const std::optional<std::vector<Event>>& events)
    : plan_(std::make_shared<const Plan>(chain, recordings, sample_rates, events)) {}

const Lengths& Preparation::lengths() const { return plan_->lengths; }
const Chain& Preparation::chain() const { return plan_->rest; }

Preparation::Origin Preparation::origin(std::size_t signal) const {
  const Choice choice = plan_->choice(signal);
  const BuiltChain& built = *plan_->treatment_of[choice.recording]->chain;
  double start = 0;
  Rate rate = built.sample_rate;
  for (std::size_t i = 0; i < built.signal_steps.size(); ++i) {
    start += static_cast<double>(built.signal_steps[i]->start(choice.indices[i]));
    if (const Rate changed = built.signal_steps[i]->new_sample_rate()) {
      start *= *changed / std::exchange(rate, changed).value_or(*changed);
    }
  }
  return {choice.recording, static_cast<std::size_t>(std::llround(start))};
}

std::vector<Warning> Preparation::warnings() const {
  std::vector<Warning> all;
  if (plan_->mixed_rates) all.push_back({*plan_->mixed_rates});
  std::set<std::pair<const BuiltChain*, std::size_t>> asked;
  std::set<std::string> told;
  for (std::size_t recording = 0; recording < plan_->recordings.count(); ++recording) {
    const Treatment& own = *plan_->treatment_of[recording];
    for (std::size_t step = 0; step < own.counts.size(); ++step) {
      if (step == plan_->window) continue;
      for (std::string& text : own.chain->signal_steps[step]->warnings(own.lengths[step])) {
        all.push_back({std::move(text), recording});
      }
    }
    if (own.count == 0 || !asked.emplace(own.chain, own.length).second) continue;
    for (const std::string& text : own.chain->transform->warnings(own.length)) {
      if (told.insert(text).second) all.push_back({text});
    }
  }
  return all;
}

std::shared_ptr<Source> Preparation::source(std::shared_ptr<Source> recordings,
                                            std::optional<std::vector<std::size_t>> chosen) const {
  const Lengths& given = recordings->lengths();
  const Lengths& planned = plan_->recordings;
  if (given.count() != planned.count() || given.total() != planned.total() ||
      !std::ranges::equal(given.starts(), planned.starts())) {
    refuse_parameter("the source's lengths are not those that the preparation was made for");
  }
  if (recordings->access() != Access::any_part) recordings = input(recordings).source();
  return std::make_shared<Plan::PreparedSource>(plan_, std::move(recordings), std::move(chosen));
}

}  // namespace planeflow
