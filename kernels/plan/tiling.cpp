#include "plan/tiling.hpp"

#include <algorithm>
#include <cmath>

#include <planeflow/detail/sizes.hpp>

#include "chain/averager.hpp"

namespace planeflow::detail {
namespace {

constexpr double mebibyte = MiB;
/// In operations: about a tenth of a second of one core. No tile takes over ten times as much, so
/// that a cancelled job ends within a second or two.
constexpr double host_tile_cost = 4e8;
constexpr double device_tile_cost = 100 * host_tile_cost;

/// The largest n from 1 to `most` for which `fits(n)`, or 1.
template <class Fits>
std::size_t largest_fitting(std::size_t most, const Fits& fits) {
  std::size_t least = 1;
  while (least < most) {
    const std::size_t middle = most - (most - least) / 2;
    if (fits(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

/// The tiles of one pass over one level.
class LevelCutter {
 public:
  LevelCutter(const TypedChain& chain, const TileTask& whole, Purpose purpose, std::size_t level)
      : chain_(&chain),
        length_(whole.length),
        purpose_(purpose),
        level_(level),
        cuts_rows_(!chain.built().has_step_that(&PlaneStep::Traits::needs_whole_plane, level)),
        cuts_columns_(cuts_rows_ &&
                      !chain.built().has_step_that(&PlaneStep::Traits::needs_whole_rows, level)) {
    for (const Tile& tile : whole.tiles) shapes_.push_back(tile.plane);
  }

  /// Column after column, so that a long signal is read from its start to its end.
  void cut(const TileLimits& limits, std::vector<TileTask>& tasks) const {
    const Shape size = widened(grown(shrunk(grain(), limits.most), limits), limits);
    for (std::size_t column = 0; column < plane().columns; column += size.columns) {
      for (std::size_t row = 0; row < plane().rows; row += size.rows) {
        tasks.push_back(task({row, std::min(size.rows, plane().rows - row)},
                             {column, std::min(size.columns, plane().columns - column)}));
      }
    }
  }

 private:
  [[nodiscard]] const Shape& plane() const { return shapes_[level_]; }

  [[nodiscard]] TileTask task(Interval rows, Interval columns) const {
    return chain_->trace(purpose_, length_, shapes_, level_, {plane(), rows, columns});
  }

  /// Of a tile in the middle, which has its margins on all sides.
  [[nodiscard]] Workload workload(std::size_t rows, std::size_t columns) const {
    rows = std::min(rows, plane().rows);
    columns = std::min(columns, plane().columns);
    const TileTask middle =
        task({(plane().rows - rows) / 2, rows}, {(plane().columns - columns) / 2, columns});
    return {chain_->bytes(middle), chain_->cost(middle)};
  }

  /// The transform's, as the same share of this level's plane.
  [[nodiscard]] Shape grain() const {
    const Shape own = chain_->built().transform->grain(length_);
    const auto scaled = [](std::size_t part, std::size_t from, std::size_t to) {
      const double exact = static_cast<double>(std::min(part, from)) *
                           (static_cast<double>(to) / static_cast<double>(from));
      return std::clamp<std::size_t>(static_cast<std::size_t>(std::llround(exact)), 1, to);
    };
    return {
        cuts_rows_ ? scaled(own.rows, shapes_[0].rows, plane().rows) : plane().rows,
        cuts_columns_ ? scaled(own.columns, shapes_[0].columns, plane().columns) : plane().columns};
  }

  /// Halves a tile that is beyond the limit, for as long as that helps.
  [[nodiscard]] Shape shrunk(Shape size, const Workload& limit) const {
    // Tiles of whole rows each read the whole signal, and may each repeat all FFTs.
    const double share = cuts_columns_ ? 0.95 : 0.6;
    const auto helps = [&](std::size_t rows, std::size_t columns) {
      const Workload now = workload(size.rows, size.columns);
      const Workload then = workload(rows, columns);
      return (now.bytes > limit.bytes && then.bytes < share * now.bytes) ||
             (now.cost > limit.cost && then.cost < share * now.cost);
    };
    while (true) {
      if (cuts_columns_ && helps(size.rows, divide_up(size.columns, 2))) {
        size.columns = divide_up(size.columns, 2);
      } else if (cuts_rows_ && helps(divide_up(size.rows, 2), size.columns)) {
        size.rows = divide_up(size.rows, 2);
      } else {
        return size;
      }
    }
  }

  /// Adds rows, which share their samples, and then columns. A tile may always double, since one
  /// that is mostly samples would else repeat most of its work.
  [[nodiscard]] Shape grown(Shape unit, const TileLimits& limits) const {
    const Workload least = workload(unit.rows, unit.columns);
    const auto allowed = [](double own, double target, double most) {
      return own > most ? 1.05 * own : std::min(std::max(target, 2 * own), most);
    };
    const Workload limit{allowed(least.bytes, limits.target.bytes, limits.most.bytes),
                         allowed(least.cost, limits.target.cost, limits.most.cost)};
    // Evenly, so that the last tile is no sliver.
    const auto widest = [](std::size_t step, std::size_t all, const auto& fits) {
      const std::size_t steps = divide_up(all, step);
      const std::size_t most =
          largest_fitting(steps, [&](std::size_t count) { return fits(count * step); });
      return step * divide_up(steps, divide_up(steps, most));
    };
    const std::size_t rows = widest(unit.rows, plane().rows, [&](std::size_t count) {
      return workload(count, unit.columns).within(limit);
    });
    return {rows, widest(unit.columns, plane().columns,
                         [&](std::size_t count) { return workload(rows, count).within(limit); })};
  }

  /// Rows of a few KiB take a file twice as long as the disk needs. Fewer writes pay where the
  /// plane is most of a tile's bytes. The width is not evened out, so that the memory does not
  /// depend on the signal's length.
  [[nodiscard]] Shape widened(Shape size, const TileLimits& limits) const {
    constexpr std::size_t long_write = 64 * KiB;
    const std::size_t value_bytes = plane().channels * chain_->planes().bytes;
    const auto written = static_cast<double>(size.rows * size.columns * value_bytes);
    if (purpose_ != Purpose::output || 2 * written < workload(size.rows, size.columns).bytes) {
      return size;
    }
    const auto fits = [&](std::size_t count) {
      return workload(size.rows, count * size.columns).within({limits.widened, limits.most.cost});
    };
    size.columns *= largest_fitting(divide_up(long_write, size.columns * value_bytes), fits);
    return size;
  }

  const TypedChain* chain_;
  std::size_t length_;
  Purpose purpose_;
  std::size_t level_;
  bool cuts_rows_;
  bool cuts_columns_;
  std::vector<Shape> shapes_;
};

std::vector<TileTask> moments_pass(const TypedChain& chain, std::size_t length, double bytes) {
  const std::size_t step =
      std::max<std::size_t>(static_cast<std::size_t>(bytes) / chain.signals().bytes, 256);
  std::vector<TileTask> tasks;
  for (std::size_t first = 0; first < length; first += step) {
    tasks.push_back({Purpose::moments, length, {first, std::min(step, length - first)}});
  }
  return tasks;
}

/// Cuts columns that are means of more samples than a tile should hold into parts.
class PartCutter {
 public:
  PartCutter(const TypedChain& chain, const TileTask& whole, const TileLimits& limits)
      : chain_(&chain), averager_(chain.built().transform->averager()), length_(whole.length) {
    if (averager_ == nullptr) return;
    Tile column = whole.tiles[0];
    column.columns.count = 1;
    const std::size_t terms = averager_->terms(length_, 0);
    const auto fitting = [&](const Workload& limit) {
      return largest_fitting(terms, [&](std::size_t count) {
        const TileTask task = part(column, {0, count});
        return Workload{chain.bytes(task), chain.cost(task)}.within(limit);
      });
    };
    const double bytes = std::min(std::max(limits.span, limits.target.bytes), limits.most.bytes);
    if (fitting({bytes, limits.most.cost}) == terms) return;
    // Parts share the samples at their ends, so they should not be too short.
    constexpr std::size_t few_terms = 16;
    const std::size_t each =
        std::max(fitting(limits.target), std::min(few_terms, fitting(limits.most)));
    if (each < terms) terms_in_part_ = each;
  }

  [[nodiscard]] bool is_needed() const { return terms_in_part_ > 0; }

  /// Each task follows the pass that makes its parts, so that few sums are held at a time.
  [[nodiscard]] std::vector<TileTask> with_parts(std::vector<TileTask> tasks) const {
    std::vector<TileTask> all;
    for (std::size_t number = 0; TileTask& task : tasks) {
      task.sum_number = ++number;
      const Tile& tile = task.tiles[0];
      for (std::size_t column = tile.columns.first; column < tile.columns.end(); ++column) {
        const std::size_t terms = averager_->terms(length_, column);
        for (std::size_t first = 0; first < terms; first += terms_in_part_) {
          all.push_back(part({tile.plane, tile.rows, {column, 1}},
                             {first, std::min(terms_in_part_, terms - first)}));
          all.back().sum_number = number;
        }
      }
      // It uses no samples, but a job's item cannot be empty.
      task.samples = {task.samples.end() - 1, 1};
      all.push_back(std::move(task));
    }
    return all;
  }

 private:
  [[nodiscard]] TileTask part(const Tile& column, Interval terms) const {
    TileTask task{Purpose::part, length_, {}, {column}};
    task.part = averager_->part(terms);
    task.samples = task.part->samples(length_, column);
    return task;
  }

  const TypedChain* chain_;
  const Averager* averager_;
  std::size_t length_;
  std::size_t terms_in_part_ = 0;
};

}  // namespace

TileLimits tile_limits(const TilingContext& context) {
  const bool on_host = context.backend == Backend::host;
  const double cost = on_host ? host_tile_cost : device_tile_cost;
  // A lane's buffers are as large as its largest tile's, and its scratch as another's.
  const double most = on_host ? 256 * mebibyte : static_cast<double>(context.room) / 2;
  // On the host, a few tiles for each thread even the load out, and small ones stay in its cache.
  // On a GPU, each tile repeats all launches, but the first upload overlaps nothing.
  const double share = context.bytes / static_cast<double>(4 * context.lanes);
  double target = on_host ? std::clamp(share, mebibyte, 4 * mebibyte) : 32 * mebibyte;
  double whole = on_host ? target : 128 * mebibyte;
  double instead_of_passes = (on_host ? 96 : 320) * mebibyte;
  double span = on_host ? std::clamp(share, target, 128 * mebibyte) : instead_of_passes;
  const bool widens = on_host && context.writes_to_sink && !context.chunk_size;
  const double widened =
      128 * mebibyte / static_cast<double>(std::max<std::size_t>(context.lanes, 2));
  if (context.chunk_size) {
    target = whole = static_cast<double>(*context.chunk_size);
    instead_of_passes = std::max(whole, std::min(8 * whole, instead_of_passes));
    span = instead_of_passes;
  }
  // Two passes on all threads are quicker than one on a few.
  if (on_host && 2 * context.planes < context.lanes) instead_of_passes = whole;
  return {.whole = {std::min(whole, most), on_host ? cost : 10 * cost},
          .whole_instead_of_passes = {std::min(instead_of_passes, most), 10 * cost},
          .target = {std::min(target, most), cost},
          .most = {most, 10 * cost},
          .widened = widens ? std::min(share, widened) : 0,
          .span = std::min(span, most)};
}

std::vector<TileTask> cut_into_tiles(const TypedChain& chain, const TileTask& whole,
                                     const TileLimits& limits) {
  const std::vector<std::size_t>& measured = chain.measured_levels();
  const Workload workload{chain.bytes(whole), chain.cost(whole)};
  if (workload.within(measured.empty() ? limits.whole : limits.whole_instead_of_passes)) {
    return {};
  }
  std::vector<TileTask> tasks;
  for (const std::size_t level : measured) {
    LevelCutter(chain, whole, Purpose::extremes, level).cut(limits, tasks);
  }
  const std::size_t in_passes = tasks.size();
  LevelCutter(chain, whole, Purpose::output, chain.last()).cut(limits, tasks);
  for (TileTask& task : tasks) task.outputs = tasks.size() - in_passes;
  if (const PartCutter parts(chain, whole, limits); parts.is_needed()) {
    tasks = parts.with_parts(std::move(tasks));
  } else if (tasks.size() == measured.size() + 1 && tasks.back().samples.count * 2 > whole.length) {
    return {};
  }
  const auto partial = [](const TileTask& task) { return task.samples.count < task.length; };
  if (chain.built().standardize && std::ranges::any_of(tasks, partial)) {
    const std::vector<TileTask> first = moments_pass(chain, whole.length, limits.target.bytes);
    tasks.insert(tasks.begin(), first.begin(), first.end());
  }
  return tasks;
}

}  // namespace planeflow::detail
