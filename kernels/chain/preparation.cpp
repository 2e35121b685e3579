#include <planeflow/preparation.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <planeflow/any_binding.hpp>

#include "chain/preparation_plan.hpp"
#include "common/refuse.hpp"

namespace planeflow {

using detail::BuiltChain;

Preparation::Preparation(const Chain& chain, const Lengths& recordings,
                         const std::vector<std::optional<double>>& sample_rates,
                         const std::optional<std::vector<Event>>& events)
    : plan_(std::make_shared<const detail::PreparationPlan>(chain, recordings, sample_rates,
                                                            events)) {}

const Lengths& Preparation::lengths() const { return plan_->lengths; }
const Chain& Preparation::chain() const { return plan_->rest; }

Preparation::Origin Preparation::origin(std::size_t signal) const {
  const detail::Choice choice = plan_->choice(signal);
  const BuiltChain& built = *plan_->treatment_of[choice.recording]->chain;
  double start = 0;
  std::optional<double> rate = built.sample_rate;
  for (std::size_t i = 0; i < built.signal_steps.size(); ++i) {
    start += static_cast<double>(built.signal_steps[i]->start(choice.indices[i]));
    if (const auto changed = built.signal_steps[i]->new_sample_rate()) {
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
    const detail::Treatment& own = *plan_->treatment_of[recording];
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
    detail::refuse_parameter(
        "the source's lengths are not those that the preparation was made for");
  }
  if (recordings->access() != Access::any_part) recordings = input(recordings).source();
  return detail::prepared_source(plan_, std::move(recordings), std::move(chosen));
}

}  // namespace planeflow
