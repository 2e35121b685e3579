#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/detail/job_spec.hpp>

#include "plan/layout.hpp"

namespace planeflow::detail {

/// A binding that has been checked, with the place of each of its items.
struct BoundData {
  BindingSpec spec;
  Layout layout;
  /// What its regions are cut from.
  std::shared_ptr<const BoundData> whole{};

  /// Null unless the data is in such a place.
  template <class Where>
  [[nodiscard]] const Where* place() const {
    return std::get_if<Where>(&spec.place);
  }

  [[nodiscard]] bool is_constant() const { return spec.role == Role::constant; }
  /// Whether chunks carry its items to the stage, and back.
  [[nodiscard]] bool is_read() const {
    return spec.role == Role::input || spec.role == Role::inout;
  }
  [[nodiscard]] bool is_written() const {
    return spec.role == Role::output || spec.role == Role::inout;
  }
  [[nodiscard]] bool is_inspected() const {
    return spec.inspect || (whole && whole->is_inspected());
  }
  /// Whether all items lie packed in one range of the caller's memory.
  [[nodiscard]] bool is_contiguous() const { return place<place::Range>() && !spec.stride; }
  /// The binding, this or one that it is cut from, that lies in the caller's memory; or null.
  [[nodiscard]] const BoundData* memory() const {
    if (whole) return whole->memory();
    return place<place::Range>() || place<place::Separate>() ? this : nullptr;
  }

  /// Only for a `memory()`.
  [[nodiscard]] std::byte* item_address(std::size_t item) const {
    if (const auto* separate = place<place::Separate>()) return (*separate->items)[item];
    return place<place::Range>()->base +
           (spec.stride ? item * *spec.stride * spec.dtype.bytes : layout.offset(item));
  }
};

/// "binding 2 (output)", counted from 1 as people count arguments; or, with no index, "the output".
std::string describe_binding(std::optional<std::size_t> index, const BindingSpec& spec);

/// The lengths of a binding's items, with `count` of them if it has no count of its own. Throws,
/// calling it by its `index`, if they are malformed or if there is no count.
Lengths lengths_of(const BindingSpec& spec, std::optional<std::size_t> count,
                   std::optional<std::size_t> index = {});

/// The number of items that the bindings agree on. Throws if they do not.
std::size_t count_items(const std::vector<BindingSpec>& bindings);

/// Throws on any misuse of this one binding.
BoundData check_binding(BindingSpec spec, std::optional<std::size_t> count,
                        std::optional<std::size_t> index = {});

/// Takes the bindings out of `job`. Throws on any misuse that shows before work starts.
std::vector<BoundData> check_bindings(JobSpec& job, std::size_t items);

/// Throws if a byte that the job writes belongs to two items, or to two bindings.
void refuse_overlaps(const std::vector<BoundData>& bindings);

}  // namespace planeflow::detail
