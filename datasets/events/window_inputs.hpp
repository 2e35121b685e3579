#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <utility>

#include "readers/rules.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {

/// How each of a catalog's signals reaches a chain's `Window`. What it is given must outlive it.
class WindowInputs {
 public:
  WindowInputs(const Chain& chain, const Catalog& catalog, const Rates& rates)
      : chain_(&chain), catalog_(&catalog), rates_(&rates) {}

  /// Throws, naming the file, if the signal does not suit the chain.
  const WindowInput& of(std::size_t signal) {
    const std::pair key((*rates_)[signal], catalog_->length(signal));
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    try {
      const auto [chain, is_new] = by_rate_.try_emplace(key.first, *chain_);
      if (is_new && key.first) chain->second = chain_->with_sample_rate(*key.first);
      return known_[key] = chain->second.window_input(key.second);
    } catch (const Error& error) {
      refuse_data("{}: {}", catalog_->describe(signal), error.what());
    }
  }

 private:
  const Chain* chain_;
  const Catalog* catalog_;
  const Rates* rates_;
  std::map<std::optional<double>, Chain> by_rate_;
  std::map<std::pair<std::optional<double>, std::size_t>, WindowInput> known_;
};

}  // namespace planeflow::datasets
