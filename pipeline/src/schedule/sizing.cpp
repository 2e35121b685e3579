#include "schedule/sizing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace planeflow::detail {
namespace {

/// What the link would move in the time that a chunk's launches and events take.
constexpr std::size_t chunk_cost_bytes = 1'000'000;
/// The same with the events that time its steps, where no copy on the host hides them.
constexpr std::size_t timed_chunk_cost_bytes = 4 * MiB;
/// A chunk may pass the usual largest size until it is so many times its halo and partial results.
constexpr std::size_t payload_per_overhead = 32;
constexpr std::size_t smallest_part = 256 * KiB;
constexpr std::size_t parts_in_a_small_slot = 8;
constexpr std::size_t fewest_threads_to_help = 4;
constexpr std::size_t widest_window = 32;

/// In how many directions staging carries a tenth of the job or more.
unsigned staged_directions(const JobState& job, const Routing& routing) {
  std::size_t up = 0;
  std::size_t down = 0;
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    const BoundData& binding = job.bindings[index];
    if (!routing.routes[index].is_staged() || !binding.has_items()) continue;
    if (binding.is_read()) up += binding.layout.total_bytes();
    if (binding.is_changed()) down += binding.layout.total_bytes();
  }
  const std::size_t tenth = job.expected_bytes / 10;
  return (up > tenth ? 1U : 0U) + (down > tenth ? 1U : 0U);
}

/// Adds up the slots that a window of chunks can use.
void size_rooms(const JobState& job, const Routing& routing, const Ring& ring, Sizes& sizes) {
  const std::size_t flights = std::min(sizes.window, job.plan->chunks());
  if (flights == 0) return;
  const auto slots_for = [&](std::size_t bytes) { return divide_up(bytes, sizes.piece_bytes); };
  const auto room_for = [&](std::size_t bytes) {
    return ring.room_for(std::min(bytes, sizes.piece_bytes));
  };
  // Any of a chunk's upload slots may be as large as its largest.
  std::size_t upload_slots = 0;
  std::size_t largest_upload = 0;
  const auto upload = [&](std::size_t bytes) {
    upload_slots += slots_for(bytes) * flights;
    if (bytes > 0) largest_upload = std::max(largest_upload, room_for(bytes));
  };
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    const BoundData& binding = job.bindings[index];
    const Route& route = routing.routes[index];
    const Layout& layout = binding.layout;
    const std::size_t items = std::min(
        layout.count(), job.plan->max_count() + binding.spec.halo.before + binding.spec.halo.after);
    if (route.table) upload((items + 1) * sizeof(std::size_t));
    if (!route.is_staged()) continue;
    std::size_t bytes = layout.total_bytes();
    if (items < bytes / std::max<std::size_t>(layout.longest_bytes(), 1)) {
      bytes = items * layout.longest_bytes();
    }
    if (binding.is_shared()) {
      sizes.upload_room += slots_for(bytes) * room_for(bytes);
      continue;
    }
    if (binding.is_read()) upload(bytes);
    if (binding.is_changed()) sizes.download_room += slots_for(bytes) * flights * room_for(bytes);
  }
  sizes.upload_room += upload_slots * largest_upload;
  sizes.download_room = std::min(sizes.download_room, sizes.download_reach);
}

}  // namespace

std::size_t automatic_chunk_bytes(const JobState& job, const Routing& routing,
                                  const Geometry& geometry) {
  bool all_in_place = true;
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    all_in_place = all_in_place && (!job.bindings[index].has_items() ||
                                    routing.routes[index].mode == Report::Mode::in_place);
  }
  if (all_in_place) return geometry.device_chunk;

  // Each chunk has a fixed cost, and the first upload and the last download overlap nothing. The
  // sum of the two losses is least at this mean.
  const std::size_t overhead = overhead_bytes(job.bindings);
  const std::size_t cost =
      routing.is_direct && job.spec.options.time_steps ? timed_chunk_cost_bytes : chunk_cost_bytes;
  const std::size_t each_device = job.expected_bytes / routing.devices.size();
  const auto mean = static_cast<std::size_t>(
      std::sqrt(static_cast<double>(each_device) * static_cast<double>(cost + overhead)));
  const std::size_t largest = geometry.largest_chunk >> staged_directions(job, routing);
  if (overhead > largest / payload_per_overhead) {
    return std::min(std::max(mean, geometry.smallest_chunk), payload_per_overhead * overhead);
  }
  return std::clamp(std::bit_floor(mean), geometry.smallest_chunk, largest);
}

bool is_small(const JobState& job, const Routing& routing, const Geometry& geometry) {
  return job.plan->chunks() == 1 &&
         job.expected_bytes + routing.shared_bytes + overhead_bytes(job.bindings) <=
             geometry.largest_small_job;
}

bool wants_help(const JobState& job, const Routing& routing, const Geometry& geometry) {
  if (job.submitted || job.report.host_threads < fewest_threads_to_help) return false;
  std::size_t staged = 0;
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    const BoundData& binding = job.bindings[index];
    if (binding.spec.role != Role::input || !routing.routes[index].is_staged()) continue;
    staged += binding.layout.total_bytes();
  }
  return staged >= geometry.smallest_helped_input && is_small(job, routing, geometry);
}

Sizes choose_sizes(const JobState& job, const Routing& routing, const Geometry& geometry,
                   const Config& config, const Ring& ring) {
  const ChunkPlan& plan = *job.plan;
  const std::size_t threads = job.report.host_threads;
  Sizes sizes{.piece_bytes = ring.block_bytes()};
  if (job.data.has_fresh_output()) {
    sizes.piece_bytes = std::min(sizes.piece_bytes, geometry.fresh_slot);
    sizes.download_reach = std::max(threads * geometry.fresh_queue, 8 * geometry.fresh_slot);
  }
  sizes.part_bytes = std::clamp(std::bit_floor(job.expected_bytes / (4 * threads)), smallest_part,
                                huge_page_bytes);
  // A small ring has too few slots to give each thread one of its own.
  if (!job.data.has_fresh_output() && ring.block_bytes() < geometry.largest_slot) {
    sizes.part_bytes =
        std::clamp(ring.block_bytes() / parts_in_a_small_slot, smallest_part, sizes.part_bytes);
  }
  // A small `run` has no other chunk to overlap with, so its copies overlap each other.
  if (is_small(job, routing, geometry) && !job.submitted) {
    std::size_t up = 0;
    std::size_t down = 0;
    for (const BoundData& binding : job.bindings) {
      if (binding.is_read()) up += binding.layout.total_bytes();
      if (binding.is_written()) down += binding.layout.total_bytes();
    }
    const std::size_t share = round_up(std::max(up, down) / (job.helped ? 8 : 4), page_bytes);
    sizes.part_bytes = sizes.piece_bytes =
        std::min(sizes.piece_bytes, std::max(geometry.small_piece, share));
  }
  // Small jobs that are submitted share the threads among them. Parts would only crowd the lock.
  if (is_small(job, routing, geometry) && job.submitted) sizes.part_bytes = huge_page_bytes;
  sizes.weight = std::clamp<std::size_t>(plan.max_payload() / geometry.smallest_chunk, 1,
                                         geometry.lane_depth / 2);
  const std::size_t fewest = divide_up(geometry.lane_depth, sizes.weight) *
                             config.streams.value_or(2) * routing.devices.size();
  sizes.window = std::max(
      fewest,
      std::min(config.pinned_budget / std::max<std::size_t>(plan.max_payload(), 1), widest_window));
  size_rooms(job, routing, ring, sizes);
  return sizes;
}

}  // namespace planeflow::detail
