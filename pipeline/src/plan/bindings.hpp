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
  /// What its regions, windows or columns are cut from, or the range that its results go to.
  std::shared_ptr<const BoundData> whole{};
  /// Under `per`, whether a last partial group of the job's items has an item.
  bool has_partial_group = false;

  /// Null unless the data is in such a place.
  template <class Where>
  [[nodiscard]] const Where* place() const {
    return spec.at<Where>();
  }

  /// Whether all chunks see the same copy of it.
  [[nodiscard]] bool is_shared() const {
    return spec.role == Role::constant || spec.role == Role::carry;
  }
  /// Whether it is cut into chunks.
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

  [[nodiscard]] bool is_columns() const { return whole && place<place::Columns>() != nullptr; }
  /// Of columns: the elements from one row to the next in the caller's memory. It is 0 unless the
  /// rows lie evenly spaced in one range, and do not overlap.
  [[nodiscard]] std::size_t row_pitch() const {
    const std::size_t pitch = whole->spec.stride.value_or(layout.count());
    return whole->place<place::Range>() != nullptr && pitch >= layout.count() ? pitch : 0;
  }

  /// How many of its own items come before the job's item at which a chunk starts or ends.
  [[nodiscard]] std::size_t items_before(std::size_t job_item) const {
    if (spec.per == 1) return job_item;
    return (job_item + (has_partial_group ? spec.per - 1 : 0)) / spec.per;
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

/// Takes the bindings out of `job`, and raises its `multiple_of` to suit each `per`. Throws on any
/// misuse that shows before work starts.
std::vector<BoundData> check_bindings(JobSpec& job, std::size_t items);

}  // namespace planeflow::detail
