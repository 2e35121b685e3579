#include "schedule/routing.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "jobs/resident.hpp"
#include "schedule/totals.hpp"

namespace planeflow::detail {
namespace {

using Mode = Report::Mode;

/// Below these, the link loses more on each row, or on each copy, than staging costs.
constexpr std::size_t narrowest_direct_row = KiB;
constexpr std::size_t smallest_direct_region = 256 * KiB;
/// Of constants and partial results that the polling thread can stage without holding the job up.
constexpr std::size_t largest_small_constant = 256 * KiB;

class TableStore final : public Store {
 public:
  explicit TableStore(const BoundData& binding) : binding_(&binding) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    const std::size_t first = offset / sizeof(std::size_t);
    if (!binding_->is_cut_on_device()) {
      std::memcpy(to.data(), &binding_->layout.table()[first], to.size());
      return;
    }
    for (std::size_t i = 0; i < to.size() / sizeof(std::size_t); ++i) {
      const std::size_t start = binding_->place<place::Windows>()->start(first + i);
      std::memcpy(&to[i * sizeof start], &start, sizeof start);
    }
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return cut_between(sizeof(std::size_t), offset, limit);
  }

 private:
  const BoundData* binding_;
};

/// Whether a chunk of this memory takes only a few wide copies.
bool takes_few_copies(const BoundData& binding) {
  const Layout& layout = binding.layout;
  if (binding.is_columns()) {
    return binding.row_pitch() > 0 && binding.whole->layout.longest_bytes() >= narrowest_direct_row;
  }
  if (binding.whole) {
    const bool as_whole = binding.is_cut_on_device() || binding.spec.role == Role::append;
    const auto* regions = binding.place<place::Regions>();
    const std::size_t copies = regions != nullptr ? regions->list->size() : layout.count();
    return (as_whole || layout.total_bytes() / smallest_direct_region >= copies) &&
           takes_few_copies(*binding.whole);
  }
  return binding.is_contiguous() || (binding.spec.stride > layout.lengths().longest() &&
                                     layout.longest_bytes() >= narrowest_direct_row);
}

std::vector<std::size_t> choose_devices(const JobState& job,
                                        const std::vector<std::shared_ptr<Device>>& devices) {
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    if (!job.data[index].is_on_device() || job.spec.keep || job.bindings[index].spec.resident)
      continue;
    const auto owner = std::ranges::find(devices, job.data[index].location.device, &Device::number);
    if (owner != devices.end()) return {static_cast<std::size_t>(owner - devices.begin())};
  }
  std::vector<std::size_t> all(job.has(Role::carry) ? 1 : devices.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Route route_on_device(const BoundData& binding, bool is_local) {
  const bool in_place =
      is_local && (binding.is_columns() ? binding.row_pitch() > 0 : binding.is_contiguous());
  return {.mode = in_place ? Mode::in_place : Mode::device_copy,
          .is_local = is_local && binding.spec.role != Role::append,
          .in_place =
              in_place && binding.spec.halo.empty() ? binding.memory()->item_address(0) : nullptr};
}

Route route_on_host(const BoundData& binding, const Location& location, bool is_registered,
                    Transfer transfer) {
  if (location.kind != Location::Kind::pinned || (location.read_only && binding.is_changed())) {
    return {};
  }
  // A constant is read often, so it goes to the device even under zero-copy.
  if (transfer == Transfer::zero_copy && binding.is_contiguous() && !binding.is_shared() &&
      location.mapped != nullptr) {
    return {.mode = Mode::zero_copy, .in_place = location.mapped};
  }
  return {.mode = is_registered ? Mode::registered : Mode::pinned};
}

}  // namespace

Routing::Routing(JobState& job, const std::vector<std::shared_ptr<Device>>& all_devices,
                 Transfer transfer, Pins& pins, std::size_t smallest_total)
    : devices(choose_devices(job, all_devices)), routes(job.bindings.size()) {
  Device& device = *all_devices[devices.front()];
  job.report.modes.reserve(routes.size());
  bool has_small_result = false;
  bool items_cross = false;
  for (std::size_t index = 0; index < routes.size(); ++index) {
    const BoundData& binding = job.bindings[index];
    const BoundData* memory = binding.memory();
    const Location& location = job.data[index].location;
    Route& route = routes[index];
    if (memory == nullptr || memory->layout.total_bytes() == 0 ||
        binding.spec.role == Role::accumulate) {
      route.mode = Mode::staged;
    } else if (binding.spec.resident) {
      route = route_on_device(binding, true);
      if (all_devices.size() > 1) residents_.push_back(binding.spec.resident.get());
    } else if (job.data[index].is_on_device()) {
      const bool is_local = devices.size() == 1 && location.device == device.number();
      route = route_on_device(binding, is_local && !job.spec.keep);
      has_foreign_memory = has_foreign_memory || !is_local;
    } else if (transfer == Transfer::automatic && takes_few_copies(binding)) {
      route = route_on_host(binding, location, false, transfer);
    } else if (transfer != Transfer::staged && memory->is_contiguous() &&
               takes_few_copies(binding) &&
               (transfer == Transfer::registered || binding.spec.halo.empty())) {
      // Under zero-copy a halo is staged: what lies beyond the job's ends is not in this memory.
      const std::size_t bytes = memory->layout.total_bytes();
      const auto [found, share] =
          pins.acquire(device, memory->item_address(0), bytes, !binding.is_changed());
      if (share) registrations_.push_back(share);
      job.report.registered_bytes = job.report.registered_bytes.value_or(0) + (share ? bytes : 0);
      route = route_on_host(binding, found, share != nullptr, transfer);
    }
    job.report.modes.push_back(binding.spec.resident ? Mode::resident : route.mode);

    if (binding.layout.ragged() || binding.is_cut_on_device()) {
      route.table = std::make_unique<TableStore>(binding);
    }
    const std::size_t bytes = binding.layout.total_bytes();
    route.has_total = bytes >= smallest_total && can_keep_totals(binding, devices.size());
    if (route.has_total) total_bytes += bytes;
    if (route.has_total || (binding.is_shared() && route.in_place == nullptr)) {
      route.shared_at =
          std::exchange(shared_bytes, shared_bytes + round_up(bytes, buffer_alignment));
    }
    const bool host_copies =
        !route.is_device_memory() &&
        (route.is_staged() || binding.is_inspected() || binding.spec.halo.edge != Edge::zeros);
    host_reads = host_reads || (host_copies && (binding.is_read() || binding.is_shared()));
    const bool is_small = !binding.has_items() && bytes <= largest_small_constant;
    is_direct = is_direct && !route.table && (!host_copies || is_small);
    has_small_result = has_small_result || (is_small && binding.spec.role == Role::accumulate);
    items_cross = items_cross || (binding.has_items() && !route.is_device_memory());
  }
  // Items on the GPU make few chunks, and so few partial results.
  if (has_small_result && items_cross) is_direct = false;
}

std::byte* Routing::on_device(std::byte* address, std::size_t device) const {
  for (const ResidentData* resident : residents_) {
    if (!resident->holds(address)) continue;
    return resident->on_devices[device].get() + (address - resident->on_devices.front().get());
  }
  return address;
}

}  // namespace planeflow::detail
