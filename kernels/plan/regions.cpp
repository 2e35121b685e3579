#include "plan/regions.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace planeflow::detail {
namespace {

/// Regions that count from the first element of item 0. Those that can be one copy are joined.
class RegionList {
 public:
  void add(Region next) {
    if (next.length == 0) return;
    if (next.rows == 1 || next.pitch == next.length)
      next = {0, next.first, next.length * next.rows};
    item_size_ += next.length * next.rows;
    if (!regions_.empty() && extend(regions_.back(), next)) return;
    regions_.push_back(next);
  }

  void end_item() { item_sizes_.push_back(std::exchange(item_size_, 0)); }

  /// `whole` itself if the items are its own, which it has `lengths` of.
  [[nodiscard]] AnyBinding applied_to(const AnyBinding& whole, const Lengths& lengths) && {
    const Lengths items(item_sizes_);
    const bool is_all = regions_.size() == 1 && regions_[0].length == lengths.total();
    if (is_all && items.count() == lengths.count() &&
        std::ranges::equal(items.starts(), lengths.starts())) {
      return whole;
    }
    return whole.rearranged(std::move(regions_), items, lengths.count());
  }

 private:
  static bool extend(Region& last, const Region& next) {
    if (next.rows > 1) {
      const bool continues = next.length == last.length && next.pitch == last.pitch &&
                             next.first == last.first + last.rows * last.pitch;
      if (continues) last.rows += next.rows;
      return continues;
    }
    if (last.rows == 1 && next.first == last.first + last.length) {
      last.length += next.length;
      return true;
    }
    if (next.length != last.length || next.first <= last.first + last.length) return false;
    if (last.rows == 1) last.pitch = next.first - last.first;
    if (next.first != last.first + last.rows * last.pitch) return false;
    ++last.rows;
    return true;
  }

  std::vector<Region> regions_;
  std::vector<std::size_t> item_sizes_;
  std::size_t item_size_ = 0;
};

}  // namespace

AnyBinding spans_of(const AnyBinding& signals, const JobPlan& job) {
  const Lengths& lengths = job.index().signals();
  if (job.is_uniform() && job.count() == lengths.count()) return signals;
  RegionList list;
  for (const JobItem& item : job.items()) {
    const auto& [signal, rows] = item.span.channels;
    list.add({0, lengths.start(signal) + item.span.stored.first, item.span.stored.count, rows,
              lengths[signal]});
    list.end_item();
  }
  return std::move(list).applied_to(signals, lengths);
}

AnyBinding outputs_of(const AnyBinding& planes, const JobPlan& job,
                      std::size_t values_per_element) {
  if (job.is_uniform()) return planes;
  RegionList list;
  for (const JobItem& item : job.items()) {
    for (const auto& [task, of_rows, read] : job.tiles_of(item)) {
      if (task->purpose != Purpose::output) continue;
      const Tile& tile = task->tiles.back();
      const std::size_t pitch = tile.plane.columns * tile.plane.channels;
      const std::size_t skipped =
          tile.rows.first * pitch + tile.columns.first * tile.plane.channels;
      const auto add = [&](std::size_t plane, std::size_t length, std::size_t rows,
                           std::size_t apart) {
        list.add({0, (job.planes().start(plane) + skipped) / values_per_element,
                  length / values_per_element, rows, apart / values_per_element});
      };
      if (task->whole && !job.planes().ragged()) {
        add(of_rows.first, tile.size(), of_rows.rows.count, of_rows.step * tile.size());
        continue;
      }
      for (std::size_t row = of_rows.rows.first; row < of_rows.rows.end(); ++row)
        add(of_rows.of(row), tile.width(), tile.rows.count, pitch);
    }
    list.end_item();
  }
  return std::move(list).applied_to(planes, planes.lengths(job.planes().count()));
}

}  // namespace planeflow::detail
