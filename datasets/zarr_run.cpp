// A chain over files into a Zarr store, or one shard of that. The chunks on the disk are the only
// record of the progress, so shards need not hear of each other.

#include "zarr_run.hpp"

#include <algorithm>
#include <chrono>

#include <planeflow/generate.hpp>

#include "ranks/collective.hpp"
#include "refuse.hpp"
#include "run_steps.hpp"
#include "writers/zarr/chunks.hpp"
#include "writers/zarr/compression.hpp"
#include "writers/zarr/output.hpp"

namespace planeflow::datasets {
namespace {

/// One rank's job. What it is given must outlive it.
class ChunkMaker {
 public:
  ChunkMaker(const Planes& planes, const ZarrStore& store, Pipeline& pipeline,
             std::vector<std::size_t> chosen, bool traces)
      : planes_(&planes),
        chosen_(std::move(chosen)),
        items_(planes.job_for(chosen_)),
        sink_(store, planes, items_, chosen_),
        job_(generate_async(pipeline, {.trace = traces}, items_.plan, input(planes.samples()),
                            output(sink_), &warnings_)) {}
  ChunkMaker(const ChunkMaker&) = delete;
  ChunkMaker& operator=(const ChunkMaker&) = delete;
  ~ChunkMaker() { job_.cancel(); }

  /// As `WorkUntil`.
  std::optional<double> work_until(std::chrono::steady_clock::time_point deadline) {
    if (has_ended_) return std::nullopt;
    if (!job_.wait_for(std::chrono::ceil<std::chrono::milliseconds>(
            deadline - std::chrono::steady_clock::now())))
      return job_.progress();
    has_ended_ = true;
    try {
      report = job_.wait();
    } catch (const SignalError& error) {
      refuse_data("{}", planes_->cause_of(error, items_));
    } catch (const detail::AllPlanesError& error) {
      fault_of_all_planes = error.what();
    }
    sink_.flush();
    return std::nullopt;
  }

  /// After the work.
  [[nodiscard]] std::vector<Notice> warnings() const { return planes_->notices(items_, warnings_); }
  [[nodiscard]] bool has_sound_planes() const {
    return !chosen_.empty() && fault_of_all_planes.empty();
  }

  Report report;
  /// As that of `PlaneMaker`.
  std::string fault_of_all_planes;

 private:
  const Planes* planes_;
  std::vector<std::size_t> chosen_;
  PlaneJob items_;
  ChunkSink sink_;
  std::vector<Warning> warnings_;
  bool has_ended_ = false;
  Job job_;
};

class ZarrRun {
 public:
  ZarrRun(const Outputs& outputs, const RunOptions& options)
      : outputs_(&outputs),
        options_(&options),
        ranks_(options.ranks != nullptr ? options.ranks : &alone_),
        summary_{.path = outputs.path} {}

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
      planes_.emplace(chain, std::move(catalog), *outputs_,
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
    on_all_ranks(*ranks_, [&] {
      if (!output_) return;
      if (const std::string warning = output_->open(); !warning.empty()) tell({{warning}});
    });
  }

  /// The planes of each of this shard's slabs that lack a chunk. All ranks get the same.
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
        if (is_own(slab)) absent.push_back(grid.planes_of(slab));
      }
      if (!absent.empty()) store.begin_writing(shard.count);
      for (std::size_t slab = 0; slab < grid.slabs(); ++slab) {
        const auto [first, end] = grid.planes_of(slab);
        if (!is_own(slab)) summary_.planes_of_other_shards += end - first;
      }
      return runs_text(absent);
    }));
    summary_.planes_of_other_shards = std::stoul(
        on_first_rank(*ranks_, [&] { return fmt::to_string(summary_.planes_of_other_shards); }));
    summary_.resumed = planes_->count() - summary_.planes_of_other_shards;
    for (const auto& [first, end] : slabs) summary_.resumed -= end - first;
    return slabs;
  }

  void make_chunks() {
    const Runs slabs = take_slabs();
    // Ranks take runs of slabs, as shards do.
    std::vector<std::size_t> own;
    for (std::size_t slab = 0; slab < slabs.size(); ++slab) {
      if (slab * ranks_->size() / slabs.size() != ranks_->rank()) continue;
      for (std::size_t plane = slabs[slab].first; plane < slabs[slab].second; ++plane)
        own.push_back(plane);
    }
    std::optional<ZarrStore> store;
    std::optional<ChunkMaker> maker;
    on_all_ranks(*ranks_, [&] {
      store = output_ ? output_->store()
                      : ZarrStore::find(store_files(outputs_->path, outputs_->objects));
      if (!store) refuse_output("cannot see {}", outputs_->path.string());
      maker.emplace(*planes_, *store, *pipeline_, std::move(own), !outputs_->trace.empty());
    });
    watch_ranks(*ranks_, *options_, [&](auto deadline) { return maker->work_until(deadline); });
    summary_.report = maker->report;
    tell_warnings_of_ranks(*ranks_, *options_, maker->warnings(), summary_);
    require_sound_planes(*maker);
  }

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

  /// On the first rank.
  void tell(const std::vector<Notice>& notices) { tell_warnings(*options_, notices, summary_); }

  /// Planes that are all useless must not stay, or `resume` would publish them. A run that has made
  /// only some may have met a silent stretch of a sound job, so it only warns.
  void require_sound_planes(const ChunkMaker& maker) {
    const std::vector<std::string> states = ranks_->gather(maker.has_sound_planes() ? "sound" : "");
    const std::vector<std::string> faults = ranks_->gather(maker.fault_of_all_planes);
    const std::string fault = std::ranges::max(faults);
    if (fault.empty() || !std::ranges::all_of(states, &std::string::empty)) return;
    on_all_ranks(*ranks_, [&] {
      if (!output_) return;
      if (summary_.resumed + summary_.planes_of_other_shards > 0)
        return tell({{"of the planes that this run has made, " + fault}});
      output_->store().remove_planes({{0, planes_->count()}});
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
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::optional<Planes> planes_;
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
