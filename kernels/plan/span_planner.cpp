#include "plan/span_planner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

/// A span grows until it is so many times what it shares with its neighbours.
constexpr double samples_per_shared_one = 24;
/// Where nothing crosses the link, a tile has only to repay its launches.
constexpr double device_tile_factor = 4;

/// Interleaved signals share their spans if that costs a thread less than separating them through
/// a temporary file. These are seconds: of that for a sample, of a write to a sink or to memory,
/// and of an operation on a GPU or the host. A write to a file holds up the other threads too.
constexpr double separating_seconds = 10e-9;
constexpr double sink_write_seconds = 10e-6;
constexpr double memory_write_seconds = 30e-9;
constexpr double device_operation_seconds = 4e-12;
constexpr double host_operation_seconds = 1e-10;
/// Every thread of the host holds such a span, and every lane of a GPU.
constexpr double largest_shared_host_span = 32 * MiB;
constexpr double largest_shared_device_span = 1024 * MiB;

/// Usually each channel has the same rising parts. Sorting is then a transposition, and far
/// quicker.
void sort_by_parts(std::span<PartAndPlane> planes) {
  const auto part = [&](std::size_t i) { return planes[i].first; };
  std::size_t parts = 1;
  while (parts < planes.size() && part(parts) > part(parts - 1)) ++parts;
  bool is_regular = planes.size() % parts == 0;
  for (std::size_t i = parts; is_regular && i < planes.size(); ++i)
    is_regular = part(i) == part(i - parts);
  if (!is_regular) return std::sort(planes.begin(), planes.end());
  const std::vector row(planes.begin(), planes.begin() + static_cast<std::ptrdiff_t>(parts));
  auto to = planes.begin();
  for (const auto& [own, plane] : row) {
    for (std::size_t before = 0; before < planes.size(); before += parts)
      *to++ = {own, plane + before};
  }
}

}  // namespace

void SpanPlanner::run() {
  // The planes of one recording, which follow one another. Each stands for so many `parts`.
  std::vector<PartAndPlane> planes;
  std::size_t parts = 1;
  PlaneSource first;
  PlaneSource last;
  for (std::size_t plane = 0; plane < job_->plan().count(); plane += parts) {
    const PlaneSource next = job_->source(plane);
    if (!planes.empty() && !belongs_to(first, last, next)) {
      add_recording(planes, hull(first.channels, last.channels), parts);
      planes.clear();
    }
    if (planes.empty()) first = next;
    last = next;
    planes.emplace_back(next.part, plane);
    if (job_->has_all_parts_in_order()) parts = next.layout->count;
  }
  if (!planes.empty()) add_recording(planes, hull(first.channels, last.channels), parts);
  close_span();
}

bool SpanPlanner::belongs_to(const PlaneSource& first, const PlaneSource& last,
                             const PlaneSource& next) const {
  if (next.crop_start != last.crop_start) return false;
  if (next.channels.count > 1 || last.channels.count > 1) return next.channels == last.channels;
  if (!context_.are_interleaved) return false;
  return next.signal == last.signal ||
         (next.signal == last.signal + 1 && next.layout == last.layout &&
          context_.are_interleaved(first.signal, next.signal));
}

void SpanPlanner::add_recording(std::span<PartAndPlane> planes, Interval signals,
                                std::size_t parts) {
  PlaneSource shared = job_->source(planes[0].second);
  const Interval own = std::exchange(shared.channels, signals);
  is_sharing_ = signals != own;
  if (is_sharing_) {
    is_sharing_ = shared_sizing(shared).is_worth_sharing;
    job_->splits_interleaved_ |= !is_sharing_ && signals.count > 2;
  }
  const bool has_rows = (is_sharing_ ? signals : own).count > 1;
  const bool by_parts = has_rows && limits_ && (is_sharing_ || !job_->index().stacks_channels());
  if (by_parts && parts == 1) sort_by_parts(planes);
  const std::size_t rows = by_parts && parts > 1 ? planes.size() : 1;
  for (std::size_t i = 0; i < planes.size(); i += rows) {
    for (std::size_t part = 0; part < parts; ++part) {
      const std::size_t plane = planes[i].second + part;
      PlaneSource source = job_->source(plane);
      if (is_sharing_) source.channels = signals;
      if (window_.empty()) shared = source;
      window_.push_back({{source.signal - source.channels.first, rows}, plane, parts});
      if (parts == 1 && has_rows && i + 1 < planes.size() && planes[i + 1].first == planes[i].first)
        continue;
      add_window(shared, window_);
      window_.clear();
    }
  }
}

/// The planes are those of some channels, at one place in their recording. `source` is the first's.
void SpanPlanner::add_window(const PlaneSource& source, std::span<const RowPlanes> planes) {
  job_->index().find_views(source, next_views_);
  const bool is_new = source.channels != source_.channels;
  if (is_new || !std::equal(views_.begin(), views_.end() - 1, next_views_.begin())) {
    close_span();
    means_.clear();
  }
  if (is_new) first_run_ = std::exchange(runs_, runs_ + source.channels.count);
  const bool has_new_length = source.layout != source_.layout;
  views_.swap(next_views_);
  source_ = source;
  if (!open_) plane_ = planes[0].first;
  if (is_new || has_new_length) sizing_ = &sizing();
  // The page faults of a list that grows would take longer than all other planning.
  if (job_->tiles_.empty())
    job_->tiles_.reserve(job_->plan().count() *
                         (job_->plan().lengths().ragged() ? 1 : sizing_->tasks.size()));
  const TileTask* before = nullptr;
  for (const TileTask& task : job_->with_padding(sizing_->tasks, planes[0].first)) {
    const bool is_pass = task.purpose != Purpose::output;
    const bool goes_on = before != nullptr && before->purpose == task.purpose &&
                         before->tiles.size() == task.tiles.size();
    if (is_pass && !goes_on) ++passes_;
    add_tiles(task, is_pass ? passes_ : 0, planes);
    before = &task;
  }
}

void SpanPlanner::add_tiles(const TileTask& task, std::size_t pass,
                            std::span<const RowPlanes> planes) {
  const TypedChain& chain = job_->chain();
  const ViewRead read = views_.back().read(task.samples);
  const auto count = static_cast<double>(planes.size() * planes[0].rows.count);
  const std::size_t written = pass == 0 ? task.tiles.back().size() * chain.planes().bytes : 0;
  const Workload tiles{count * static_cast<double>(written), count * chain.cost(task)};
  if (!joins_open_span(task, pass, read.samples(), tiles)) {
    close_span();
    open_ = {.first_tile = job_->tiles_.size(), .pass = pass};
    plane_ = planes[0].first;
  }
  open_->samples = hull(open_->samples, read.samples());
  open_->tiles = {open_->tiles.bytes + tiles.bytes, open_->tiles.cost + tiles.cost};
  for (const RowPlanes& each : planes) job_->tiles_.push_back({&task, each, read});
}

bool SpanPlanner::joins_open_span(const TileTask& task, std::size_t pass, Interval samples,
                                  const Workload& tiles) const {
  if (!open_) return false;
  if (!limits_) return true;
  const bool shares = job_->index().computes() || task.whole;
  if (!shares || open_->pass != pass) return false;
  const auto joined = static_cast<double>(hull(open_->samples, samples).count);
  const auto held = static_cast<double>(open_->samples.count);
  if (joined > held + static_cast<double>(samples.count) + sizing_->margin) return false;
  // Without this, the margins of a long filter could be nearly all of the work.
  if (2 * held < sizing_->margin) return true;

  const double with_margin = joined + sizing_->margin;
  const Workload all{with_margin * sizing_->per_sample.bytes + open_->tiles.bytes + tiles.bytes,
                     with_margin * sizing_->per_sample.cost + open_->tiles.cost + tiles.cost};
  // On the host, windows that overlap read the same memory, which costs nothing.
  const bool pays_for_overlap = context_.backend == Backend::cuda || job_->index().computes();
  const double shared =
      sizing_->margin +
      (pays_for_overlap ? static_cast<double>(overlap(open_->samples, samples).count) : 0);
  if (held < samples_per_shared_one * shared)
    return all.within({limits_->span, limits_->most.cost});
  // A job's first upload and last download overlap nothing, so a small job has small spans.
  const double usual = std::sqrt(context_.bytes * static_cast<double>(MiB));
  return all.within(
      {context_.stays_on_device ? limits_->target.bytes : std::min(limits_->target.bytes, usual),
       limits_->target.cost});
}

void SpanPlanner::close_span() {
  if (!open_) return;
  const Open open = *std::exchange(open_, std::nullopt);
  const bool is_whole = job_->tiles_[open.first_tile].task->whole;
  if (is_whole && source_.channels.count > 1) sort_by_planes(open.first_tile);
  const Interval tiles{open.first_tile, job_->tiles_.size() - open.first_tile};
  SignalSpan span = tracer().trace(open.samples, is_whole);
  if (!limits_) span.stored = {0, job_->index().signals()[source_.channels.first]};
  span.writes_output = writes_output(span, tiles);
  add_item(std::move(span), tiles, open.pass);
}

// In the output's order, they make few copies and few launches.
void SpanPlanner::sort_by_planes(std::size_t first_tile) {
  std::vector<PlannedTiles>& all = job_->tiles_;
  const std::size_t count = all.size() - first_tile;
  const Interval rows = all[first_tile].planes.rows;
  if (count == 1) return;
  // Each row gets entries of its own. Those of one span have the same rows, or one each.
  for (std::size_t row = rows.first + 1; row < rows.end(); ++row) {
    for (std::size_t i = first_tile; i < first_tile + count; ++i)
      all.push_back({all[i].task, {{row, 1}, all[i].planes.of(row)}, all[i].read});
  }
  const auto own = std::span(all).subspan(first_tile);
  for (PlannedTiles& each : own.first(count)) each.planes.rows.count = 1;
  const auto plane = [](const PlannedTiles& each) { return each.planes.first; };
  if (!std::ranges::is_sorted(own, {}, plane)) std::ranges::sort(own, {}, plane);
}

void SpanPlanner::add_item(SignalSpan span, Interval tiles, std::size_t pass) {
  JobItem item{std::move(span), tiles, plane_, first_run_, pass};
  item.footprint = item.span.footprint(context_.backend, job_->stored_type());
  item.cost = item.span.cost();
  const TileTask* task = nullptr;
  double each = 0;
  for (const PlannedTiles& tile : job_->tiles_of(item)) {
    if (std::exchange(task, tile.task) != tile.task) each = job_->chain().cost(*task);
    item.cost += each * static_cast<double>(tile.planes.rows.count);
  }
  job_->items_.push_back(std::move(item));
}

bool SpanPlanner::writes_output(const SignalSpan& span, Interval tiles) const {
  const TypedChain& chain = job_->chain();
  if (span.stages.empty() || !chain.built().gives_signals || chain.planes() != dtype_of<float> ||
      chain.built().standardize) {
    return false;
  }
  std::size_t row = 0;
  for (const PlannedTiles& tile : std::span(job_->tiles_).subspan(tiles.first, tiles.count)) {
    if (tile.planes.rows.first != std::exchange(row, tile.planes.rows.end()) ||
        tile.read.samples() != span.prepared() ||
        tile.task->tiles[0].columns.count != span.prepared().count) {
      return false;
    }
  }
  return row == span.channels.count;
}

std::size_t SpanPlanner::find_mean(std::size_t stage) {
  if (const auto known = means_.find(stage); known != means_.end()) return known->second;
  // The keys below the number of planes are those of the planes' own moments.
  const std::size_t key =
      job_->plan().count() + std::exchange(mean_keys_, mean_keys_ + source_.channels.count);
  const auto values = static_cast<std::size_t>(limits_->target.bytes) / (3 * sizeof(float));
  std::vector<SignalSpan> spans = tracer().mean_spans(stage, key, values);
  // Counted from the top, so that the passes over a plane's tiles keep their numbers.
  for (SignalSpan& span : spans) add_item(std::move(span), {}, SIZE_MAX - key);
  return means_[stage] = key;
}

SpanTracer SpanPlanner::tracer() {
  if (!limits_) return {source_, views_, {}};
  return {source_,
          views_,
          {static_cast<std::size_t>(limits_->target.bytes) / sizeof(float),
           [this](std::size_t stage) { return find_mean(stage); }}};
}

Workload SpanPlanner::workload_of(Interval prepared) const {
  const SpanTracer without_means(source_, views_, {0, [](std::size_t /*stage*/) { return 0; }});
  const SignalSpan span = without_means.trace(prepared, true);
  const std::size_t stored = span.stored.count * span.channels.count * job_->stored_type().bytes;
  return {
      static_cast<double>(stored + span.footprint(context_.backend, job_->stored_type()).bytes()),
      span.cost()};
}

const SpanPlanner::Sizing& SpanPlanner::sizing() {
  const auto [entry, is_new] =
      sizings_.try_emplace({source_.layout, source_.channels.count, is_sharing_});
  Sizing& own = entry->second;
  if (!is_new) return own;
  const TileTask& whole = job_->whole_task(source_.layout->length);
  own.tasks = {&whole, 1};
  if (!limits_) return own;
  const std::size_t length = source_.layout->segments.back().length;
  own.per_sample.bytes = static_cast<double>(source_.channels.count * job_->stored_type().bytes);
  if (job_->index().computes()) {
    const Workload all = workload_of({0, length});
    own.per_sample = {all.bytes / static_cast<double>(length),
                      all.cost / static_cast<double>(length)};
    own.margin = workload_of({length / 2, 1}).cost / own.per_sample.cost;
  }
  // The host makes a span's tiles one after another, so their own scratch does not add up.
  const auto rows = static_cast<double>(source_.channels.count);
  const bool fits_whole = is_sharing_ && context_.backend == Backend::host &&
                          !context_.chunk_size &&
                          held_bytes(own, whole) <= 2 * largest_shared_host_span &&
                          rows * job_->chain().cost(whole) <= limits_->most.cost;
  std::vector<TileTask> tasks =
      cut_into_tiles(job_->chain(), whole,
                     fits_whole && source_.layout->count > 1 ? *limits_ : limits_for(own, whole));
  if (!tasks.empty()) own.tasks = job_->cut_.emplace_back(std::move(tasks));
  own.is_worth_sharing = !is_sharing_ || is_worth_sharing(own, whole);
  return own;
}

/// It leaves the window at hand as it is.
const SpanPlanner::Sizing& SpanPlanner::shared_sizing(PlaneSource shared) {
  job_->index().find_views(shared, next_views_);
  std::swap(source_, shared);
  views_.swap(next_views_);
  const Sizing& own = sizing();
  source_ = shared;
  views_.swap(next_views_);
  return own;
}

/// The samples and the output of a span that serves this tile of each row.
double SpanPlanner::held_bytes(const Sizing& sizing, const TileTask& task) const {
  const std::size_t written = task.purpose == Purpose::output ? task.tiles.back().size() : 0;
  return (static_cast<double>(task.samples.count) + sizing.margin) * sizing.per_sample.bytes +
         static_cast<double>(source_.channels.count * written * job_->chain().planes().bytes);
}

// The more rows a span has, the narrower are its tiles. Their margins then repeat more work, and
// their rows are shorter writes.
bool SpanPlanner::is_worth_sharing(const Sizing& sizing, const TileTask& whole) const {
  const bool on_host = context_.backend == Backend::host;
  const double margin_cost =
      sizing.margin * sizing.per_sample.cost / static_cast<double>(source_.channels.count);
  const auto seconds_of = [&](std::span<const TileTask> tasks) {
    double operations = 0;
    double writes = 0;
    for (const TileTask& task : tasks.empty() ? std::span(&whole, 1) : tasks) {
      if (task.purpose != Purpose::output) continue;
      operations += job_->chain().cost(task) + margin_cost;
      const Tile& tile = task.tiles.back();
      writes += static_cast<double>(tile.columns.count < tile.plane.columns ? tile.rows.count : 0);
    }
    return operations * (on_host ? host_operation_seconds : device_operation_seconds) +
           writes * (context_.writes_to_sink ? sink_write_seconds : memory_write_seconds);
  };
  const double extra =
      seconds_of(sizing.tasks) - seconds_of(cut_into_tiles(job_->chain(), whole, *limits_));
  const double most = on_host ? 2 * largest_shared_host_span : limits_->most.bytes;
  return extra <= separating_seconds * static_cast<double>(whole.length) &&
         std::ranges::all_of(
             sizing.tasks, [&](const TileTask& task) { return held_bytes(sizing, task) <= most; });
}

/// The limits for one plane's tiles, such that those of all rows fit together with their span.
TileLimits SpanPlanner::limits_for(const Sizing& sizing, const TileTask& whole) const {
  TileLimits limits = *limits_;
  const auto rows = static_cast<double>(source_.channels.count);
  if (!job_->index().computes() && rows == 1) return limits;
  const TypedChain& chain = job_->chain();
  const auto samples = static_cast<double>(whole.length);
  const Workload plane{chain.bytes(whole), chain.cost(whole)};
  const Workload all{rows * plane.bytes + samples * sizing.per_sample.bytes,
                     rows * plane.cost + samples * sizing.per_sample.cost};
  if (context_.stays_on_device && !context_.chunk_size) {
    limits.target.bytes = std::min(device_tile_factor * limits.target.bytes, limits.most.bytes);
    // Whole signals are used where they lie, so only the scratch counts.
    SignalSpan span = SpanTracer(source_, views_, {}).trace(views_.back().own, true);
    span.writes_output = true;
    const bool is_direct = chain.built().gives_signals && !chain.rounds() &&
                           chain.planes() == dtype_of<float> && source_.layout->is_uncut;
    if (is_direct && span.footprint(context_.backend, job_->stored_type()).bytes() == 0)
      limits.whole.bytes = all.bytes * 2;
  }
  if (is_sharing_) {
    const bool on_host = context_.backend == Backend::host;
    limits.most.bytes = std::min(limits.most.bytes,
                                 on_host ? largest_shared_host_span : largest_shared_device_span);
    limits.span = std::min(limits.span, limits.most.bytes);
    limits.whole_instead_of_passes.bytes =
        std::min(limits.whole_instead_of_passes.bytes, 2 * limits.most.bytes);
    if (!context_.chunk_size)
      limits.target.bytes = std::min(limits.target.bytes * std::sqrt(rows), limits.most.bytes);
  }
  const double for_margins = samples_per_shared_one * sizing.margin / samples * all.bytes;
  limits.target.bytes = std::max(limits.target.bytes, std::min(for_margins, limits.span));
  limits.whole.bytes = std::max(limits.whole.bytes, limits.target.bytes);
  for (Workload* limit :
       {&limits.whole, &limits.whole_instead_of_passes, &limits.target, &limits.most}) {
    *limit = {limit->bytes * plane.bytes / all.bytes, limit->cost * plane.cost / all.cost};
  }
  limits.widened *= plane.bytes / all.bytes;
  return limits;
}

}  // namespace planeflow::detail
