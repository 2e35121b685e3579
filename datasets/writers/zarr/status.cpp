#include "writers/zarr/status.hpp"

#include <fmt/ranges.h>

#include <planeflow/printable.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_plane_runs_shown = 20;

/// Such as "3,7-9", which is what Slurm's --array takes.
std::string listed_runs(const Runs& runs, std::size_t most) {
  std::vector<std::string> parts;
  for (const auto& [first, end] : runs) {
    if (parts.size() == most) return fmt::format("{},...", fmt::join(parts, ","));
    parts.push_back(first + 1 == end ? fmt::to_string(first)
                                     : fmt::format("{}-{}", first, end - 1));
  }
  return fmt::to_string(fmt::join(parts, ","));
}

}  // namespace

Inspection inspect_store(const ZarrStore& store) {
  const ChunkGrid& grid = store.grid();
  std::string text = fmt::format(
      "{}: an array of {} from {}, in {} of {}, for up to {}\n", printable(store.path().string()),
      fmt::join(grid.shape(), " x "), counted(store.manifest().record.inputs.size(), "file"),
      counted(grid.chunks(), "chunk"), fmt::join(grid.chunk_shape(), " x "),
      counted(grid.slabs(), "shard"));
  const std::size_t missing = store.missing_chunks().size();
  if (missing == 0 && store.is_published()) return {text + "it is whole\n", true};
  if (missing == 0)
    return {text + "missing: the metadata; any shard writes it, and so does `resume`\n", false};
  Runs planes;
  for (const std::size_t slab : store.missing_slabs()) planes.push_back(grid.run_of(slab));
  text += fmt::format("missing: {}, with the {} {}\n", counted(missing, "chunk"),
                      grid.slab_axis() == 0 ? "planes" : "columns",
                      listed_runs(merged(planes), most_plane_runs_shown));
  for (const std::size_t count : store.shard_counts()) {
    Runs shards;
    for (const std::size_t shard : store.missing_shards(count))
      shards.emplace_back(shard, shard + 1);
    text += fmt::format("unfinished shards of {}: {}\n", count, listed_runs(merged(shards), count));
  }
  return {text + "`resume` makes what is missing\n", false};
}

std::vector<std::size_t> missing_shards(const Outputs& outputs, std::size_t shards) {
  if (shards == 0) refuse_usage("the number of shards is 0");
  const std::optional<ZarrStore> found =
      ZarrStore::find(store_files(outputs.path, outputs.objects));
  if (!found) refuse_output("{} is not a store that planeflow has begun", outputs.path.string());
  return found->missing_shards(shards);
}

}  // namespace planeflow::datasets
