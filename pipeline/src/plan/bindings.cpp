#include "plan/bindings.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include <planeflow/error.hpp>

#include "sizes.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t widest_ragged_halo = std::size_t{1} << 24U;

[[noreturn]] void refuse_binding(const std::string& cause) {
  throw Error(Error::Kind::invalid_argument, cause);
}

void check_modifiers(const BindingSpec& spec, const std::string& name) {
  const bool has_halo = spec.halo_before > 0 || spec.halo_after > 0;
  if (has_halo && spec.role != Role::input) {
    refuse_binding(name +
                   " has a halo, which only an input can have: neighbouring chunks write there");
  }
  if (spec.lengths && std::max(spec.halo_before, spec.halo_after) > widest_ragged_halo) {
    refuse_binding(
        fmt::format("{} has a halo of more than {} separate items", name, widest_ragged_halo));
  }
  if (spec.in_order && !spec.callback) {
    refuse_binding(name + " is in_order(), which only produce and consume can be");
  }
  if (!spec.stride) return;
  if (spec.lengths || spec.callback || spec.open) {
    refuse_binding(name + " has a stride, which only one range of memory can have");
  }
  if (*spec.stride < spec.item_length && spec.role != Role::input) {
    refuse_binding(
        fmt::format("{} has a stride of {} below its item length of {}, so its items overlap", name,
                    *spec.stride, spec.item_length));
  }
}

/// Empty for a `consume` that leaves the count to the others.
std::optional<std::size_t> own_count(const BindingSpec& spec, const std::string& name) {
  if (spec.lengths) return spec.lengths->size();
  if (spec.item_length == 0) refuse_binding(name + " has an item length of 0");
  if (spec.count || !spec.capacity) return spec.count;
  if (*spec.capacity % spec.item_length != 0) {
    refuse_binding(
        fmt::format("{} holds {} elements, which is no multiple of its item length of {}", name,
                    *spec.capacity, spec.item_length));
  }
  return *spec.capacity / spec.item_length;
}

void check_memory(const BindingSpec& spec, std::size_t count, const std::string& name) {
  if (count == 0 || spec.callback || spec.open || spec.resident) return;
  if (spec.lengths) {
    for (std::size_t item = 0; item < count; ++item) {
      if (spec.pointers[item] == nullptr && (*spec.lengths)[item] > 0) {
        refuse_binding(fmt::format("item {} of {} is a null pointer", item, name));
      }
    }
    return;
  }
  if (spec.base == nullptr && spec.item_length > 0) refuse_binding(name + " is a null pointer");
  const std::size_t reach = checked_sum(
      checked_product(count - 1, spec.stride.value_or(spec.item_length)), spec.item_length);
  checked_product(reach, spec.element_bytes);
  if (spec.capacity && reach > *spec.capacity) {
    refuse_binding(fmt::format("{} needs {} elements for its {} strided items, but holds {}", name,
                               reach, count, *spec.capacity));
  }
}

void check_options(const JobOptions& options) {
  if (options.multiple_of == 0) refuse_binding("JobOptions::multiple_of is 0");
  if (options.max_items && *options.max_items < options.multiple_of) {
    refuse_binding(fmt::format("JobOptions::max_items is {}, but a chunk needs at least {}",
                               *options.max_items, options.multiple_of));
  }
}

void check_equal_lengths(const std::vector<BoundData>& bindings) {
  const BoundData* model = nullptr;
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    const BoundData& binding = bindings[index];
    if (binding.is_constant()) continue;
    if (model == nullptr) model = &binding;
    const bool ragged = binding.layout.ragged() || model->layout.ragged();
    const std::size_t count = binding.layout.count();
    for (std::size_t item = 0; item < (ragged ? count : std::min<std::size_t>(count, 1)); ++item) {
      if (binding.layout.length(item) == model->layout.length(item)) continue;
      refuse_binding(
          fmt::format("elementwise needs equal lengths, but item {} has {} elements in {} and {} "
                      "in an earlier binding",
                      item, binding.layout.length(item), describe_binding(index, binding.spec),
                      model->layout.length(item)));
    }
  }
}

}  // namespace

std::string describe_binding(std::size_t index, const BindingSpec& spec) {
  const char* role = "constant";
  if (spec.role == Role::input) role = spec.callback ? "produce" : "input";
  if (spec.role == Role::output) role = spec.callback ? "consume" : "output";
  if (spec.role == Role::inout) role = "inout";
  return fmt::format("binding {} ({})", index + 1, spec.resident ? "resident" : role);
}

std::size_t count_items(const std::vector<BindingSpec>& bindings) {
  std::optional<std::size_t> items;
  std::string source;
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    if (bindings[index].role == Role::constant) continue;
    const std::string name = describe_binding(index, bindings[index]);
    check_modifiers(bindings[index], name);
    const auto count = own_count(bindings[index], name);
    if (count && items && *count != *items) {
      refuse_binding(fmt::format("{} has {} items, but {} has {}", name, *count, source, *items));
    }
    if (count && !items) {
      items = count;
      source = name;
    }
  }
  if (!items) {
    refuse_binding(
        "no binding says how many items the job has: add an input or an output, or give the "
        "count, as in consume<T>(count, item_length, fn)");
  }
  return *items;
}

std::vector<BoundData> check_bindings(JobSpec& job, std::size_t items) {
  check_options(job.options);
  std::vector<BoundData> bindings;
  bindings.reserve(job.bindings.size());
  for (BindingSpec& spec : job.bindings) {
    const std::size_t count = spec.role == Role::constant ? 1 : items;
    check_memory(spec, count, describe_binding(bindings.size(), spec));
    if (spec.stride == spec.item_length) spec.stride.reset();
    Layout layout(spec, count);
    bindings.push_back({std::move(spec), std::move(layout)});
  }
  job.bindings.clear();
  if (job.equal_lengths) check_equal_lengths(bindings);
  refuse_overlaps(bindings);
  return bindings;
}

}  // namespace planeflow::detail
