#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/detail/job_spec.hpp>

#include "plan/layout.hpp"

namespace planeflow::detail {

/// A binding that has been checked, with the place of each of its items.
struct BoundData {
  BindingSpec spec;
  Layout layout;

  [[nodiscard]] bool is_constant() const { return spec.role == Role::constant; }
  /// Whether chunks carry its items to the stage, and back.
  [[nodiscard]] bool is_read() const {
    return spec.role == Role::input || spec.role == Role::inout;
  }
  [[nodiscard]] bool is_written() const {
    return spec.role == Role::output || spec.role == Role::inout;
  }
  [[nodiscard]] bool has_halo() const { return spec.halo_before + spec.halo_after > 0; }
  /// Whether all items lie packed in one range of the caller's memory.
  [[nodiscard]] bool is_contiguous() const { return spec.base != nullptr && !spec.stride; }
  [[nodiscard]] bool is_in_memory() const { return spec.base != nullptr || !spec.pointers.empty(); }

  /// Only for a binding in memory.
  [[nodiscard]] std::byte* item_address(std::size_t item) const {
    if (spec.base == nullptr) return spec.pointers[item];
    return spec.base +
           (spec.stride ? item * *spec.stride * spec.element_bytes : layout.offset(item));
  }
};

/// "binding 2 (output)", counted from 1 as people count arguments.
std::string describe_binding(std::size_t index, const BindingSpec& spec);

/// The number of items that the bindings agree on. Throws if they do not, or if one is malformed.
std::size_t count_items(const std::vector<BindingSpec>& bindings);

/// Takes the bindings out of `job`. Throws on any misuse that shows before work starts.
std::vector<BoundData> check_bindings(JobSpec& job, std::size_t items);

/// Throws if a byte that the job writes belongs to two items, or to two bindings.
void refuse_overlaps(const std::vector<BoundData>& bindings);

}  // namespace planeflow::detail
