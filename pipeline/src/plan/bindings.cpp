#include "plan/bindings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include <planeflow/detail/checked.hpp>
#include <planeflow/detail/sizes.hpp>

#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

using Index = std::optional<std::size_t>;

/// Of a halo whose items are listed one by one.
constexpr std::size_t widest_listed_halo = std::size_t{1} << 24U;

template <class Where>
bool is_at(const BindingSpec& spec) {
  return spec.at<Where>() != nullptr;
}

[[noreturn]] void refuse_binding(Index index, const BindingSpec& spec, const std::string& fault) {
  refuse_argument(describe_binding(index, spec) + ' ' + fault);
}

void check_modifiers(const BindingSpec& spec, Index index) {
  const auto refuse = [&](const std::string& fault) { refuse_binding(index, spec, fault); };
  const auto* equal = std::get_if<EqualItems>(&spec.items);
  if (!spec.halo.empty() && spec.role != Role::input) {
    refuse("has a halo, which only an input can have: neighbouring chunks write there");
  }
  if ((equal == nullptr || spec.halo.edge != Edge::zeros) &&
      std::max(spec.halo.before, spec.halo.after) > widest_listed_halo) {
    refuse(fmt::format("has a halo of more than {} separate items", widest_listed_halo));
  }
  if (spec.in_order && !is_at<place::Function>(spec) && !is_at<place::Endless>(spec)) {
    refuse("is in_order(), which only produce and consume can be");
  }
  const bool is_read_once = is_at<place::Function>(spec) || is_at<place::Endless>(spec);
  if (spec.halo.edge == Edge::wrap && is_read_once) {
    refuse("cannot have Edge::wrap, which needs both ends at once; use a Source");
  }
  if (spec.halo.edge != Edge::zeros && is_at<place::Endless>(spec)) refuse("has only Edge::zeros");
  if (spec.inspect && spec.role != Role::input) refuse("is inspected, which only an input can be");
  if (spec.inspect && is_at<place::Columns>(spec)) refuse("cannot be inspected");
  if (!spec.stride) return;
  if (is_at<place::Columns>(spec)) refuse("has a stride, which belongs on the binding of its rows");
  if (equal == nullptr || !is_at<place::Range>(spec)) {
    refuse("has a stride, which only one range of memory with equal items can have");
  } else if (*spec.stride < equal->length && spec.role != Role::input &&
             spec.role != Role::constant) {
    refuse(fmt::format("has a stride of {} below its item length of {}, so its items overlap",
                       *spec.stride, equal->length));
  }
}

/// Empty for a binding that leaves the count to the others.
std::optional<std::size_t> own_count(const BindingSpec& spec, Index index) {
  if (const auto* lengths = std::get_if<Lengths>(&spec.items)) return lengths->count();
  const auto& [count, length] = std::get<EqualItems>(spec.items);
  if (length == 0) refuse_binding(index, spec, "has an item length of 0");
  const auto* range = spec.at<place::Range>();
  if (count || range == nullptr || !range->capacity) return count;
  if (*range->capacity % length != 0) {
    refuse_binding(index, spec,
                   fmt::format("holds {} elements, which is no multiple of its item length of {}",
                               *range->capacity, length));
  }
  return *range->capacity / length;
}

void check_memory(const BindingSpec& spec, const Lengths& lengths, Index index) {
  if (const auto* separate = spec.at<place::Separate>()) {
    for (std::size_t item = 0; item < lengths.count(); ++item) {
      if ((*separate->items)[item] == nullptr && lengths[item] > 0) {
        refuse_argument(
            fmt::format("item {} of {} is a null pointer", item, describe_binding(index, spec)));
      }
    }
  }
  const auto* range = spec.at<place::Range>();
  if (range == nullptr || lengths.total() == 0) return;
  if (range->base == nullptr) refuse_binding(index, spec, "is a null pointer");
  if (!spec.stride) return;
  const std::size_t reach =
      checked_sum(checked_product(lengths.count() - 1, *spec.stride), lengths.longest());
  checked_product(reach, spec.dtype.bytes);
  if (range->capacity && reach > *range->capacity) {
    refuse_binding(index, spec,
                   fmt::format("needs {} elements for its {} strided items, but holds {}", reach,
                               lengths.count(), *range->capacity));
  }
}

/// So many that no size overflows.
std::size_t most_endless_items(const std::vector<BindingSpec>& bindings) {
  if (std::ranges::count_if(bindings, is_at<place::Endless>) > 1) {
    refuse_argument("a job can have only one produce_until");
  }
  std::size_t bytes = 0;
  for (const BindingSpec& spec : bindings) {
    const auto* equal = std::get_if<EqualItems>(&spec.items);
    if (equal) bytes = checked_sum(bytes, checked_product(equal->length, spec.dtype.bytes));
  }
  return (std::size_t{1} << 59U) / bytes;
}

void check_options(const JobOptions& options) {
  if (options.multiple_of == 0) refuse_argument("JobOptions::multiple_of is 0");
  if (options.max_items && *options.max_items < options.multiple_of) {
    refuse_argument(fmt::format("JobOptions::max_items is {}, but a chunk needs at least {}",
                                *options.max_items, options.multiple_of));
  }
  if (!std::ranges::is_sorted(options.breaks) || !std::ranges::is_sorted(options.barriers)) {
    refuse_argument("JobOptions::breaks and barriers must each be in ascending order");
  }
}

/// Checks a binding with a `per` in a job of so many `items`, and makes chunks of whole groups.
BoundData check_grouped(BindingSpec spec, std::size_t items, bool is_endless, std::size_t index,
                        JobOptions& options) {
  const auto refuse = [&](const std::string& fault) { refuse_binding(index, spec, fault); };
  const std::size_t per = spec.per;
  if (per == 0) refuse("has per(0)");
  if (spec.role != Role::output && spec.role != Role::inout) {
    refuse("has a per, which only an output or an inout can have");
  }
  options.multiple_of =
      checked_product(options.multiple_of / std::gcd(options.multiple_of, per), per);
  if (options.max_items && *options.max_items < options.multiple_of) {
    refuse(fmt::format("has per({}), so a chunk needs at least {} items, but max_items is {}", per,
                       options.multiple_of, *options.max_items));
  }
  for (const auto* breaks : {&options.breaks, &options.barriers}) {
    for (const std::size_t item : *breaks) {
      if (item >= items || item % per == 0) continue;
      refuse(fmt::format("has per({}), but a break at item {} would split a group", per, item));
    }
  }
  const std::size_t whole = items / per;
  const std::optional<std::size_t> count = own_count(spec, index);
  if (count && is_endless) refuse("has a fixed number of items, but produce_until has none");
  if (count && *count != whole && *count != divide_up(items, per)) {
    refuse(fmt::format("has {} items, but per({}) of the job's {} makes {}{}", *count, per, items,
                       whole,
                       items % per == 0 ? "" : fmt::format(", or {} with the rest", whole + 1)));
  }
  BoundData bound = check_binding(std::move(spec), whole, index);
  bound.has_partial_group = bound.layout.count() > whole;
  return bound;
}

void check_equal_lengths(const std::vector<BoundData>& bindings) {
  const Lengths* model = nullptr;
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    const BoundData& binding = bindings[index];
    if (!binding.is_read() && !binding.is_written()) continue;
    if (binding.spec.per != 1 || binding.is_columns()) {
      refuse_binding(index, binding.spec,
                     "does not suit elementwise, which takes neither columns nor a per");
    }
    const Lengths& own = binding.layout.lengths();
    if (model == nullptr) model = &own;
    const bool ragged = own.ragged() || model->ragged();
    for (std::size_t item = 0; item < own.count() && (ragged || item == 0); ++item) {
      if (own[item] == (*model)[item]) continue;
      refuse_argument(
          fmt::format("elementwise needs equal lengths, but item {} has {} elements in {} and {} "
                      "in an earlier binding",
                      item, own[item], describe_binding(index, binding.spec), (*model)[item]));
    }
  }
}

}  // namespace

void BindingSpec::set_stride(std::size_t elements, std::size_t count) {
  stride = elements;
  if (const auto* lengths = std::get_if<Lengths>(&items)) {
    // A constant that was given no item length is plain values.
    const std::size_t length = role == Role::constant ? 1 : lengths->longest();
    if (!lengths->ragged()) items = EqualItems{count, length};
  } else {
    std::get<EqualItems>(items).count = count;
  }
}

std::string describe_binding(Index index, const BindingSpec& spec) {
  constexpr std::array roles{"input",      "output", "inout", "constant",
                             "accumulate", "append", "carry"};
  const char* role = roles.at(static_cast<std::size_t>(spec.role));
  if (is_at<place::Function>(spec)) role = spec.role == Role::input ? "produce" : "consume";
  if (is_at<place::Endless>(spec)) role = "produce_until";
  if (spec.resident) role = "resident";
  const char* cut = is_at<place::Columns>(spec) ? " in columns" : "";
  return index ? fmt::format("binding {} ({}{})", *index + 1, role, cut)
               : fmt::format("the {}{}", role, cut);
}

Lengths lengths_of(const BindingSpec& spec, std::optional<std::size_t> count, Index index) {
  if (const auto* lengths = std::get_if<Lengths>(&spec.items)) return *lengths;
  if (const auto own = own_count(spec, index)) count = own;
  if (!count) refuse_binding(index, spec, "does not say how many items it has");
  return {*count, std::get<EqualItems>(spec.items).length};
}

std::size_t count_items(const std::vector<BindingSpec>& bindings) {
  std::optional<std::size_t> items;
  std::size_t source = 0;
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    const Role role = bindings[index].role;
    if (role == Role::constant || role == Role::carry || role == Role::accumulate) continue;
    if (bindings[index].per != 1) continue;
    const auto count = own_count(bindings[index], index);
    if (count && items && *count != *items) {
      refuse_binding(index, bindings[index],
                     fmt::format("has {} items, but {} has {}", *count,
                                 describe_binding(source, bindings[source]), *items));
    }
    if (count && !items) {
      items = count;
      source = index;
    }
  }
  if (std::ranges::any_of(bindings, is_at<place::Endless>)) {
    if (items) {
      refuse_binding(source, bindings[source],
                     "has a fixed number of items, but produce_until has none");
    }
    return most_endless_items(bindings);
  }
  if (!items) {
    refuse_argument(
        "no binding says how many items the job has: add an input, or an output without a per, or "
        "give the count, as in consume<T>(count, item_length, fn)");
  }
  return *items;
}

BoundData check_binding(BindingSpec spec, std::optional<std::size_t> count, Index index) {
  check_modifiers(spec, index);
  Layout layout(lengths_of(spec, count, index), spec.dtype.bytes, spec.halo);
  check_memory(spec, layout.lengths(), index);
  if (spec.stride == layout.lengths().longest()) spec.stride.reset();
  BoundData bound{std::move(spec), std::move(layout)};
  const auto check_whole = [&](const auto* where) {
    if (where == nullptr) return;
    if (is_at<place::Endless>(*where->whole)) refuse_argument("produce_until cannot be cut up");
    if (is_at<place::Columns>(*where->whole)) refuse_argument("columns cannot be cut up again");
    bound.whole = std::make_shared<const BoundData>(check_binding(*where->whole, {}, index));
  };
  check_whole(bound.place<place::Regions>());
  check_whole(bound.place<place::Windows>());
  check_whole(bound.place<place::Columns>());
  check_whole(bound.place<place::Accumulated>());
  check_whole(bound.place<place::AppendedToRange>());
  return bound;
}

std::vector<BoundData> check_bindings(JobSpec& job, std::size_t items) {
  check_options(job.options);
  const bool is_endless = std::ranges::any_of(job.bindings, is_at<place::Endless>);
  if (is_endless && !(job.options.breaks.empty() && job.options.barriers.empty())) {
    refuse_argument("a job with produce_until can have no breaks or barriers");
  }
  std::vector<BoundData> bindings;
  bindings.reserve(job.bindings.size());
  for (BindingSpec& spec : job.bindings) {
    const std::size_t index = bindings.size();
    bindings.push_back(spec.per == 1
                           ? check_binding(std::move(spec), items, index)
                           : check_grouped(std::move(spec), items, is_endless, index, job.options));
  }
  job.bindings.clear();
  if (job.equal_lengths) check_equal_lengths(bindings);
  return bindings;
}

}  // namespace planeflow::detail
