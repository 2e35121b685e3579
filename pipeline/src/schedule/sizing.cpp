#include "schedule/sizing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schedule/third_lane.hpp"

namespace planeflow::detail {
namespace {

/// What the link would move in the time that a chunk's launches and events take.
constexpr std::size_t chunk_cost_bytes = 1'000'000;
/// The same with the events that time its steps, where no copy on the host hides them.
constexpr std::size_t timed_chunk_cost_bytes = 4 * MiB;
/// A chunk may pass the usual largest size until it is so many times its halo and partial results.
constexpr std::size_t payload_per_overhead = 32;
/// Copies that start at such a distance from aligned memory are the quickest.
constexpr std::size_t chunk_alignment = 32 * KiB;
/// To reset and add a partial result takes a GPU as long as the link takes for this share of it.
constexpr std::size_t total_per_link_byte = 16;
/// What the link would move in the time that a pitched copy loses on each row of a long job. Short
/// jobs do not show that loss.
constexpr std::size_t pitched_row_cost_bytes = 2 * KiB;
constexpr std::size_t smallest_part = 256 * KiB;
constexpr std::size_t parts_in_a_small_slot = 8;
constexpr std::size_t fewest_threads_to_help = 4;
constexpr std::size_t fewest_queued_threads = 16;
constexpr std::size_t widest_window = 32;

bool is_staged(const Route& route) { return route.is_staged(); }

/// Whether it is copied across the link.
bool crosses_link(const Route& route) {
  return route.is_staged() || route.mode == Report::Mode::pinned ||
         route.mode == Report::Mode::registered;
}

struct Traffic {
  std::size_t up = 0;
  std::size_t down = 0;
};

/// The bytes of the items that take such a route.
Traffic traffic(const JobState& job, const Routing& routing, bool (*counts)(const Route&)) {
  Traffic bytes;
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    const BoundData& binding = job.bindings[index];
    if (!counts(routing.routes[index]) || !binding.has_items()) continue;
    if (binding.is_read()) bytes.up += binding.layout.total_bytes();
    if (binding.is_changed()) bytes.down += binding.layout.total_bytes();
  }
  return bytes;
}

/// What each chunk loses on the rows of columns that cross the link, in a direct job.
std::size_t pitched_overhead(const JobState& job, const Routing& routing) {
  std::size_t rows = 0;
  for (std::size_t index = 0; index < job.bindings.size(); ++index) {
    const BoundData& binding = job.bindings[index];
    if (!binding.is_columns() || !crosses_link(routing.routes[index])) continue;
    rows += (binding.spec.role == Role::inout ? 2U : 1U) * binding.whole->layout.count();
  }
  return rows * pitched_row_cost_bytes;
}

/// In how many directions staging carries a tenth of the job or more.
unsigned staged_directions(const JobState& job, const Routing& routing) {
  const auto [up, down] = traffic(job, routing, is_staged);
  const std::size_t tenth = job.expected_bytes / 10;
  return (up > tenth ? 1U : 0U) + (down > tenth ? 1U : 0U);
}

/// Whether nothing but the link's copies hides the events that would time it, and it is so short
/// that they count.
bool is_short_and_direct(const JobState& job, const Routing& routing, const Geometry& geometry) {
  const auto [up, down] = traffic(job, routing, crosses_link);
  return routing.is_direct && up + down > 0 && job.expected_bytes <= geometry.largest_untimed_job;
}

/// Shortens the queues of slots, if the job reads files or its slots fit the cache twice over.
/// Copies from memory otherwise go past the cache, which the system's reads cannot.
void keep_slots_cached(const JobState& job, const Routing& routing, const Geometry& geometry,
                       Sizes& sizes) {
  const auto [up, down] = traffic(job, routing, is_staged);
  const std::size_t reach =
      3 * std::max(job.report.host_threads, fewest_queued_threads) * geometry.cached_part;
  const std::size_t rings = staged_directions(job, routing);
  const bool reads_files = job.spec.input_step == Report::Step::read;
  sizes.recycles_slots = job.calls_only_stage && !job.data.has_fresh_output() &&
                         !is_small(job, routing, geometry) && 3 * up > job.expected_bytes &&
                         geometry.cache >= 2 * rings * reach;
  if (reads_files || sizes.recycles_slots) sizes.upload_reach = reach;
  if (sizes.recycles_slots) sizes.download_reach = reach;
  if (!sizes.recycles_slots && !(reads_files && up > down)) return;
  sizes.part_bytes = std::min(sizes.part_bytes, geometry.cached_part);
  sizes.piece_bytes = std::min(sizes.piece_bytes, 8 * geometry.cached_part);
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
    const std::size_t with_halo = binding.items_before(job.plan->max_count()) +
                                  binding.spec.halo.before + binding.spec.halo.after;
    const std::size_t items =
        binding.has_items() ? std::min(layout.count(), with_halo) : layout.count();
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
  sizes.upload_room = std::min(sizes.upload_room, sizes.upload_reach);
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
  const std::size_t each_device = job.expected_bytes / routing.devices.size();
  if (all_in_place) {
    // A resident is in place on every device.
    return routing.devices.size() == 1
               ? geometry.device_chunk
               : std::clamp(each_device + 1, geometry.smallest_chunk, geometry.device_chunk);
  }

  // Each chunk has a fixed cost, and the first upload and the last download overlap nothing. The
  // sum of the two losses is least at this mean.
  const bool is_short = is_short_and_direct(job, routing, geometry);
  const std::size_t overhead =
      overhead_bytes(job.bindings) - 2 * routing.total_bytes +
      routing.total_bytes / total_per_link_byte +
      (routing.is_direct && !is_short ? pitched_overhead(job, routing) : 0);
  const bool events_show = routing.is_direct && job.spec.options.time_steps && !is_short;
  const std::size_t cost = events_show ? timed_chunk_cost_bytes : chunk_cost_bytes;
  const auto mean = static_cast<std::size_t>(
      std::sqrt(static_cast<double>(each_device) * static_cast<double>(cost + overhead)));
  const std::size_t largest = geometry.largest_chunk >> staged_directions(job, routing);
  if (overhead > largest / payload_per_overhead) {
    return std::min(std::max(mean, geometry.smallest_chunk), payload_per_overhead * overhead);
  }
  // Nothing else overlaps a short `run`, so it pays to cut it finely, and into equal chunks.
  if (!job.submitted && routing.devices.size() == 1 &&
      (is_short || job.expected_bytes <= geometry.largest_small_job)) {
    const std::size_t fewest =
        !routing.is_direct && each_device >= 4 * geometry.small_piece ? 2 : 1;
    const std::size_t chunks = std::max(fewest, (each_device + mean * 3 / 4) / (mean + 1));
    return round_up(each_device / chunks + 1, chunk_alignment);
  }
  return std::clamp(std::bit_floor(mean), geometry.smallest_chunk, largest);
}

bool is_small(const JobState& job, const Routing& routing, const Geometry& geometry) {
  return job.plan->chunks() > 0 && job.plan->chunks() <= geometry.most_small_chunks &&
         job.expected_bytes + routing.shared_bytes + overhead_bytes(job.bindings) <=
             geometry.largest_small_job;
}

bool is_timed(const JobState& job, const Routing& routing, const Geometry& geometry,
              const Config& config) {
  const JobOptions& options = job.spec.options;
  return options.time_steps &&
         (config.profile || options.trace ||
          !(is_small(job, routing, geometry) || is_short_and_direct(job, routing, geometry)));
}

bool is_balanced(const JobState& job, const Routing& routing) {
  const auto [up, down] = traffic(job, routing, crosses_link);
  return 2 * std::min(up, down) > std::max(up, down);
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
  keep_slots_cached(job, routing, geometry, sizes);
  // A `run` of one small chunk has no other to overlap with, so its copies overlap each other.
  if (is_small(job, routing, geometry) && !job.submitted) {
    const auto [up, down] = traffic(job, routing, is_staged);
    sizes.is_awaited = routing.is_direct;
    std::size_t pieces = plan.chunks() == 1 ? 4 : 1;
    if (job.helped) pieces = 8;
    const std::size_t share = round_up(std::max(up, down) / pieces, page_bytes);
    sizes.part_bytes = sizes.piece_bytes =
        std::min(sizes.piece_bytes, std::max(geometry.small_piece, share));
  }
  // Small jobs that are submitted share the threads among them. Parts would only crowd the lock.
  if (is_small(job, routing, geometry) && job.submitted) sizes.part_bytes = huge_page_bytes;
  sizes.weight = std::clamp<std::size_t>(plan.max_payload() / geometry.smallest_chunk, 1,
                                         geometry.lane_depth / 2);
  const std::size_t fewest = divide_up(geometry.lane_depth, sizes.weight) *
                             config.streams.value_or(usual_lanes) * routing.devices.size();
  sizes.window = std::max(
      fewest,
      std::min(config.pinned_budget / std::max<std::size_t>(plan.max_payload(), 1), widest_window));
  size_rooms(job, routing, ring, sizes);
  // The queue of submitted jobs bounds their number.
  if (is_small(job, routing, geometry)) sizes.weight = 0;
  return sizes;
}

}  // namespace planeflow::detail
