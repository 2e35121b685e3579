#include <fmt/format.h>

#include <utility>

#include <planeflow/chain.hpp>

#include "common/refuse.hpp"

namespace planeflow {

Link::Link(Declaration declaration, const Values& values)
    : declaration_(std::make_shared<const Declaration>(std::move(declaration))) {
  for (const auto& [name, value] : values) {
    values_[name] = declaration_->parameter(name).checked(value);
  }
  for (const Parameter& parameter : declaration_->parameters) {
    if (values_.contains(parameter.name)) continue;
    if (parameter.rules.required) {
      detail::refuse_parameter(fmt::format("{} needs {}", name(), parameter.name));
    }
    values_[parameter.name] = parameter.default_value;
  }
}

Link Link::with_values(const Values& changes) const {
  Link changed = *this;
  for (const auto& [name, value] : changes) {
    changed.values_[name] = declaration_->parameter(name).checked(value);
  }
  return changed;
}

Link Link::without_unused_values() const {
  Link changed = *this;
  for (const Parameter& parameter : declaration_->parameters) {
    if (!parameter.has_effect(values_)) changed.values_[parameter.name] = parameter.default_value;
  }
  return changed;
}

}  // namespace planeflow
