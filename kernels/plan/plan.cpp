#include <planeflow/plan.hpp>

#include <algorithm>
#include <ranges>
#include <utility>

#include "plan/plane_index.hpp"

namespace planeflow {

Plan::Plan(const Chain& chain, const Lengths& signals, const PlanOptions& options)
    : index_(std::make_shared<const detail::PlaneIndex>(chain, signals, options)),
      lengths_(index_->lengths()) {}

Plan::Origin Plan::origin(std::size_t plane) const {
  detail::require_plane(plane, count());
  return index_->origin(in_index(plane));
}

Shape Plan::shape(std::size_t plane) const {
  detail::require_plane(plane, count());
  return index_->shape(lengths_[plane]);
}

const Lengths& Plan::signals() const { return index_->signals(); }
const Chain& Plan::plane_chain() const { return index_->plane_chain(); }
std::vector<Warning> Plan::warnings() const { return index_->warnings(); }

Plan Plan::only(std::vector<std::size_t> planes) const {
  if (std::ranges::equal(planes, std::views::iota(std::size_t{0}, count()))) return *this;
  Plan part = *this;
  part.lengths_ = detail::chosen_lengths(lengths_, planes);
  for (std::size_t& plane : planes) plane = in_index(plane);
  part.chosen_ = std::make_shared<const std::vector<std::size_t>>(std::move(planes));
  return part;
}

}  // namespace planeflow
