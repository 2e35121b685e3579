// `planeflow TRANSFORM`, on one rank or on many.

#include <algorithm>

#include "cli/outputs/ledger.hpp"
#include "cli/outputs/output.hpp"
#include "cli/ranks.hpp"
#include "cli/terminal.hpp"
#include "clock.hpp"

namespace planeflow::cli {
namespace {

std::vector<double> costs_of(const Task& task, const std::vector<std::size_t>& signals) {
  std::vector<double> costs(signals.size());
  std::ranges::transform(signals, costs.begin(), [&](std::size_t signal) {
    return static_cast<double>(task.shape(signal).size() + task.catalog.length(signal));
  });
  return costs;
}

std::string summary(const Task& task, std::size_t made, std::size_t ranks, const Report& report,
                    double seconds) {
  std::size_t bytes = 0;
  bool alike = true;
  for (std::size_t signal = 0; signal < task.count(); ++signal) {
    bytes += task.plane_bytes(signal);
    alike = alike && task.shape(signal) == task.shape(0);
  }
  std::string text = fmt::format(
      "{}: {} of {} {}, {} in {:.2f} s, on {}", task.request.output.string(),
      counted(task.count(), "plane"),
      alike ? fmt::format("{} x {}", task.shape(0).rows, task.shape(0).columns) : "unequal sizes,",
      task.request.dtype, detail::rounded_size(bytes), seconds,
      report.backend == Backend::cuda ? report.backend_reason
                                      : fmt::format("the host ({})", report.backend_reason));
  if (ranks > 1) text += fmt::format(" and {}", counted(ranks - 1, "more rank"));
  if (made < task.count()) text += fmt::format("; {} resumed", task.count() - made);
  const auto& passed_over = task.catalog.passed_over();
  if (!passed_over.empty()) {
    text += fmt::format("; passed over {}, such as {}",
                        counted(passed_over.size(), "hidden or unrelated file"),
                        passed_over.back().string());
  }
  return text;
}

class Run {
 public:
  Run(const Request& request, detail::Team& team)
      : request_(request), team_(team), leads_(team.rank() == 0) {}

  void go() {
    const double began = detail::now();
    prepare();
    const std::size_t missing = share_out();
    const Report report = make_planes();
    if (team_.size() > 1) write_shared_pages();
    together(team_, [&] {
      if (!leads_) return;
      output_->publish(report);
      fmt::print(stderr, "{}\n",
                 summary(*task_, missing, team_.size(), report, detail::now() - began));
    });
  }

  /// Returns whether planes have been kept for `--resume`.
  bool abandon(bool worth_keeping) { return output_ && output_->abandon(worth_keeping); }

 private:
  void prepare() {
    if (team_.size() > 1) request_.config = detail::config_for_rank(request_.config, team_);
    // So that the report that was asked for has its steps, however small the job.
    request_.config.profile = request_.config.profile || !request_.report.empty();
    together(team_, [&] {
      task_ = std::make_unique<Task>(request_, own_paths(request_));
      output_ = std::make_unique<Output>(*task_);
      pipeline_ = std::make_unique<Pipeline>(request_.config);
    });
    if (team_.size() > 1) {
      const auto views =
          team_.gather(std::to_string(std::hash<std::string>()(output_->record().text())));
      if (std::ranges::count(views, views[0]) != std::ssize(views)) {
        throw SharedExit(Exit::failed, "the ranks do not all see the same inputs and parameters");
      }
    }
    defer_signals();
    together(team_, [&] {
      if (leads_) output_->open();
    });
    output_->workspace.join(team_.gather(output_->workspace.id())[0]);
  }

  /// Returns how many planes the ranks have to make.
  std::size_t share_out() {
    std::vector<std::size_t> missing;
    // No rank records a plane before all have read what is missing.
    together(team_, [&] {
      missing = output_->missing();
      const std::vector<double> costs = costs_of(*task_, missing);
      const auto begin = [&](std::size_t rank) {
        return missing.begin() +
               static_cast<std::ptrdiff_t>(detail::share_begin(costs, rank, team_.size()));
      };
      chosen_.assign(begin(team_.rank()), begin(team_.rank() + 1));
      output_->planes->claim(chosen_.empty() ? 0 : chosen_.front(),
                             chosen_.empty() ? 0 : chosen_.back() + 1, team_.size() > 1);
    });
    return missing.size();
  }

  Report make_planes() {
    detail::BindingSpec planes = task_->planes(chosen_);
    Ledger ledger(*output_->planes, output_->workspace, chosen_, planes);
    Report report;
    try {
      task_->naming_sources(chosen_, [&] {
        detail::JobSpec job =
            task_->job(request_.config, task_->catalog.bind(chosen_), std::move(planes));
        report = watch(detail::PipelineAccess::submit(*pipeline_, std::move(job)), leads_);
      });
    } catch (...) {
      // The first failure is the one to tell of. On a full disk this fails too.
      try {
        ledger.close();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      }
      throw;
    }
    ledger.close();
    return report;
  }

  /// The planes at the edges of the ranks' shares are in no ledger, so nothing has synced them yet.
  void write_shared_pages() {
    output_->planes->sync();
    const std::vector<std::string> leftovers = team_.gather(output_->planes->leftovers());
    together(team_, [&] {
      if (!leads_) return;
      for (const std::string& each : leftovers) output_->planes->write_leftovers(each);
      output_->planes->sync();
    });
  }

  Request request_;
  detail::Team& team_;
  bool leads_;
  std::unique_ptr<Task> task_;
  std::unique_ptr<Output> output_;
  std::unique_ptr<Pipeline> pipeline_;
  /// The signals whose planes this rank makes.
  std::vector<std::size_t> chosen_;
};

}  // namespace

void run_transform(const Request& request, detail::Team& team) {
  Run run(request, team);
  try {
    run.go();
  } catch (const SharedExit&) {
    run.abandon(true);
    throw;
  } catch (...) {
    const Exit exit = as_exit(std::current_exception());
    // Bad data has to be mended, after which no run can be resumed. Other ranks may still be
    // writing.
    const bool kept = team.size() == 1 && run.abandon(!exit.is_about_data);
    throw Exit(exit.status,
               exit.what() +
                   std::string(kept ? "; the planes so far are kept, and --resume goes on" : ""));
  }
}

}  // namespace planeflow::cli
