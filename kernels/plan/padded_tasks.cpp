#include "plan/padded_tasks.hpp"

namespace planeflow::detail {

std::span<const TileTask> PaddedTasks::of(const TypedChain& chain, std::span<const TileTask> tasks,
                                          const PlaneIndex& index, std::size_t plane) {
  if (!chain.needs_padding()) return tasks;
  const std::optional<std::size_t> own = index.samples_before_padding(plane, views_);
  if (!own) return tasks;
  const std::size_t padding = views_.back().length - *own;
  const auto [copy, is_new] =
      copies_.try_emplace({tasks.data(), padding}, tasks.begin(), tasks.end());
  if (is_new) {
    for (TileTask& task : copy->second) chain.mark_padding(task, padding);
  }
  return copy->second;
}

}  // namespace planeflow::detail
