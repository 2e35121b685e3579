#include "jobs/job_data.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace planeflow::detail {

bool JobData::has_fresh_output() const { return std::ranges::any_of(data_, &BindingData::fresh); }

void JobData::locate(Device* device) {
  device_ = device;
  for (std::size_t index = 0; index < data_.size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    BindingData& data = data_[index];
    data.location = device != nullptr ? detail::locate(binding, *device) : Location();
    data.fresh = data.location.kind == Location::Kind::pageable && prepare_fresh_output(binding);
  }
}

void JobData::open(const ChunkPlan& plan, Backend backend, bool large, bool recycles_slots,
                   std::size_t largest_copy, std::size_t threads) {
  for (std::size_t index = 0; index < data_.size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    const Role role = binding.spec.role;
    BindingData& data = data_[index];
    const bool host_copies = backend == Backend::host || role == Role::accumulate;
    // On the host back end the stage reads what was just copied, so that should stay cached.
    const StoreUse& use =
        data.use = {.large = large && (backend == Backend::cuda || !binding.is_read()),
                    .recycles_slots = recycles_slots,
                    .fresh = data.fresh,
                    .each_item_once = binding.spec.halo.empty(),
                    .largest_copy = largest_copy,
                    .read_ahead = std::min(MiB, plan.max_count() * binding.layout.longest_bytes()),
                    .device = data.is_on_device() && host_copies ? device_ : nullptr,
                    .threads = threads,
                    .has_errands = backend == Backend::cuda && !plan.has_barriers()};
    if (role == Role::accumulate) {
      data.store = std::make_unique<AccumulateStore>(binding, use);
    } else if (role == Role::append) {
      data.store = std::make_unique<AppendStore>(binding, use);
    } else if (binding.place<place::Endless>() != nullptr) {
      auto feed = std::make_unique<FeedStore>(binding, plan.max_count());
      feed_ = feed.get();
      data.store = std::move(feed);
      if (binding.spec.inspect) data.store = inspected_store(binding, std::move(data.store));
    } else {
      data.store = open_store(binding, use);
    }
    data.packed = backend == Backend::host && role == Role::constant &&
                  (binding.spec.stride || data.is_on_device());
    if (data.packed) data.store = packed_store(std::move(data.store), binding.layout.total_bytes());
    if (binding.spec.halo.edge != Edge::zeros && !binding.is_columns()) {
      data.edges = edge_store(binding, *data.store, use);
    }
  }
}

std::pair<std::size_t, std::size_t> JobData::edge_offsets(std::size_t binding,
                                                          const Slice& slice) const {
  const BoundData& bound = (*bindings_)[binding];
  const std::size_t all_before = bound.layout.offset_with_halo(bound.spec.halo.before);
  return {all_before - slice.edge_before, all_before};
}

void JobData::forget_before(const ChunkRange& chunk) const {
  for (std::size_t index = 0; index < data_.size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    const auto& [before, after, edge] = binding.spec.halo;
    if (!binding.is_read() || edge == Edge::wrap || binding.is_columns()) continue;
    // The edge after the job is made of its last items, and the one before of its first.
    const std::size_t kept = edge == Edge::zeros ? before : before + after + 1;
    const std::size_t first = binding.items_before(chunk.first - std::min(chunk.first, kept));
    if (first > 0) data_[index].store->forget_before(binding.layout.offset(first));
  }
}

void JobData::commit(std::size_t items, Report& report) const {
  for (std::size_t index = 0; index < data_.size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    if (data_[index].store) data_[index].store->commit();
    // Tiles are only a way to cut a job, so what is reported is what they were cut from.
    const bool is_tiled = binding.place<place::Regions>() != nullptr;
    if (is_tiled) report.items = binding.whole->layout.count();
    const std::size_t bytes = binding.layout.offset(binding.items_before(items));
    if (binding.is_read()) {
      report.input_bytes +=
          std::min(bytes, is_tiled ? binding.whole->layout.total_bytes() : SIZE_MAX);
    }
    if (binding.is_written()) report.output_bytes += bytes;
    if (binding.spec.role == Role::append)
      report.output_bytes += data_[index].appended().claimed_bytes();
  }
}

void JobData::close() { data_.clear(); }

}  // namespace planeflow::detail
