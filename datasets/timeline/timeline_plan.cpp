#include <planeflow/timeline.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

#include <planeflow/detail/checked.hpp>

#include "refuse.hpp"
#include "run_steps.hpp"
#include "timeline/block_maker.hpp"

namespace planeflow::datasets {

TimelinePlan::TimelinePlan(const Chain& chain, const Signals& signals, DType dtype,
                           std::vector<std::size_t> channels) {
  const Catalog& catalog = *signals.catalog_;
  if (!catalog.timeline())
    refuse_usage("these signals were opened without `time_from_name` or `join`");
  if (dtype != dtype_of<float> && dtype != dtype_of<Float16> && dtype != dtype_of<std::uint8_t>)
    refuse_usage("`dtype` is {}; allowed: float32, float16 or uint8", dtype.name());
  if (channels.empty()) channels = catalog.all_signals();
  // This checks their numbers and units.
  static_cast<void>(signals.sample_rates(chain, channels));
  columns_ =
      std::make_shared<const TimelineColumns>(chain, catalog, std::move(channels), dtype, true);
}

std::size_t TimelinePlan::count() const { return columns_->channels(); }
Shape TimelinePlan::shape() const { return columns_->shape(); }
Axes TimelinePlan::axes() const { return columns_->axes(); }
std::vector<double> TimelinePlan::effort() const {
  return columns_->effort({0, columns_->count()});
}

std::vector<FineDateTime> TimelinePlan::times() const {
  std::vector<FineDateTime> all(columns_->count());
  for (std::size_t column = 0; column < all.size(); ++column) all[column] = columns_->time(column);
  return all;
}

TimelinePlan::Result TimelinePlan::generate(Pipeline& pipeline, std::span<std::byte> planes,
                                            const std::function<bool(double)>& progress) const {
  const TimelineColumns& columns = *columns_;
  const std::size_t cell = columns.cell_bytes();
  const std::size_t rows = count() * shape().rows;
  if (const std::size_t bytes = detail::checked_product(rows * cell, columns.count());
      planes.size() != bytes)
    refuse_usage("the timeline's planes have {} bytes, but the output holds {}", bytes,
                 planes.size());
  std::vector<Interval> blocks;
  const std::size_t width = columns.block_width();
  for (std::size_t first = 0; first < columns.count(); first += width)
    blocks.push_back({first, std::min(width, columns.count() - first)});
  const auto place = [&](Interval block, std::span<const std::byte> values) {
    for (std::size_t row = 0; row < rows; ++row) {
      const auto to =
          planes.subspan((row * columns.count() + block.first) * cell, block.count * cell);
      if (values.empty()) {
        columns.fill_with_gaps(to);
      } else {
        std::memcpy(to.data(), &values[row * to.size()], to.size());
      }
    }
  };
  BlockMaker maker(columns, pipeline, std::move(blocks), place);
  Ranks alone;
  watch_ranks(alone, {.progress = progress},
              [&](auto deadline) { return maker.work_until(deadline); });
  if (!maker.has_sound_job && !maker.fault_of_all_planes.empty())
    refuse_data("{}", maker.fault_of_all_planes);
  const detail::ColumnLayout& layout = columns.layout();
  for (std::string& text : layout.windows.warnings(columns.timeline().length()))
    maker.warnings.push_back({std::move(text)});
  return {std::move(maker.report), grouped(maker.warnings)};
}

}  // namespace planeflow::datasets
