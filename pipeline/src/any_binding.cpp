#include <planeflow/any_binding.hpp>

#include <fmt/format.h>

#include <utility>

#include <planeflow/detail/checked.hpp>

#include "base/engine_error.hpp"
#include "plan/bindings.hpp"
#include "stores/stores.hpp"

namespace planeflow {
namespace {

using detail::BindingSpec;
using detail::describe_binding;
using detail::refuse_argument;
using detail::Role;

AnyBinding packed(Role role, const void* data, DType dtype, const Lengths& lengths) {
  if (dtype.bytes == 0) refuse_argument("an element cannot have 0 bytes");
  auto* base = detail::as_bytes(static_cast<const std::byte*>(data));
  return AnyBinding(BindingSpec{role, dtype, lengths, detail::place::Range{base}});
}

template <class T>
std::shared_ptr<T> borrowed(T& object) {
  return {std::shared_ptr<void>(), &object};
}

void check_regions(const std::vector<Region>& regions, const Lengths& whole, bool may_run_on) {
  for (std::size_t index = 0; index < regions.size(); ++index) {
    const Region& region = regions[index];
    if (region.length == 0 || region.rows == 0) continue;
    const std::size_t reach =
        detail::checked_sum(detail::checked_sum(region.first, region.length),
                            detail::checked_product(region.rows - 1, region.pitch));
    if (region.item >= whole.count() ||
        reach > (may_run_on ? whole.total() - whole.start(region.item) : whole[region.item])) {
      refuse_argument(fmt::format("region {} reaches to element {} of item {}, which is not there",
                                  index, reach - 1, region.item));
    }
  }
}

Lengths sizes_of(const std::vector<Region>& regions) {
  std::vector<std::size_t> sizes;
  sizes.reserve(regions.size());
  for (const Region& region : regions)
    sizes.push_back(detail::checked_product(region.length, region.rows));
  return Lengths(sizes);
}

bool covers_in_order(const std::vector<Region>& regions, const Lengths& whole) {
  std::size_t next = 0;
  for (const Region& region : regions) {
    if (region.length == 0 || region.rows == 0) continue;
    const bool has_gaps = region.rows > 1 && region.pitch != region.length;
    if (has_gaps || whole.start(region.item) + region.first != next) return false;
    next += region.length * region.rows;
  }
  return next == whole.total();
}

/// `whole` has the items `of_whole`. Without `items`, each region is one.
AnyBinding with_regions(BindingSpec whole, const Lengths& of_whole, std::vector<Region> regions,
                        const std::optional<Lengths>& items) {
  if (whole.role > Role::inout || !whole.halo.empty() || whole.per != 1) {
    refuse_argument("only an input, an output or an inout without a halo or per has regions");
  }
  check_regions(regions, of_whole, items.has_value());
  const Lengths sizes = sizes_of(regions);
  const bool is_sink = whole.at<detail::place::ToSink>() != nullptr ||
                       whole.at<detail::place::Function>() != nullptr;
  if (whole.role != Role::input &&
      (is_sink ? sizes.total() != of_whole.total() : sizes.total() > of_whole.total())) {
    refuse_argument(fmt::format("the regions have {} elements, but {} has {}", sizes.total(),
                                describe_binding({}, whole), of_whole.total()));
  }
  if (items && items->total() != sizes.total()) {
    refuse_argument(fmt::format("the regions have {} elements, but their items have {}",
                                sizes.total(), items->total()));
  }
  // Packed memory that is only cut in other places can still be used where it lies.
  const auto* range = whole.at<detail::place::Range>();
  if (items && range != nullptr && !whole.stride && !whole.inspect &&
      covers_in_order(regions, of_whole)) {
    return AnyBinding(BindingSpec{.role = whole.role,
                                  .dtype = whole.dtype,
                                  .items = *items,
                                  .place = detail::place::Range{range->base},
                                  .resident = whole.resident});
  }
  if (auto* equal = std::get_if<detail::EqualItems>(&whole.items)) equal->count = of_whole.count();
  BindingSpec spec{whole.role, whole.dtype, items.value_or(sizes)};
  spec.resident = whole.resident;
  spec.place = detail::place::Regions{
      std::make_shared<const BindingSpec>(std::move(whole)),
      std::make_shared<const std::vector<Region>>(std::move(regions)), sizes};
  return AnyBinding(std::move(spec));
}

/// Null unless the binding is in device memory.
std::shared_ptr<detail::Device> device_of(const detail::BoundData& binding) {
  auto device = detail::started_cuda_device();
  try {
    if (device && locate(binding, *device).kind == detail::Location::Kind::device) return device;
  } catch (const detail::EngineError&) {  // NOLINT(bugprone-empty-catch)
    // A broken context must not stop a read of the host's memory.
  }
  return nullptr;
}

/// Any input, read through its store.
class BindingSource final : public Source {
 public:
  explicit BindingSource(detail::BoundData binding)
      : Source(binding.spec.dtype, binding.layout.lengths()),
        binding_(std::move(binding)),
        device_(device_of(binding_)),
        store_(detail::open_store(binding_, {.device = device_.get()})) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    store_->read(binding_.layout.offset(item) + first * dtype().bytes, to);
  }
  void read_items(std::size_t first_item, std::size_t /*count*/, std::span<std::byte> to) override {
    read(first_item, 0, to);
  }
  void forget_before(std::size_t item) noexcept override {
    store_->forget_before(binding_.layout.offset(item));
  }

 private:
  detail::BoundData binding_;
  std::shared_ptr<detail::Device> device_;
  std::unique_ptr<detail::Store> store_;
};

}  // namespace

void AnyItems::require(DType dtype, bool as_columns) const {
  detail::require_dtype(dtype_, dtype);
  if (as_columns == (raw_.pitch != 0)) return;
  refuse_argument(as_columns ? "these items are no columns: take them with as<T>()"
                             : "these items are columns: take them with columns<T>()");
}

AnyBinding AnyBinding::input(const void* data, DType dtype, const Lengths& lengths) {
  return packed(Role::input, data, dtype, lengths);
}

AnyBinding AnyBinding::output(void* data, DType dtype, const Lengths& lengths) {
  return packed(Role::output, data, dtype, lengths);
}

AnyBinding AnyBinding::inout(void* data, DType dtype, const Lengths& lengths) {
  return packed(Role::inout, data, dtype, lengths);
}

bool AnyBinding::is_flat() const {
  const auto* range = spec_.at<detail::place::Range>();
  return range != nullptr && range->flat && !spec_.stride;
}

Lengths AnyBinding::lengths(std::optional<std::size_t> count) const {
  return detail::lengths_of(spec_, count);
}

AnyBinding AnyBinding::cut(const Lengths& lengths) const {
  if (!is_flat()) refuse_argument(describe_binding({}, spec_) + " has been cut into items already");
  AnyBinding result = *this;
  const auto& range = *spec_.at<detail::place::Range>();
  if (lengths.total() != range.capacity) {
    refuse_argument(fmt::format("{} items have {} elements, but {} holds {}", lengths.count(),
                                lengths.total(), describe_binding({}, spec_), *range.capacity));
  }
  result.spec_.place = detail::place::Range{range.base, range.capacity};
  result.spec_.items = lengths;
  return result;
}

AnyBinding AnyBinding::regions(std::vector<Region> regions,
                               std::optional<std::size_t> count) const {
  return with_regions(spec_, lengths(count), std::move(regions), std::nullopt);
}

AnyBinding AnyBinding::rearranged(std::vector<Region> regions, const Lengths& items,
                                  std::optional<std::size_t> count) const {
  return with_regions(spec_, lengths(count), std::move(regions), items);
}

AnyBinding AnyBinding::inspect(Inspector inspector) const {
  AnyBinding result = *this;
  result.spec_.inspect = std::move(inspector);
  if (spec_.inspect) {
    result.spec_.inspect = [earlier = spec_.inspect, later = result.spec_.inspect](auto... seen) {
      earlier(seen...);
      later(seen...);
    };
  }
  return result;
}

AnyBinding AnyBinding::stride(std::size_t elements, std::size_t count) const {
  AnyBinding result = *this;
  result.spec_.set_stride(elements, count);
  return result;
}

AnyBinding AnyBinding::halo(std::size_t before, std::size_t after, Edge edge) const {
  AnyBinding result = *this;
  result.spec_.halo = {before, after, edge};
  return result;
}

AnyBinding AnyBinding::per(std::size_t items) const {
  AnyBinding result = *this;
  result.spec_.per = items;
  return result;
}

std::shared_ptr<Source> AnyBinding::source() const {
  if (!is_input() || spec_.at<detail::place::Columns>() != nullptr) {
    refuse_argument(describe_binding({}, spec_) + " cannot be read as a source");
  }
  return std::make_shared<BindingSource>(detail::check_binding(spec_, {}));
}

void AnyBinding::require(DType dtype, bool is_const) const {
  detail::require_dtype(spec_.dtype, dtype);
  if (spec_.at<detail::place::Columns>() != nullptr) {
    refuse_argument(describe_binding({}, spec_) + " cannot be items: call as<T>() before columns");
  }
  if (spec_.role > Role::inout || is_const != is_input()) {
    refuse_argument(describe_binding({}, spec_) +
                    " cannot be these items: those of an input are const, and no others");
  }
}

AnyBinding input(std::shared_ptr<Source> source) {
  if (!source) refuse_argument("the source is a null pointer");
  BindingSpec spec{Role::input, source->dtype(), source->lengths()};
  spec.place = detail::place::FromSource{std::move(source)};
  return AnyBinding(std::move(spec));
}

AnyBinding output(std::shared_ptr<Sink> sink) {
  if (!sink) refuse_argument("the sink is a null pointer");
  BindingSpec spec{Role::output, sink->dtype(), sink->lengths()};
  spec.place = detail::place::ToSink{[sink = std::move(sink)] { return sink; }};
  return AnyBinding(std::move(spec));
}

AnyBinding input(Source& source) { return input(borrowed(source)); }
AnyBinding output(Sink& sink) { return output(borrowed(sink)); }

}  // namespace planeflow
