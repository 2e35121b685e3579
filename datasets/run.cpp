// A chain over files into an output, on one rank or on many. Whatever can fail is a collective
// step, so that no rank waits for one that has left.

#include <algorithm>
#include <chrono>
#include <set>
#include <sstream>
#include <thread>

#include <planeflow/datasets.hpp>
#include <planeflow/generate.hpp>

#include "ranks/collective.hpp"
#include "ranks/shares.hpp"
#include "refuse.hpp"
#include "resume/ledger.hpp"
#include "resume/parameters.hpp"
#include "writers/output.hpp"

namespace planeflow::datasets {
namespace {

using SteadyClock = std::chrono::steady_clock;

/// How often the ranks hear of each other, and the caller of their progress.
constexpr std::chrono::milliseconds progress_interval(100);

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
      : outputs_(&outputs), options_(&options), ranks_(&ranks) {}

  Summary go(const Chain& chain, const Inputs& inputs) {
    const auto began = SteadyClock::now();
    prepare(chain, inputs);
    const std::size_t missing = share_out(open());
    const Report report = make_planes();
    if (ranks_->size() > 1) write_shared_pages();
    on_all_ranks(*ranks_, [&] {
      if (output_) output_->publish(report);
    });
    return {.path = outputs_->path,
            .dtype = planes_->dtype(),
            .shape =
                planes_->first_of_another_shape() ? std::nullopt : std::optional(planes_->shape(0)),
            .planes = planes_->count(),
            .bytes = planes_->total_bytes(),
            .resumed = planes_->count() - missing,
            .ranks = ranks_->size(),
            .seconds = std::chrono::duration<double>(SteadyClock::now() - began).count(),
            .report = report,
            .passed_over = planes_->catalog().passed_over_paths(),
            .warnings = gather_warnings(),
            .skipped = planes_->catalog().skipped(),
            .share_left_out = planes_->share_left_out()};
  }

  /// After a failure. Returns whether planes have been kept for a later run.
  bool abandon() {
    const auto bad_files = ranks_->gather(bad_file_ ? std::to_string(*bad_file_) : "");
    bool kept = false;
    try {
      for (const std::string& file : bad_files) {
        if (output_ && !file.empty()) output_->note_bad_file(std::stoul(file));
      }
      kept = output_ && output_->abandon();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is told
    }
    return !ranks_->gather(kept ? "kept" : "").front().empty();
  }

 private:
  void prepare(const Chain& chain, const Inputs& inputs) {
    Config config = options_->config;
    if (ranks_->size() > 1) config = detail::config_for_rank(config, *ranks_);
    // So that the report that was asked for has its steps, however small the job.
    config.profile = config.profile || !outputs_->report.empty();
    const OutputPaths paths = OutputPaths::decode(
        on_first_rank(*ranks_, [&] { return OutputPaths::find(*outputs_).encode(); }));
    const std::vector<std::string> views = gather_results(*ranks_, [&] {
      planes_.emplace(
          chain, std::make_shared<const Catalog>(inputs, config, CatalogUse{paths.existing, chain}),
          *outputs_, PlanOptions{.in_one_array = !paths.is_folder});
      workspace_.emplace(paths.workspace);
      writer_ =
          (paths.is_folder ? file_for_each : one_array)(*planes_, *workspace_, outputs_->path);
      if (ranks_->rank() == 0) {
        output_.emplace(*planes_, *outputs_, paths.is_folder, *workspace_, *writer_,
                        options_->protected_files);
      }
      pipeline_.emplace(config);
      return ranks_->size() > 1
                 ? detail::digest(record_of(*planes_).text() + outputs_->path.native())
                 : "";
    });
    if (std::ranges::count(views, views[0]) != std::ssize(views)) {
      refuse_data("the ranks do not all see the same inputs, parameters and output");
    }
  }

  void tell_progress(double share) const {
    if (options_->progress && !options_->progress(share))
      throw Error(Error::Kind::cancelled, "interrupted");
  }

  /// Returns the planes that need not be made.
  Runs open() {
    on_all_ranks(*ranks_, [&] { tell_progress(0); });
    const std::string message = on_first_rank(*ranks_, [&] {
      const Runs done = output_->open();
      return workspace_->id() + ' ' + runs_text(done);
    });
    const std::size_t gap = message.find(' ');
    workspace_->join(message.substr(0, gap));
    return parse_runs(message.substr(gap));
  }

  /// Returns how many planes all ranks have to make.
  std::size_t share_out(const Runs& done) {
    std::vector<std::size_t> missing;
    on_all_ranks(*ranks_, [&] {
      missing = planes_outside(done, planes_->count());
      std::vector<double> costs;
      for (const std::size_t plane : missing)
        costs.push_back(static_cast<double>(planes_->shape(plane).size() + planes_->length(plane)));
      const auto begin = [&](std::size_t rank) {
        return missing.begin() +
               static_cast<std::ptrdiff_t>(detail::share_begin(costs, rank, ranks_->size()));
      };
      chosen_.assign(begin(ranks_->rank()), begin(ranks_->rank() + 1));
      writer_->claim(chosen_.empty() ? 0 : chosen_.front(),
                     chosen_.empty() ? 0 : chosen_.back() + 1, ranks_->size() > 1);
    });
    return missing.size();
  }

  Report make_planes() {
    std::optional<Ledger> ledger;
    std::optional<Job> job;
    Report report;
    try {
      on_all_ranks(*ranks_, [&] {
        ledger.emplace(*writer_, *workspace_, chosen_, planes_->dtype(), planes_->sizes(chosen_));
        job = generate_async(*pipeline_, {.trace = !outputs_->trace.empty()},
                             planes_->preparation().chain(), input(planes_->source(chosen_)),
                             output(*ledger), &job_warnings_);
      });
      report = watch(*job);
    } catch (...) {
      if (job) job->cancel();
      job.reset();
      // The first failure is the one to tell of. On a full disk this fails too.
      try {
        if (ledger) ledger->close();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      }
      throw;
    }
    on_all_ranks(*ranks_, [&] { ledger->close(); });
    return report;
  }

  /// Returns when the jobs of all ranks have ended, and throws soon after one has failed.
  Report watch(Job& job) {
    Report report;
    for (double share = 0;;) {
      // Each rank gives its job's progress, or nothing once that has ended.
      const std::vector<std::string> states = gather_results(*ranks_, [&] {
        tell_progress(share);
        // A submitted job has a thread of its own, so this one only looks on.
        const auto next = SteadyClock::now() + progress_interval;
        while (!job.ready() && SteadyClock::now() < next)
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
        if (!job.ready()) return fmt::to_string(static_cast<int>(1e6 * job.progress()));
        report = result_of(job);
        return std::string();
      });
      if (std::ranges::all_of(states, &std::string::empty)) return report;
      share = 0;
      for (const std::string& state : states)
        share += (state.empty() ? 1 : std::stoi(state) / 1e6) / static_cast<double>(states.size());
    }
  }

  Report result_of(Job& job) {
    try {
      return job.wait();
    } catch (const SignalError& error) {
      bad_file_ = planes_->catalog().signals()[planes_->signal(chosen_[error.signal()])].file;
      planes_->refuse(error, chosen_);
    }
  }

  void write_shared_pages() {
    const auto leftovers = gather_results(*ranks_, [&] { return writer_->leftovers(); });
    on_all_ranks(*ranks_, [&] {
      if (output_) writer_->write_leftovers(leftovers);
    });
  }

  /// Those of all ranks, each text once.
  std::vector<std::string> gather_warnings() {
    std::string own;
    for (const std::string& warning : grouped(planes_->warnings())) own += warning + '\0';
    for (std::size_t i = 0; output_ && i < output_->warnings().size(); ++i)
      own += output_->warnings()[i] + '\0';
    for (const Warning& warning : job_warnings_) {
      if (warning.signal) own += planes_->describe(chosen_[*warning.signal]) + ": ";
      own += warning.message + '\0';
    }

    std::vector<std::string> all;
    std::set<std::string> seen;
    for (const std::string& message : ranks_->gather(own)) {
      std::istringstream texts(message);
      for (std::string text; std::getline(texts, text, '\0');) {
        if (seen.insert(text).second) all.push_back(text);
      }
    }
    return all;
  }

  const Outputs* outputs_;
  const RunOptions* options_;
  Ranks* ranks_;
  std::optional<Planes> planes_;
  std::optional<Workspace> workspace_;
  std::unique_ptr<Writer> writer_;
  /// On the first rank only.
  std::optional<Output> output_;
  std::optional<Pipeline> pipeline_;
  /// The planes that this rank makes.
  std::vector<std::size_t> chosen_;
  std::vector<Warning> job_warnings_;
  /// The catalog's file whose samples stopped this rank's job.
  std::optional<std::size_t> bad_file_;
};

}  // namespace

Summary run(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
            const RunOptions& options) {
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
