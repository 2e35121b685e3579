#include "schedule/totals.hpp"

#include <algorithm>

namespace planeflow::detail {
namespace {

const Combination& combination_in(const BoundData& binding) {
  return binding.place<place::Accumulated>()->combination;
}

}  // namespace

bool starts_as_zeros(const BoundData& binding) {
  return std::ranges::all_of(binding.place<place::Accumulated>()->identity,
                             [](std::byte byte) { return byte == std::byte{}; });
}

bool can_keep_totals(const BoundData& binding, std::size_t devices) {
  if (binding.spec.role != Role::accumulate) return false;
  if (combination_in(binding).is_sum) return starts_as_zeros(binding);
  // Totals on several GPUs leave the chunks' order, on which only a sum is known not to depend.
  return combination_in(binding).on_gpu && devices == 1;
}

void DeviceTotal::reset(std::byte* result) const {
  if (!starts_as_zeros(*binding_)) return call(result, nullptr);
  stream_->zero(result, binding_->layout.total_bytes());
}

void DeviceTotal::combine(std::byte* total, const std::byte* part) const {
  if (!combination_in(*binding_).is_sum) return call(total, part);
  DType number = binding_->spec.dtype;
  if (number.kind == DType::Kind::complex) number = {DType::Kind::floating, number.bytes / 2};
  stream_->add({total, part, number, binding_->layout.total_bytes() / number.bytes});
}

void DeviceTotal::call(std::byte* total, const std::byte* part) const {
  const std::size_t count = binding_->layout.lengths().total();
  stream_->launch([&] { combination_in(*binding_).on_gpu(*chunk_, total, part, count); }, false);
}

}  // namespace planeflow::detail
