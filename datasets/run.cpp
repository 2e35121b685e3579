// A chain over files into an output, on one rank or on many. Whatever can fail is a collective
// step, so that no rank waits for one that has left.

#include <algorithm>
#include <chrono>

#include <planeflow/datasets.hpp>
#include <planeflow/detail/migration.hpp>

#include "plane_maker.hpp"
#include "ranks/collective.hpp"
#include "ranks/shares.hpp"
#include "refuse.hpp"
#include "resume/parameters.hpp"
#include "resume/skip_list.hpp"
#include "run_steps.hpp"
#include "writers/marks.hpp"
#include "writers/output.hpp"
#include "zarr_run.hpp"

namespace planeflow::datasets {
namespace {

using SteadyClock = std::chrono::steady_clock;

std::vector<std::size_t> planes_outside(const Runs& done, std::size_t count) {
  std::vector<std::size_t> missing;
  std::size_t plane = 0;
  for (const auto& [first, end] : done) {
    for (; plane < first; ++plane) missing.push_back(plane);
    plane = end;
  }
  for (; plane < count; ++plane) missing.push_back(plane);
  return missing;
}

class Run {
 public:
  Run(const Outputs& outputs, const RunOptions& options, Ranks& ranks)
      : outputs_(&outputs), options_(&options), ranks_(&ranks), summary_{.path = outputs.path} {}

  Summary go(const Chain& chain, const Inputs& inputs) {
    const auto began = SteadyClock::now();
    prepare(chain, inputs);
    on_all_ranks(*ranks_, [&] { tell_progress(*options_, 0); });
    Runs done = open([&] { return output_->open(); });
    if (planes_->columns() != nullptr) {
      make_timeline(done);
    } else {
      for (const auto& [first, end] : done) summary_.resumed += end - first;
      for (BadFiles bad; !(bad = make_planes(done)).empty();) done = go_on_without(bad, done);
      if (ranks_->size() > 1) write_shared_pages();
    }
    on_all_ranks(*ranks_, [&] {
      summarize(*planes_, *ranks_, summary_);
      if (!output_) return;
      output_->publish(summary_.report, skip_list_.text());
      tell(output_->take_warnings());
    });
    summary_.warnings = gather_lists(*ranks_, summary_.warnings);
    summary_.seconds = std::chrono::duration<double>(SteadyClock::now() - began).count();
    return summary_;
  }

  /// After a failure. Returns whether planes have been kept for a later run.
  bool abandon() {
    const BadFiles bad = gather_bad_files();
    bool kept = false;
    try {
      for (const auto& [file, cause] : bad) {
        if (output_) output_->note_bad_file(file);
      }
      kept = output_ && output_->abandon(has_blocks(*workspace_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is told
    }
    return !ranks_->gather(kept ? "kept" : "").front().empty();
  }

 private:
  void prepare(const Chain& chain, const Inputs& inputs) {
    config_ = config_of_run(*outputs_, *options_, *ranks_);
    paths_ = OutputPaths::decode(
        on_first_rank(*ranks_, [&] { return OutputPaths::find(*outputs_).encode(); }));
    workspace_.emplace(paths_.workspace);
    if (outputs_->resume && inputs.skip_bad) {
      skip_list_.read(on_first_rank(*ranks_, [&] {
        return workspace_->read_skip_list() + skip_list_of(outputs_->path, paths_.is_folder);
      }));
    }
    const bool migrates =
        !on_first_rank(*ranks_, [&] { return began_earlier(chain, inputs) ? "yes" : ""; }).empty();
    plan_on_all_ranks(*ranks_, *outputs_, [&]() -> const Planes& {
      plan(chain, inputs, migrates);
      if (ranks_->rank() == 0) {
        output_.emplace(*planes_, *outputs_, paths_.is_folder, *workspace_, *writer_,
                        options_->protected_files);
        tell(planes_->warnings());
      }
      pipeline_.emplace(config_);
      return *planes_;
    });
  }

  /// Whether `resume` meets this job as it was begun before version 3 of the record.
  bool began_earlier(const Chain& chain, const Inputs& inputs) {
    if (!outputs_->resume) return false;
    if (std::error_code absent;
        std::filesystem::is_directory(paths_.workspace, absent) && workspace_->has_progress())
      return workspace_->needs_migration();
    if (outputs_->force || !has_earlier_mark(outputs_->path, paths_.is_folder)) return false;
    try {
      plan(chain, inputs, true);
    } catch (const Error&) {
      // The job as it is asked for now gets to name its own fault.
      return false;
    }
    return finished_extras(*writer_, *planes_, record_of(*planes_), {}).has_value();
  }

  void plan(const Chain& asked, const Inputs& inputs, bool migrates) {
    const Chain chain = migrates ? detail::with_defaults_of_format_1(asked) : asked;
    plan_options_ = {!paths_.is_folder, migrates ? std::optional(asked) : std::nullopt,
                     options_->spell};
    plan(chain, Catalog(inputs, config_, CatalogUse{paths_.existing, chain}));
    if (const BadFiles bad = skip_list_.find(*planes_); !bad.empty())
      plan(chain, planes_->catalog().without(bad));
  }

  /// Changes nothing if it throws, since `output_` refers to the planes and the writer.
  void plan(const Chain& chain, Catalog catalog) {
    auto planes = std::make_unique<Planes>(
        chain, std::make_shared<const Catalog>(std::move(catalog)), *outputs_, plan_options_);
    auto writer =
        (paths_.is_folder ? file_for_each : one_array)(*planes, *workspace_, outputs_->path);
    if (output_) output_->replan(*planes, *writer);
    maker_.reset();
    writer_ = std::move(writer);
    planes_ = std::move(planes);
  }

  /// On the first rank.
  void tell(const std::vector<Notice>& notices) { tell_warnings(*options_, notices, summary_); }

  /// The first rank takes the workspace with `take`. All get the planes that need not be made.
  Runs open(const std::function<Runs()>& take) {
    const std::string message = on_first_rank(*ranks_, [&] {
      const Runs done = take();
      tell(output_->take_warnings());
      return workspace_->id() + ' ' + runs_text(done);
    });
    const std::size_t gap = message.find(' ');
    workspace_->join(message.substr(0, gap));
    return parse_runs(message.substr(gap));
  }

  /// This rank's share of the missing planes.
  std::vector<std::size_t> claim_share(const Runs& done) {
    const std::vector<std::size_t> missing = planes_outside(done, planes_->count());
    std::vector<double> costs;
    for (const std::size_t plane : missing) {
      const std::size_t each = planes_->shape(plane).size() + planes_->length(plane);
      costs.push_back(static_cast<double>(planes_->channels(plane) * each));
    }
    const auto begin = [&](std::size_t rank) {
      return missing.begin() +
             static_cast<std::ptrdiff_t>(detail::share_begin(costs, rank, ranks_->size()));
    };
    std::vector<std::size_t> own(begin(ranks_->rank()), begin(ranks_->rank() + 1));
    writer_->claim(own.empty() ? 0 : own.front(), own.empty() ? 0 : own.back() + 1,
                   ranks_->size() > 1);
    return own;
  }

  /// Returns the files that `skip_bad` has found bad meanwhile, on any rank.
  BadFiles make_planes(const Runs& done) {
    try {
      on_all_ranks(*ranks_, [&] {
        maker_.emplace(*planes_, *writer_, *workspace_, *pipeline_, claim_share(done),
                       !outputs_->trace.empty());
      });
      watch_ranks(*ranks_, *options_, [&](auto deadline) { return maker_->work_until(deadline); });
    } catch (...) {
      // The first failure is the one to tell of. On a full disk this fails too.
      try {
        if (maker_) maker_->close();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      }
      throw;
    }
    require_sound_planes(done);
    if (maker_->report().items >= summary_.report.items) summary_.report = maker_->report();
    tell_warnings_of_ranks(*ranks_, *options_, maker_->warnings(), summary_);
    return gather_bad_files();
  }

  /// Its planes count as done only once the output is whole.
  void make_timeline(const Runs& done) {
    if (!done.empty()) {
      summary_.resumed = planes_->columns()->count();
      return;
    }
    // With a list, however empty, a later run finds the workspace worth keeping.
    on_all_ranks(*ranks_, [&] {
      if (output_) workspace_->write_done({});
    });
    make_blocks(*planes_, *workspace_, !outputs_->trace.empty(), *options_, *pipeline_, summary_);
    on_all_ranks(*ranks_, [&] {
      if (output_) copy_blocks(*planes_, *workspace_, *writer_);
    });
  }

  /// Planes that are useless must not stay recorded, or `resume` would give them their name.
  void require_sound_planes(const Runs& earlier) {
    for (const std::string& state : ranks_->gather(maker_->has_sound_job() ? "sound" : ""))
      has_sound_planes_ = has_sound_planes_ || !state.empty();
    for (const std::string& fault : ranks_->gather(maker_->fault_of_all_planes())) {
      if (has_sound_planes_ || fault.empty()) continue;
      on_all_ranks(*ranks_, [&] {
        if (output_) workspace_->replace_done(earlier);
      });
      refuse_data("{}", fault);
    }
  }

  BadFiles gather_bad_files() {
    std::vector<std::string> own;
    for (const auto& [file, cause] : maker_ ? maker_->bad_files() : BadFiles())
      own.push_back(fmt::format("{} {}", file, cause));
    BadFiles all;
    for (const std::string& text : gather_lists(*ranks_, own))
      all.emplace(std::stoul(text), text.substr(text.find(' ') + 1));
    return all;
  }

  /// Gives the finished planes of the other files their new numbers, and returns those.
  Runs go_on_without(const BadFiles& bad, const Runs& resumed) {
    for (const auto& [first, end] : resumed) {
      for (std::size_t plane = first; plane < end && summary_.resumed > 0; ++plane)
        summary_.resumed -= bad.count(planes_->catalog().signals()[planes_->signal(plane)].file);
    }
    on_all_ranks(*ranks_, [&] {
      skip_list_.add(*planes_, bad);
      plan(Chain(planes_->chain()), planes_->catalog().without(bad));
    });
    return open([&] {
      workspace_->write_skip_list(skip_list_.text());
      return output_->renumber();
    });
  }

  void write_shared_pages() {
    const auto leftovers = gather_results(*ranks_, [&] { return writer_->leftovers(); });
    on_all_ranks(*ranks_, [&] {
      if (output_) writer_->write_leftovers(leftovers);
    });
  }

  const Outputs* outputs_;
  const RunOptions* options_;
  Ranks* ranks_;
  Config config_;
  OutputPaths paths_;
  SkipList skip_list_;
  PlanesOptions plan_options_;
  std::unique_ptr<Planes> planes_;
  std::optional<Workspace> workspace_;
  std::unique_ptr<Writer> writer_;
  /// On the first rank only.
  std::optional<Output> output_;
  std::optional<Pipeline> pipeline_;
  std::optional<PlaneMaker> maker_;
  bool has_sound_planes_ = false;
  Summary summary_;
};

}  // namespace

Summary run(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
            const RunOptions& options) {
  if (names_zarr(outputs.path)) return run_into_zarr(chain, inputs, outputs, options);
  Ranks alone;
  Run attempt(outputs, options, options.ranks != nullptr ? *options.ranks : alone);
  try {
    return attempt.go(chain, inputs);
  } catch (const Error& error) {
    if (!attempt.abandon()) throw;
    throw Error(error.kind(),
                std::string(error.what()) + "; the planes so far are kept, and `resume` goes on");
  } catch (...) {
    attempt.abandon();
    throw;
  }
}

}  // namespace planeflow::datasets
