#pragma once

// Which signals a chain's steps make of which recordings.

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <planeflow/preparation.hpp>

#include "chain/built_chain.hpp"

namespace planeflow::detail {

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

/// One prepared signal: its recording, and its index at each step.
struct Choice {
  std::size_t recording = 0;
  std::vector<std::size_t> indices{};
};

class PreparationPlan {
 public:
  using Event = Preparation::Event;
  using Rate = std::optional<double>;

  PreparationPlan(const Chain& whole, const Lengths& all, const std::vector<Rate>& rates,
                  const std::optional<std::vector<Event>>& wanted);

  [[nodiscard]] std::size_t recording_of(std::size_t signal) const;
  [[nodiscard]] Choice choice(std::size_t signal) const;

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

 private:
  const Treatment& treatment(const Chain& chain, Rate rate, std::size_t length);
  [[nodiscard]] Choice place(const Chain& chain, const Event& event) const;
  void list_lengths();
  void keep_rest(const Chain& chain);
};

/// `recordings` must be able to read any part.
std::shared_ptr<Source> prepared_source(std::shared_ptr<const PreparationPlan> plan,
                                        std::shared_ptr<Source> recordings,
                                        std::optional<std::vector<std::size_t>> chosen);

}  // namespace planeflow::detail
