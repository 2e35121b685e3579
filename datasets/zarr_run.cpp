// A chain over files into a Zarr store, or one shard of that. The chunks on the disk are the only
// record of the progress, so shards need not hear of each other.

#include "zarr_run.hpp"

#include <algorithm>
#include <chrono>

#include "ranks/collective.hpp"
#include "refuse.hpp"
#include "run_steps.hpp"
#include "writers/zarr/chunk_maker.hpp"
#include "writers/zarr/compression.hpp"
#include "writers/zarr/output.hpp"

namespace planeflow::datasets {
namespace {

std::filesystem::path store_of_blocks(const Workspace& workspace) {
  return workspace.folder() / "blocks.zarr";
}

class ZarrRun {
 public:
  ZarrRun(const Outputs& outputs, const RunOptions& options, bool traces = false)
      : outputs_(&outputs),
        options_(&options),
        ranks_(options.ranks != nullptr ? options.ranks : &alone_),
        traces_(traces || !outputs.trace.empty()),
        summary_{.path = outputs.path} {}

  /// As the function of this name.
  void make_blocks(const Planes& planes, const std::filesystem::path& workspace, Pipeline& pipeline,
                   Summary& summary) {
    planes_ = &planes;
    summary_ = summary;
    on_all_ranks(*ranks_, [&] {
      require_zstd(summary.path);
      if (ranks_->rank() == 0)
        output_.emplace(planes, *outputs_, options_->protected_files, workspace);
    });
    open_store();
    make_chunks(pipeline);
    summary = summary_;
  }

  /// Runs `steps`, and after a failure says whether a later run can go on.
  template <class Steps>
  Summary attempt(const Steps& steps) {
    try {
      steps();
      return summary();
    } catch (const Error& error) {
      if (!abandon()) throw;
      throw Error(error.kind(),
                  std::string(error.what()) + "; the chunks so far are kept, and `resume` goes on");
    } catch (...) {
      abandon();
      throw;
    }
  }

  void open(const Chain& chain, const Inputs& inputs) {
    const Config config = config_of_run(*outputs_, *options_, *ranks_);
    const OutputPaths paths = OutputPaths::decode(
        on_first_rank(*ranks_, [&] { return OutputPaths::find(*outputs_).encode(); }));
    plan_on_all_ranks(*ranks_, *outputs_, [&]() -> const Planes& {
      require_zstd(outputs_->path);
      auto catalog =
          std::make_shared<const Catalog>(inputs, config, CatalogUse{paths.existing, chain});
      planes_ = &own_planes_.emplace(chain, std::move(catalog), *outputs_,
                                     PlanesOptions{.spell = options_->spell});
      if (ranks_->rank() == 0) {
        output_.emplace(*planes_, *outputs_, options_->protected_files);
        tell(planes_->warnings());
      }
      return *planes_;
    });
    on_all_ranks(*ranks_, [&] {
      pipeline_.emplace(config);
      tell_progress(*options_, 0);
    });
    open_store();
  }

  /// The planes, or the columns of a timeline, of each of this shard's slabs that lack a chunk. All
  /// ranks get the same.
  Runs take_slabs() {
    const Shard shard = outputs_->shard.value_or(Shard());
    Runs slabs = parse_runs(on_first_rank(*ranks_, [&] {
      const ZarrStore& store = output_->store();
      const ChunkGrid& grid = store.grid();
      const auto is_own = [&](std::size_t slab) {
        return grid.shard_of(slab, shard.count) == shard.index;
      };
      Runs absent;
      for (const std::size_t slab : store.missing_slabs()) {
        if (is_own(slab)) absent.push_back(grid.run_of(slab));
      }
      if (!absent.empty()) store.begin_writing(shard.count);
      for (std::size_t slab = 0; slab < grid.slabs(); ++slab) {
        const auto [first, end] = grid.run_of(slab);
        if (!is_own(slab)) summary_.planes_of_other_shards += end - first;
      }
      return runs_text(absent);
    }));
    summary_.planes_of_other_shards = std::stoul(
        on_first_rank(*ranks_, [&] { return fmt::to_string(summary_.planes_of_other_shards); }));
    summary_.resumed = extent() - summary_.planes_of_other_shards;
    for (const auto& [first, end] : slabs) summary_.resumed -= end - first;
    return slabs;
  }

  void make_chunks() { make_chunks(*pipeline_); }

  void finish() {
    summary_.missing_chunks = std::stoul(
        on_first_rank(*ranks_, [&] { return fmt::to_string(output_->finish(summary_.report)); }));
  }

 private:
  Summary summary() {
    summarize(*planes_, *ranks_, summary_);
    summary_.warnings = gather_lists(*ranks_, summary_.warnings);
    summary_.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
    return summary_;
  }

  void open_store() {
    on_all_ranks(*ranks_, [&] {
      if (!output_) return;
      if (const std::string warning = output_->open(); !warning.empty()) tell({{warning}});
    });
  }

  void make_chunks(Pipeline& pipeline) {
    const Runs slabs = take_slabs();
    // Ranks take runs of slabs, as shards do.
    Runs own;
    for (std::size_t slab = 0; slab < slabs.size(); ++slab) {
      if (slab * ranks_->size() / slabs.size() == ranks_->rank()) own.push_back(slabs[slab]);
    }
    std::optional<ZarrStore> store;
    std::unique_ptr<ChunkMaker> maker;
    on_all_ranks(*ranks_, [&] {
      store = output_ ? output_->store()
                      : ZarrStore::find(store_files(outputs_->path, outputs_->objects));
      if (!store) refuse_output("cannot see {}", outputs_->path.string());
      maker = chunk_maker(*planes_, *store, pipeline, own, traces_);
    });
    watch_ranks(*ranks_, *options_, [&](auto deadline) { return maker->work_until(deadline); });
    const ChunkMaker::Outcome outcome = maker->outcome();
    summary_.report = outcome.report;
    tell_warnings_of_ranks(*ranks_, *options_, outcome.warnings, summary_);
    require_sound_planes(outcome);
  }

  /// As that of the store's grid, which only the first rank has.
  [[nodiscard]] std::size_t extent() const {
    return planes_->columns() != nullptr ? planes_->columns()->count() : planes_->count();
  }

  /// On the first rank.
  void tell(const std::vector<Notice>& notices) { tell_warnings(*options_, notices, summary_); }

  /// Planes that are all useless must not stay, or `resume` would publish them. A run that has made
  /// only some may have met a silent stretch of a sound job, so it only warns.
  void require_sound_planes(const ChunkMaker::Outcome& own) {
    const std::vector<std::string> states = ranks_->gather(own.has_sound_planes ? "sound" : "");
    const std::vector<std::string> faults = ranks_->gather(own.fault_of_all_planes);
    const std::string fault = std::ranges::max(faults);
    if (fault.empty() || !std::ranges::all_of(states, &std::string::empty)) return;
    on_all_ranks(*ranks_, [&] {
      if (!output_) return;
      if (summary_.resumed + summary_.planes_of_other_shards > 0)
        return tell({{"of the planes that this run has made, " + fault}});
      output_->store().remove_planes({{0, extent()}});
      refuse_data("{}", fault);
    });
  }

  /// Returns whether chunks are kept for a later run.
  bool abandon() {
    bool kept = false;
    try {
      kept = output_ && output_->abandon();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is told
    }
    return !ranks_->gather(kept ? "kept" : "").front().empty();
  }

  const Outputs* outputs_;
  const RunOptions* options_;
  Ranks alone_;
  Ranks* ranks_;
  bool traces_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::optional<Planes> own_planes_;
  const Planes* planes_ = nullptr;
  /// On the first rank only.
  std::optional<ZarrOutput> output_;
  std::optional<Pipeline> pipeline_;
  Summary summary_;
};

}  // namespace

Summary run_into_zarr(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
                      const RunOptions& options) {
  ZarrRun run(outputs, options);
  return run.attempt([&] {
    run.open(chain, inputs);
    run.make_chunks();
    run.finish();
  });
}

void make_blocks(const Planes& planes, const Workspace& workspace, bool traces,
                 const RunOptions& options, Pipeline& pipeline, Summary& summary) {
  const Outputs outputs{.path = store_of_blocks(workspace), .resume = true};
  ZarrRun(outputs, options, traces).make_blocks(planes, workspace.folder(), pipeline, summary);
}

bool has_blocks(const Workspace& workspace) {
  const std::optional<ZarrStore> store = ZarrStore::find(store_files(store_of_blocks(workspace)));
  return store && store->missing_chunks().size() < store->grid().chunks();
}

void copy_blocks(const Planes& planes, const Workspace& workspace, Writer& writer) {
  const std::optional<ZarrStore> store = ZarrStore::find(store_files(store_of_blocks(workspace)));
  if (!store) refuse_output("cannot see {}", store_of_blocks(workspace).string());
  const ChunkReader reader(*store, planes);
  const auto [rows, columns, channels] = planes.shape(0);
  const std::size_t cell = planes.columns()->cell_bytes();
  const std::size_t width = strip_width(planes, 0);
  std::vector<std::size_t> all;
  std::vector<std::byte> values;
  writer.claim(0, planes.count(), false);
  for (std::size_t plane = 0; plane < planes.count(); all.push_back(plane++)) {
    for (std::size_t first = 0; first < columns; first += width) {
      values.resize(std::min(width, columns - first) * cell);
      for (std::size_t row = 0; row < planes.channels(plane) * rows; ++row) {
        reader.read(plane, (row * columns + first) * cell, values);
        writer.write(plane, (row * columns + first) * cell, values);
      }
    }
  }
  writer.sync(all);
}

Summary begin_store(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
                    const RunOptions& options) {
  if (!names_zarr(outputs.path))
    refuse_usage("shards need an output that ends in .zarr, not {}", outputs.path.string());
  ZarrRun run(outputs, options);
  return run.attempt([&] {
    run.open(chain, inputs);
    run.take_slabs();
  });
}

}  // namespace planeflow::datasets
