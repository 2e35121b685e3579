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
  /// What its regions or windows are cut from, or the range that its results go to.
  std::shared_ptr<const BoundData> whole{};

  /// Null unless the data is in such a place.
  template <class Where>
  [[nodiscard]] const Where* place() const {
    return spec.at<Where>();
  }

  /// Whether all chunks see the same copy of it.
  [[nodiscard]] bool is_shared() const {
    return spec.role == Role::constant || spec.role == Role::carry;
  }
  /// Whether it has an item for each of the job's.
  [[nodiscard]] bool has_items() const { return !is_shared() && spec.role != Role::accumulate; }
  /// Whether the job changes the caller's data.
  [[nodiscard]] bool is_changed() const {
    return spec.role != Role::input && spec.role != Role::constant;
  }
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

  /// Whether a GPU gets the samples of its windows, and cuts the windows from those itself.
  [[nodiscard]] bool is_cut_on_device() const {
    const auto* windows = place<place::Windows>();
    return windows != nullptr && windows->overlap && spec.halo.empty() &&
           (!spec.inspect || memory() != nullptr);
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

/// The number of items that the bindings agree on; with `produce_until`, the most that there can
/// be. Throws if they do not agree.
std::size_t count_items(const std::vector<BindingSpec>& bindings);

/// Throws on any misuse of this one binding.
BoundData check_binding(BindingSpec spec, std::optional<std::size_t> count,
                        std::optional<std::size_t> index = {});

/// Takes the bindings out of `job`. Throws on any misuse that shows before work starts.
std::vector<BoundData> check_bindings(JobSpec& job, std::size_t items);

}  // namespace planeflow::detail
